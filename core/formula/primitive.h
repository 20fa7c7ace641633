#ifndef TENSORWELL_CORE_FORMULA_PRIMITIVE_H_
#define TENSORWELL_CORE_FORMULA_PRIMITIVE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "core/formula/box.h"
#include "core/formula/value.h"

namespace tensorwell::formula {

// An operation that can compute any box of its tensor from boxes of its
// operands, with the errors that a correct kernel may make in it. Every
// operator is made of these. No box is empty, and all methods are safe on many
// threads.
class Primitive {
 public:
  virtual ~Primitive() = default;

  // What `box` needs of an operand, if anything.
  virtual std::optional<Box> Needs(const Box& box, int /*operand*/) const {
    return box;
  }

  // `values` has what Needs asked for, and null values for the rest. The result
  // is dense, unless this is a view.
  virtual Value Evaluate(const Box& box, absl::Span<const Value> values,
                         Workspace& workspace) const = 0;

  // Roughly the time that Evaluate takes, in nanoseconds.
  virtual double Work(const Box& box) const { return WorkOn(box.size()); }

  // The memory that Evaluate holds beside its result.
  virtual double ScratchBytes(const Box& /*box*/) const { return 0; }

  Shape shape;
  std::vector<int> operands;  // The places of earlier primitives.
  // Whether rounding has reached it, so that its values have deviations.
  bool rounded = false;
  // A view shares the memory of its operand, which is no view.
  bool is_view = false;
  // If not -1, every box that it computes spans this axis.
  int whole_axis = -1;
  // Picks its noise. It follows from the operands' seeds, so a value that a
  // loop computes again errs as it did before.
  uint64_t seed = 0;
  // The longest chain of rounded primitives that ends in it.
  int chain = 0;

  // Where two operands' deviations meet, one takes random signs. Otherwise
  // errors would cancel where the formula subtracts related terms, and a kernel
  // with another algebra would fail. It is the one with the shorter chain, and
  // its own seed picks them, so the error of a decay that a loop applies over
  // and over adds up in the state.
  int signed_operand = 1;
  uint64_t seed_of_signs = 0;

 protected:
  double WorkOn(int64_t elements) const {
    return static_cast<double>(elements) * (rounded ? 3 : 1);
  }
};

// Each comes after its operands.
using Program = std::vector<std::unique_ptr<const Primitive>>;

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_PRIMITIVE_H_
