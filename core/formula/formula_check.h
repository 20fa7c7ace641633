// Judging a kernel's results against a formula. docs/spec/bounds.md tells how.
#ifndef TENSORWELL_CORE_FORMULA_FORMULA_CHECK_H_
#define TENSORWELL_CORE_FORMULA_FORMULA_CHECK_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "core/fill/compile.h"
#include "tensorwell/v1/check.pb.h"
#include "tensorwell/v1/formula.pb.h"

namespace tensorwell::formula {

class FormulaCheck {
 public:
  // Validates `formula`, opens its inputs and plans the work, which it refuses
  // if that is past a limit of `limits`. `formula` outlives the check.
  static absl::StatusOr<std::unique_ptr<FormulaCheck>> Prepare(
      v1::Formula& formula, const v1::CheckOptions& options,
      CompileOptions limits);

  virtual ~FormulaCheck() = default;

  // The most memory that Run takes.
  virtual int64_t WorkingBytes() const = 0;

  // Fails only if it is cancelled, or the data makes no sense, as an index that
  // is out of range does.
  virtual absl::StatusOr<v1::CheckResponse> Run() const = 0;
};

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_FORMULA_CHECK_H_
