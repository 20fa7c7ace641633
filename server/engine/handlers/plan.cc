// Plan: one task makes the plan, and then one after another fills a message.
#include "core/plan/plan.h"

#include <utility>

#include "core/base/status.h"
#include "server/engine/handlers/handlers.h"
#include "server/engine/handlers/messages.h"

namespace tensorwell::server {
namespace {

constexpr int kMaxMessageTensors = 1024;
// A field's tag and length.
constexpr int64_t kFramingBytes = 4;
static_assert(kMaxPlannedTensorBytes + kFramingBytes <= kMaxPayloadBytes);

std::string SubjectOf(const v1::PlanRequest& request) {
  if (request.has_model())
    return absl::StrCat("model of ", request.model().tensors_size(),
                        " tensors");
  if (request.has_quantized()) return "quantised tensor";
  if (request.has_paged()) return "paged batch";
  if (request.has_integers()) return "integers";
  return request.has_values() ? "values" : "sparse batch";
}

class PlanHandler final : public Handler {
 public:
  explicit PlanHandler(const Resources& resources) : resources_(resources) {}

  absl::StatusOr<Footprint> Accept(Request& bytes) override {
    TW_ASSIGN_OR_RETURN(const int64_t parsed_bytes, Parse(bytes, request_));
    subject_ = SubjectOf(request_);
    if (PlanningSeconds(request_) > 2 * kChunkSeconds)
      first_lane_ = Lane::kLong;
    return Footprint{.held = 2 * parsed_bytes,
                     .per_task = 2 * kMaxPayloadBytes};
  }

  // Where a message starts depends on the one before, so tasks do not overlap.
  Step Next() override {
    if (working_ || (plan_ && next_ == plan_->size())) return Idle{};
    working_ = true;
    return Task{plan_ ? Lane::kChunk : first_lane_,
                [this] { return NextMessage(); }};
  }

  std::string Subject() const override { return subject_; }

 private:
  absl::StatusOr<Delivery> NextMessage() {
    if (!plan_) {
      TW_ASSIGN_OR_RETURN(
          plan_,
          MakePlan(std::move(request_), CompileOptionsFor(*this, resources_)));
    }
    v1::PlanResponse response;
    int64_t bytes = 0;
    for (;
         next_ < plan_->size() && response.tensors_size() < kMaxMessageTensors;
         ++next_) {
      v1::PlannedTensor tensor = plan_->At(next_);
      bytes += static_cast<int64_t>(tensor.ByteSizeLong()) + kFramingBytes;
      if (bytes > kMaxPayloadBytes) break;
      *response.add_tensors() = std::move(tensor);
    }
    return [this, reply = Reply{response.SerializeAsString()}] {
      working_ = false;
      return Replies{reply};
    };
  }

  const Resources& resources_;
  std::string subject_;
  Lane first_lane_ = Lane::kChunk;
  bool working_ = false;

  // While `working_`, these belong to the task.
  v1::PlanRequest request_;
  std::unique_ptr<const Plan> plan_;
  int64_t next_ = 0;
};

}  // namespace

std::unique_ptr<Handler> NewPlanHandler(const Resources& resources) {
  return std::make_unique<PlanHandler>(resources);
}

}  // namespace tensorwell::server
