#include "client/cpp/internal/check_call.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "client/cpp/internal/upload.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

class CheckConversation final : public Conversation {
 public:
  CheckConversation(v1::CheckRequest first, const TensorSource& actual,
                    int64_t size, int64_t per_upload)
      : first_(std::move(first)),
        actual_(actual),
        size_(size),
        per_upload_(per_upload) {}

  Method Begin() override {
    sent_ = 0;
    return {"Check"};
  }

  absl::StatusOr<Request> NextRequest() override {
    v1::CheckRequest& request = sent_ == 0 ? first_ : later_;
    const int64_t count = std::min(per_upload_, size_ - sent_);
    TW_RETURN_IF_ERROR(
        ReadUpload(actual_, sent_, count, *request.mutable_actual()));
    sent_ += count;
    return Request{&request, sent_ == size_};
  }

  absl::Status Receive(WireMessage& wire) override {
    return ParseResponse(wire, verdict_.emplace());
  }

  bool complete() const override { return verdict_.has_value(); }

  absl::StatusOr<v1::CheckResponse> TakeVerdict() {
    if (!verdict_) return BadAnswer("it has no verdict");
    return *std::move(verdict_);
  }

 private:
  v1::CheckRequest first_;
  v1::CheckRequest later_;
  const TensorSource& actual_;
  const int64_t size_;  // In elements, like the next two.
  const int64_t per_upload_;
  int64_t sent_ = 0;
  std::optional<v1::CheckResponse> verdict_;
};

}  // namespace

absl::StatusOr<v1::CheckResponse> RunCheck(Connection& connection,
                                           v1::CheckRequest expected,
                                           const TensorSource& actual,
                                           const CheckOptions& options) {
  TW_ASSIGN_OR_RETURN(const int64_t size, ElementCount(actual.shape));
  TW_ASSIGN_OR_RETURN(const int64_t per_upload, ElementsPerUpload(actual));
  DeclareUpload(actual.shape, actual.dtype, *expected.mutable_actual());
  v1::CheckOptions& chosen = *expected.mutable_options();
  chosen.set_accumulate(options.accumulate);
  chosen.set_proven(options.proven);
  chosen.set_input_precision(options.input_precision);
  if (options.flush_to_zero) chosen.set_flush_to_zero(*options.flush_to_zero);
  chosen.set_ulps(options.ulps);
  chosen.set_sample(options.sample);
  CheckConversation conversation(std::move(expected), actual, size, per_upload);
  TW_RETURN_IF_ERROR(connection.Run(conversation, connection.Deadline()));
  return conversation.TakeVerdict();
}

}  // namespace tensorwell
