// Check against a formula: one long task, which shares its tiles with the pool.
#include <memory>
#include <utility>

#include "core/base/status.h"
#include "core/formula/formula_check.h"
#include "server/engine/handlers/checker.h"
#include "server/engine/handlers/messages.h"
#include "server/engine/handlers/slice_reader.h"

namespace tensorwell::server {
namespace {

class FormulaChecker final : public Checker {
 public:
  explicit FormulaChecker(CompileOptions options)
      : options_(std::move(options)) {}

  absl::StatusOr<Footprint> Accept(v1::CheckRequest& request,
                                   int64_t parsed_bytes) override {
    if (check_ != nullptr || request.has_actual()) {
      return Invalid(
          "with a formula, leave out actual: what the kernel computed is an "
          "input, which one of the formula's results names");
    }
    formula_ = std::move(*request.mutable_formula());
    TW_ASSIGN_OR_RETURN(check_, formula::FormulaCheck::Prepare(
                                    formula_, request.options(), options_));
    return Footprint{.held = kCompiledCopies * parsed_bytes +
                             check_->WorkingBytes()};
  }

  absl::Status EndInput() override {
    input_ended_ = true;
    return absl::OkStatus();
  }

  Step Next() override {
    if (!input_ended_) return NeedsInput{};
    if (std::exchange(started_, true)) return Idle{};
    return Task{Lane::kLong, [this]() -> absl::StatusOr<Delivery> {
                  TW_ASSIGN_OR_RETURN(const auto response, check_->Run());
                  return Send({{response.SerializeAsString()}});
                }};
  }

  std::string Subject() const override {
    return absl::StrCat("a formula of ", formula_.nodes_size(), " nodes");
  }

 private:
  const CompileOptions options_;
  v1::Formula formula_;
  std::unique_ptr<const formula::FormulaCheck> check_;
  bool input_ended_ = false;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Checker> NewFormulaChecker(CompileOptions options) {
  return std::make_unique<FormulaChecker>(std::move(options));
}

}  // namespace tensorwell::server
