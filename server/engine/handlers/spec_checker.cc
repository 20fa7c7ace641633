// Check against a spec or its determinants: each task examines a stripe of the
// uploaded tensor, and the last one reports.
#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/check/det_judge.h"
#include "core/check/judge.h"
#include "core/check/report.h"
#include "core/tensor/spec_defaults.h"
#include "core/tensor/wire.h"
#include "server/engine/handlers/checker.h"
#include "server/engine/handlers/messages.h"
#include "server/engine/handlers/slice_reader.h"
#include "server/engine/handlers/stripe_upload.h"

namespace tensorwell::server {
namespace {

class SpecChecker final : public Checker {
 public:
  SpecChecker(const Resources& resources, CompileOptions options)
      : resources_(resources), options_(std::move(options)) {}

  absl::StatusOr<Footprint> Accept(v1::CheckRequest& request,
                                   int64_t parsed_bytes) override {
    if (!upload_) {
      if (request.has_det_of()) TW_RETURN_IF_ERROR(MakeSpecOfMatrices(request));
      TW_RETURN_IF_ERROR(Begin(request));
      footprint_.held += kCompiledCopies * parsed_bytes;
    }
    TW_RETURN_IF_ERROR(InContext("actual", upload_->Add(request.actual())));
    // One message can fill several stripes, which then wait for their tasks.
    return Footprint{.held = footprint_.held + kCompiledCopies * parsed_bytes,
                     .per_task = footprint_.per_task};
  }

  absl::Status EndInput() override {
    input_ended_ = true;
    if (!upload_) return MissingInput();
    return InContext("actual", upload_->CheckComplete());
  }

  Step Next() override {
    if (std::optional<Stripe> stripe = upload_->Take()) {
      ++unreported_;
      const Lane lane = LaneFor(judge_->SecondsFor(stripe->count), resources_);
      return Task{lane,
                  [this, held = std::make_shared<Stripe>(*std::move(stripe))] {
                    return Examine(held);
                  }};
    }
    if (!input_ended_) return NeedsInput{};
    if (unreported_ > 0 || std::exchange(answered_, true)) return Idle{};
    return SendTask(report_->Finish(allows_weak_));
  }

  std::string Subject() const override { return subject_; }

 private:
  static absl::Status MissingInput() {
    return Invalid(
        "actual and spec are required, as in "
        R"({"actual":{"shape":[2],"floats":[0,1]},"spec":{"shape":[2],"range":{}}})");
  }

  // From here on, the matrices are the request's spec. Given ones become the
  // spec that converts them to their own dtype.
  absl::Status MakeSpecOfMatrices(v1::CheckRequest& request) {
    v1::Operand matrices = std::move(*request.mutable_det_of());
    v1::TensorSpec& spec = *request.mutable_spec();
    expects_dets_ = true;
    if (matrices.has_spec()) {
      spec = std::move(*matrices.mutable_spec());
      return absl::OkStatus();
    }
    if (!matrices.has_tensor())
      return Invalid("det_of needs a spec or a tensor");
    const absl::StatusOr<DType> dtype = DTypeOf(matrices.tensor());
    TW_RETURN_IF_ERROR(InContext("det_of", dtype.status()));
    spec.set_dtype(*dtype);
    *spec.mutable_convert()->mutable_of() = std::move(matrices);
    return absl::OkStatus();
  }

  absl::Status Begin(v1::CheckRequest& request) {
    if (!request.has_actual()) return MissingInput();
    const Shape shape(request.actual().shape().begin(),
                      request.actual().shape().end());
    const absl::StatusOr<DType> dtype = DTypeOf(request.actual());
    TW_RETURN_IF_ERROR(InContext("actual", dtype.status()));
    const DTypeInfo& type = InfoOf(*dtype);
    const absl::StatusOr<int64_t> bytes = ByteSize(shape, type.size);
    TW_RETURN_IF_ERROR(InContext("actual", bytes.status()));
    TW_RETURN_IF_ERROR(CheckCallBytes(*bytes, resources_.limits));
    TW_ASSIGN_OR_RETURN(check::Sample sample,
                        check::Sample::Of(shape, request.options().sample()));
    const DTypeInfo* stated =
        expects_dets_ ? nullptr : FindDType(request.spec().dtype());
    TW_ASSIGN_OR_RETURN(judge_, NewJudge(request, shape, type, sample));

    const int64_t stripe_elements =
        std::min(sample.size(), judge_->StripeElements(sample.row_length()));
    footprint_.held += sample.held_bytes();
    report_.emplace(shape, type, judge_->Rule());
    if (stated != nullptr) report_->RequireValuesOf(*stated);
    allows_weak_ = request.options().allow_weak();
    upload_.emplace(shape, type, std::move(sample), stripe_elements);
    // One stripe is being filled, while each task has another.
    footprint_.held += upload_->stripe_bytes();
    footprint_.per_task =
        upload_->stripe_bytes() + judge_->WorkingBytes(stripe_elements);
    return absl::OkStatus();
  }

  // For what the request expects. Also sets the subject, and adds what the
  // judge holds to the footprint.
  absl::StatusOr<std::unique_ptr<check::Judge>> NewJudge(
      v1::CheckRequest& request, const Shape& shape, const DTypeInfo& type,
      const check::Sample& sample) {
    if (!request.has_spec()) return MissingInput();
    if (!expects_dets_) {
      // With an accumulator, the sum is judged before it has any dtype.
      const bool accumulates =
          request.options().accumulate() != v1::DTYPE_UNSPECIFIED;
      DefaultTo(shape, accumulates ? v1::DTYPE_UNSPECIFIED : type.dtype,
                *request.mutable_spec());
    }
    TW_ASSIGN_OR_RETURN(expected_,
                        Compile(std::move(*request.mutable_spec()), options_));
    const CompiledSpec& spec = expected_;
    const Limits& limits = resources_.limits;
    subject_ = spec.Summary();
    footprint_.held += spec.HeldBytes();
    TW_ASSIGN_OR_RETURN(const Selection all, Selection::Create(spec.shape, {}));
    TW_RETURN_IF_ERROR(spec.CheckRead(all, 0, spec.elements));
    if (expects_dets_) {
      TW_RETURN_IF_ERROR(spec.CheckTerms(spec.elements, limits.max_terms));
      TW_RETURN_IF_ERROR(CheckCallBytes(
          absl::int128{spec.elements} * spec.type->size, limits));
      return check::JudgeDeterminants(shape, type, spec, request.options(),
                                      {.max_order = limits.max_order},
                                      options_);
    }
    TW_ASSIGN_OR_RETURN(auto judge, check::JudgeAgainstSpec(shape, type, spec,
                                                            request.options()));
    TW_RETURN_IF_ERROR(spec.CheckTerms(sample.size(), limits.max_terms));
    return judge;
  }

  absl::StatusOr<Delivery> Examine(const std::shared_ptr<Stripe>& stripe) {
    TW_ASSIGN_OR_RETURN(check::Findings findings,
                        judge_->Examine(stripe->runs, stripe->elements.data()));
    if (options_.cancelled()) return absl::CancelledError();
    return [this, stripe, findings = std::move(findings)] {
      report_->Add(stripe->runs, findings);
      --unreported_;
      return Replies{};
    };
  }

  const Resources& resources_;
  const CompileOptions options_;
  CompiledSpec expected_;
  std::unique_ptr<const check::Judge> judge_;
  std::optional<StripeUpload> upload_;
  std::optional<check::Report> report_;
  Footprint footprint_;  // Without the latest message.
  std::string subject_;
  int64_t unreported_ = 0;  // Stripes whose tasks have started.
  bool expects_dets_ = false;
  bool allows_weak_ = false;
  bool input_ended_ = false;
  bool answered_ = false;
};

}  // namespace

std::unique_ptr<Checker> NewSpecChecker(const Resources& resources,
                                        CompileOptions options) {
  return std::make_unique<SpecChecker>(resources, std::move(options));
}

}  // namespace tensorwell::server
