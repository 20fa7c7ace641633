// Building a Program from expressions.
#ifndef TENSORWELL_CORE_FORMULA_GRAPH_H_
#define TENSORWELL_CORE_FORMULA_GRAPH_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/types/span.h"
#include "core/fill/compile.h"
#include "core/formula/precision.h"
#include "core/formula/primitive.h"

namespace tensorwell::formula {

class Graph;

// What is known of a tensor's elements before any is computed.
struct Traits {
  // Of any values of a dtype.
  static Traits Of(const DTypeInfo& type);
  // Of a tensor whose elements each come from `a` or from `b`.
  static Traits Either(const Traits& a, const Traits& b);

  // The same elements, after arithmetic in floating point.
  Traits Computed() const;

  bool IsHeldBy(const Format* format) const {
    return format != nullptr && (held_by & format->bit) != 0;
  }

  // The dtype in which the reference holds them.
  const DTypeInfo* type;
  // The formats that hold them as a kernel has them, with no more rounding.
  Formats held_by = 0;
  bool is_whole = false;
  // They are 8-bit floats, perhaps times scales.
  bool is_float8 = false;
  // Set for a bare number, which takes the dtype of what it meets.
  std::optional<double> literal = std::nullopt;
};

// A tensor of a graph.
struct Expr {
  const Primitive& primitive() const;
  const Shape& shape() const { return primitive().shape; }
  int rank() const { return static_cast<int>(shape().size()); }
  int64_t size() const { return Box::Whole(shape()).size(); }
  bool is_float() const { return traits.type->is_float(); }

  // The index of an axis that may count from the end. Refuses one that it
  // lacks.
  int Axis(int64_t axis) const;

  Expr With(const Traits& other) const { return {graph, place, other}; }

  Graph* graph;
  int place;
  Traits traits;
};

class Graph {
 public:
  // With these, no count of elements or bytes overflows.
  static constexpr int64_t kMostElements = int64_t{1} << 40;
  static constexpr int kMostPrimitives = 1 << 20;

  Graph(const Precision& precision, int64_t most_bytes)
      : precision_(precision), most_bytes_(most_bytes) {}

  const Precision& precision() const { return precision_; }

  // Appends a primitive of that shape. It is `rounded` if an operand is. One
  // with no elements is replaced, so that it needs no operand.
  Expr Add(std::unique_ptr<Primitive> primitive, Shape shape,
           absl::Span<const Expr> operands, const Traits& traits);

  // `tensor` outlives the program.
  Expr Input(const CompiledSpec& tensor);
  // The same for what a kernel computed, in any shape of as many elements. An
  // integer past 2^53 is not refused there, since it is simply wrong.
  Expr Actual(const CompiledSpec& tensor, const Shape& shape);
  // A scalar, without the error of holding it in a float.
  Expr Number(double value);

  const Program& program() const { return program_; }
  // About the memory of the program.
  int64_t bytes() const { return bytes_; }
  Program Finish() && { return std::move(program_); }

  // The 16-bit format that every operation may round to, or null.
  const Format* inner_format = nullptr;

 private:
  Precision precision_;
  int64_t most_bytes_;
  int64_t bytes_ = 0;
  Program program_;
};

// Refuses a shape that is invalid or has more than Graph::kMostElements.
void CheckShape(ShapeView shape);

// The shape to which two broadcast, as in NumPy.
Shape CommonShape(ShapeView a, ShapeView b);

// Refuses an integer that a double may have rounded.
void CheckExactInteger(double value);

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_GRAPH_H_
