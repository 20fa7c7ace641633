// Det and StreamDet: each task answers a run of matrices, uploaded or
// generated.
#include "core/det/det.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/tensor/det_warnings.h"
#include "core/tensor/wire.h"
#include "server/engine/handlers/handlers.h"
#include "server/engine/handlers/matrix_upload.h"
#include "server/engine/handlers/messages.h"
#include "server/engine/handlers/slice_reader.h"
#include "server/engine/pool_team.h"

namespace tensorwell::server {
namespace {

// det, sign and log_abs_det.
constexpr int64_t kMinAnswerBytes = 3 * sizeof(double);

absl::Status TooLongForDet() {
  return OverLimit(
      "the answers would pass 1 MiB, the most that Det returns; call StreamDet "
      "with the same request");
}

class DetHandler final : public Handler {
 public:
  DetHandler(const Resources& resources, bool streaming)
      : resources_(resources), streaming_(streaming) {}

  absl::StatusOr<Footprint> Accept(Request& bytes) override {
    v1::DetRequest request;
    TW_ASSIGN_OR_RETURN(const int64_t parsed_bytes, Parse(bytes, request));
    return AcceptWithSpec(std::move(request), parsed_bytes,
                          [=, this](v1::DetRequest& parsed) {
                            return Take(parsed, parsed_bytes);
                          });
  }

  absl::Status EndInput() override {
    input_ended_ = true;
    if (!batch_) return MissingInput();
    return upload_ ? InContext("matrices", upload_->CheckComplete())
                   : absl::OkStatus();
  }

  Step Next() override {
    const int64_t left = batch_->size() - next_;
    if (left == 0 && started_) {
      // Elements past the end of an upload are an error to report.
      if (upload_ && !input_ended_) return NeedsInput{};
      return Idle{};
    }
    Matrices matrices = {nullptr, std::min(left, task_matrices_)};
    if (upload_ && matrices.count * batch_->matrix_bytes() > 0) {
      matrices = upload_->Take(matrices.count);
      if (matrices.count == 0) return NeedsInput{};
    }
    started_ = true;
    const int64_t first = std::exchange(next_, next_ + matrices.count);
    const auto within = [this, first, matrices](double spare_seconds) {
      return [=, this] { return Compute(first, matrices, spare_seconds); };
    };
    // An ill-conditioned matrix can take thousands of times as long as another.
    constexpr double kUnbounded = std::numeric_limits<double>::infinity();
    const Lane lane = LaneOfTask(matrices.count);
    if (lane == Lane::kLong) return Task{lane, within(kUnbounded)};
    return Task{
        lane,
        within(lane == Lane::kInline ? resources_.scheduling.inline_seconds
                                     : kChunkSeconds),
        within(kUnbounded)};
  }

  std::string Subject() const override { return subject_; }

 private:
  static absl::Status MissingInput() {
    return Invalid(
        "matrices or spec is required, as in "
        R"({"matrices":{"shape":[2,2],"doubles":[1,2,3,4]}})");
  }

  absl::StatusOr<Footprint> Take(v1::DetRequest& request,
                                 int64_t parsed_bytes) {
    TW_RETURN_IF_ERROR(batch_ ? CheckLaterRequest(request) : Begin(request));
    if (request.has_matrices()) {
      TW_RETURN_IF_ERROR(InContext(
          "matrices", upload_->Add(std::move(*request.mutable_matrices()))));
    }
    if (!streaming_) TW_RETURN_IF_ERROR(EndInput());
    return FootprintWith(parsed_bytes);
  }

  absl::Status Begin(v1::DetRequest& request) {
    if (request.has_exact()) options_.exact = request.exact();
    options_.rcond = request.rcond();
    options_.condition = request.condition();
    if (request.round_to() != v1::DTYPE_UNSPECIFIED)
      options_.round_to = request.round_to();
    if (request.has_spec()) {
      TW_ASSIGN_OR_RETURN(
          slice_, SliceReader::Open(std::move(*request.mutable_spec()), {},
                                    *this, resources_));
      const CompiledSpec& spec = slice_->spec();
      subject_ = spec.Summary();
      TW_RETURN_IF_ERROR(PlanBatch(spec.shape, *spec.type));
      return slice_->CheckRead(0, spec.elements);
    }
    if (!request.has_matrices()) return MissingInput();
    const v1::Tensor& matrices = request.matrices();
    const absl::StatusOr<DType> dtype = DTypeOf(matrices);
    TW_RETURN_IF_ERROR(InContext("matrices", dtype.status()));
    Shape shape(matrices.shape().begin(), matrices.shape().end());
    TW_RETURN_IF_ERROR(PlanBatch(shape, InfoOf(*dtype)));
    subject_ = absl::StrCat(InfoOf(*dtype).name, FormatShape(shape));
    upload_.emplace(shape, InfoOf(*dtype), resources_.buffers);
    return absl::OkStatus();
  }

  absl::Status PlanBatch(ShapeView shape, const DTypeInfo& type) {
    const Limits& limits = resources_.limits;
    TW_ASSIGN_OR_RETURN(
        batch_, DetBatch::Create(shape, type, options_,
                                 {limits.max_order,
                                  static_cast<double>(limits.max_exact_seconds),
                                  limits.max_memory_bytes}));
    // Matrices of order 0 have no bytes, but are work all the same.
    const int64_t matrix_bytes = std::max<int64_t>(batch_->matrix_bytes(), 1);
    const absl::int128 size = batch_->size();
    TW_RETURN_IF_ERROR(CheckCallBytes(size * matrix_bytes, limits));
    if (!streaming_ && size * kMinAnswerBytes > kMaxPayloadBytes) {
      return TooLongForDet();
    }
    const auto in_time =
        static_cast<int64_t>(kChunkSeconds / std::max(SecondsFor(1), 1e-9));
    task_matrices_ = std::max<int64_t>(
        1, std::min({batch_->size(), in_time, kChunkBytes / matrix_bytes,
                     kChunkBytes / batch_->max_answer_bytes()}));
    team_ = batch_->UsefulPartOf(LongPoolTeam(resources_),
                                 limits.max_memory_bytes / 2);
    return absl::OkStatus();
  }

  absl::Status CheckLaterRequest(const v1::DetRequest& request) const {
    if (request.has_spec() ||
        (request.has_exact() && options_.exact != request.exact()) ||
        (request.rcond() && !options_.rcond) ||
        (request.condition() && !options_.condition) ||
        (request.round_to() != v1::DTYPE_UNSPECIFIED &&
         request.round_to() != options_.round_to)) {
      return Invalid(
          "only the first message of StreamDet may give a spec or choose "
          "options; start a new call for a new batch");
    }
    return absl::OkStatus();
  }

  Footprint FootprintWith(int64_t parsed_bytes) const {
    Footprint footprint = {.held = kCompiledCopies * parsed_bytes};
    if (slice_) footprint.held += slice_->HeldBytes();
    if (batch_->size() == 0) return footprint;
    footprint.per_task = batch_->working_bytes(team_.size) +
                         (slice_ ? slice_->spec().working_bytes : 0) +
                         task_matrices_ * (batch_->matrix_bytes() +
                                           2 * batch_->max_answer_bytes());
    // The next matrix arrives while one is worked on.
    if (upload_ && batch_->size() > 1) footprint.held += batch_->matrix_bytes();
    return footprint;
  }

  double SecondsFor(int64_t matrices) const {
    const int64_t elements = matrices * batch_->order() * batch_->order();
    return static_cast<double>(matrices) * batch_->seconds_per_matrix() +
           (slice_ ? slice_->SecondsFor(elements) - slice_->SecondsFor(0) : 0);
  }

  Lane LaneOfTask(int64_t matrices) const {
    // What an exact float determinant costs depends on its elements' exponents.
    if (options_.exact.value_or(false) ||
        (slice_ && slice_->spec().grain_size > 1)) {
      return Lane::kLong;
    }
    return LaneFor(SecondsFor(matrices) + (slice_ ? slice_->SecondsFor(0) : 0),
                   resources_);
  }

  absl::StatusOr<Delivery> Compute(int64_t first, Matrices matrices,
                                   double spare_seconds) {
    if (slice_) {
      const int64_t area = batch_->order() * batch_->order();
      TW_ASSIGN_OR_RETURN(
          matrices.elements,
          slice_->ReadLong(first * area, matrices.count * area, team_));
    }
    v1::DetResponse response;
    response.mutable_shape()->Add(batch_->shape().begin(),
                                  batch_->shape().end());
    response.set_offset(first);
    response.set_total(batch_->size());
    const auto is_cancelled = [this] { return cancelled(); };
    TW_RETURN_IF_ERROR(batch_->Compute(matrices.elements.get(), matrices.count,
                                       response, {is_cancelled, team_},
                                       spare_seconds));
    if (streaming_) return Send({Reply{response.SerializeAsString()}});
    return [this, response = std::move(response)]() mutable {
      return Gather(std::move(response));
    };
  }

  absl::StatusOr<Replies> Gather(v1::DetResponse part) {
    AppendAnswers(std::move(part), gathered_);
    if (gathered_.ByteSizeLong() > 1 << 20) return TooLongForDet();
    if (gathered_.det_size() < batch_->size()) return Replies{};
    return Replies{{gathered_.SerializeAsString()}};
  }

  const Resources& resources_;
  const bool streaming_;
  DetSettings options_;
  std::optional<DetBatch> batch_;
  int64_t task_matrices_ = 1;
  ThreadTeam team_;
  std::string subject_;

  // One of these two.
  std::unique_ptr<const SliceReader> slice_;
  std::optional<MatrixUpload> upload_;

  int64_t next_ = 0;
  bool started_ = false;
  bool input_ended_ = false;
  v1::DetResponse gathered_;
};

}  // namespace

std::unique_ptr<Handler> NewDetHandler(const Resources& resources) {
  return std::make_unique<DetHandler>(resources, /*streaming=*/false);
}

std::unique_ptr<Handler> NewStreamDetHandler(const Resources& resources) {
  return std::make_unique<DetHandler>(resources, /*streaming=*/true);
}

}  // namespace tensorwell::server
