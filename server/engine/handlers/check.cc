// Check: gathers the operands that come apart from the first message, and then
// hands the call to the Checker for what is expected.
#include <algorithm>
#include <memory>
#include <utility>

#include "core/base/status.h"
#include "core/fill/nesting.h"
#include "server/engine/handlers/checker.h"
#include "server/engine/handlers/handlers.h"
#include "server/engine/handlers/messages.h"
#include "server/engine/handlers/operand_upload.h"

namespace tensorwell::server {
namespace {

class CheckHandler final : public Handler {
 public:
  explicit CheckHandler(const Resources& resources) : resources_(resources) {}

  absl::StatusOr<Footprint> Accept(Request& bytes) override {
    if (const auto lent = bytes.lent()) {
      TW_RETURN_IF_ERROR(operands_.Borrow(*lent));
      return BeginIfComplete();
    }
    v1::CheckRequest request;
    TW_ASSIGN_OR_RETURN(const int64_t parsed_bytes, Parse(bytes, request));
    std::shared_ptr<v1::Tensor> piece(request.release_operand_piece());
    if (!std::exchange(has_first_, true)) {
      first_ = std::move(request);
      first_bytes_ = parsed_bytes;
      TW_RETURN_IF_ERROR(operands_.Expect(first_));
    } else if (request.has_options() ||
               request.expected_case() != v1::CheckRequest::EXPECTED_NOT_SET) {
      return Invalid(
          "only the first message of Check may say what is expected, or choose "
          "options");
    } else if (checker_ != nullptr && piece == nullptr) {
      return WithOperands(checker_->Accept(request, parsed_bytes));
    } else if (request.has_actual()) {
      TW_RETURN_IF_ERROR(operands_.CheckComplete());
    }
    return piece == nullptr ? BeginIfComplete() : AddPiece(std::move(piece));
  }

  absl::Status EndInput() override {
    TW_RETURN_IF_ERROR(operands_.CheckComplete());
    if (checker_ == nullptr) checker_ = NewChecker();
    return checker_->EndInput();
  }

  Step Next() override {
    return checker_ == nullptr ? NeedsInput{} : checker_->Next();
  }

  std::string Subject() const override {
    return checker_ == nullptr ? "" : checker_->Subject();
  }

 private:
  std::unique_ptr<Checker> NewChecker() const {
    CompileOptions options = CompileOptionsFor(*this, resources_);
    options.detached = &operands_.elements();
    if (first_.has_formula()) return NewFormulaChecker(std::move(options));
    return NewSpecChecker(resources_, std::move(options));
  }

  bool BeginsSlowly() const {
    const v1::TensorSpec& spec =
        first_.has_det_of() ? first_.det_of().spec() : first_.spec();
    // Compiling may read all of a given operand.
    constexpr size_t kFewBytes = 64 << 10;
    size_t given_bytes = 0;
    for (const auto& [tensor, elements] : operands_.elements()) {
      given_bytes += elements.size();
    }
    return !(first_.has_spec() || first_.has_det_of()) ||
           given_bytes > kFewBytes || Nesting::Of(spec).compiles_slowly();
  }

  int64_t HeldBytes() const { return first_bytes_ + operands_.held_bytes(); }

  absl::StatusOr<Footprint> AddPiece(std::shared_ptr<v1::Tensor> piece) {
    auto add = [this, piece = std::move(piece)]() -> absl::StatusOr<Footprint> {
      TW_RETURN_IF_ERROR(operands_.Add(*piece));
      return BeginIfComplete();
    };
    const int64_t more = operands_.BytesToAllocate();
    if (more == 0) return add();
    // The call reserves the memory before the rest runs and allocates it.
    return Footprint{
        .held = HeldBytes() + std::min(more, INT64_MAX - HeldBytes()),
        .rest = std::move(add)};
  }

  absl::StatusOr<Footprint> BeginIfComplete() {
    if (!operands_.is_complete()) return Footprint{.held = HeldBytes()};
    const auto begin = [this] {
      checker_ = NewChecker();
      return WithOperands(checker_->Accept(first_, first_bytes_));
    };
    if (!BeginsSlowly()) return begin();
    return Footprint{.held = HeldBytes(), .rest = begin};
  }

  absl::StatusOr<Footprint> WithOperands(
      absl::StatusOr<Footprint> footprint) const {
    if (footprint.ok()) footprint->held += operands_.held_bytes();
    return footprint;
  }

  const Resources& resources_;
  bool has_first_ = false;
  v1::CheckRequest first_;
  int64_t first_bytes_ = 0;  // The memory that it takes.
  OperandUpload operands_;
  std::unique_ptr<Checker> checker_;  // Ends before the operands do.
};

}  // namespace

std::unique_ptr<Handler> NewCheckHandler(const Resources& resources) {
  return std::make_unique<CheckHandler>(resources);
}

}  // namespace tensorwell::server
