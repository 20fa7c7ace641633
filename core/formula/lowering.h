// From a Formula message to a Program.
#ifndef TENSORWELL_CORE_FORMULA_LOWERING_H_
#define TENSORWELL_CORE_FORMULA_LOWERING_H_

#include <vector>

#include "absl/types/span.h"
#include "core/fill/compile.h"
#include "core/formula/precision.h"
#include "core/formula/primitive.h"
#include "tensorwell/v1/check.pb.h"
#include "tensorwell/v1/formula.pb.h"

namespace tensorwell::formula {

// A result of a formula, as places in its program.
struct Target {
  int actual;
  int expected;
  const DTypeInfo* actual_type;
  const DTypeInfo* expected_type;
  // The dtype of the one rounding that `expected` leaves to the verdict.
  const DTypeInfo* rounded_to;
  // Whether the kernel may give `actual_type` though the reference gives a
  // wider one, since it has float inputs that are as narrow.
  bool may_be_narrow;
};

struct Lowered {
  Precision precision;
  Program program;
  int64_t program_bytes = 0;
  std::vector<Target> targets;  // One for each result.
};

// Refuses a formula that has too many inputs, nodes, arguments or results.
void CheckCounts(const v1::Formula& formula);

// `inputs` are the tensors of the formula's inputs, and outlive the program.
Lowered Lower(const v1::Formula& formula, absl::Span<const CompiledSpec> inputs,
              const v1::CheckOptions& options, const CompileOptions& limits);

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_LOWERING_H_
