// A formula as a C++ value: docs/formulas.md. client/cpp/ops.h has its
// operators.
#ifndef TENSORWELL_CLIENT_CPP_EXPRESSION_H_
#define TENSORWELL_CLIENT_CPP_EXPRESSION_H_

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "client/cpp/any_tensor.h"
#include "client/cpp/derived.h"
#include "client/cpp/node_fields.h"
#include "tensorwell/v1/formula.pb.h"

namespace tensorwell::ops {

template <typename Value>
concept TensorLike = any_tensor::EigenDense<Value> ||
    any_tensor::Container<Value> || any_tensor::Shaped<Value> ||
    std::same_as<Value, TensorView> || std::same_as<Value, v1::TensorSpec>;

// A tensor, a number, or an operator applied to others. Nothing is computed or
// checked before the engine judges it. Copies are cheap, and are one node of
// the formula.
class Expr {
 public:
  // NOLINTBEGIN(google-explicit-constructor): the conversions are the point.

  // A bare number, which takes the dtype of what it meets.
  template <typename Number>
  requires std::is_arithmetic_v<Number> Expr(Number number)
      : Expr(Constant(static_cast<double>(number))) {
    static_assert(!std::same_as<Number, bool>,
                  "C++ compares two containers as wholes, which gives one bool "
                  "and no mask. Write Expr(a) < b or Equal(a, b).");
  }

  // A spec, or a copy of a tensor's elements.
  template <TensorLike Value>
  Expr(const Value& value) : Expr(Input(OperandOf(value))) {}

  // NOLINTEND(google-explicit-constructor)

  // The formula in which `actual` should agree with this. If `flat`, it takes
  // this one's shape.
  v1::Formula ToFormula(derived::Operand actual, bool flat = false) const;

 private:
  struct Node;

  friend Expr Apply(absl::string_view op, std::vector<Expr> args,
                    const Fields& fields);

  explicit Expr(std::shared_ptr<Node> node) : node_(std::move(node)) {}

  static Expr Constant(double value);
  static Expr Input(derived::Operand operand);

  template <typename Value>
  static derived::Operand OperandOf(const Value& value) {
    if constexpr (any_tensor::EigenDense<Value>) {
      static_assert(
          (Value::Flags & Eigen::DirectAccessBit) != 0,
          "Eigen would compute this part of the formula, and its rounding "
          "would count as the truth. Write Expr(a) * b or MatMul(a, b); or, if "
          "it is an input of the kernel, add .eval().");
    }
    return any_tensor::WithView(
        value, [](const auto& plain) { return derived::Operand(plain); });
  }

  std::shared_ptr<Node> node_;
};

// Any operator of the engine, with those of its fields that it takes.
Expr Apply(absl::string_view op, std::vector<Expr> args,
           const Fields& fields = {});

}  // namespace tensorwell::ops

#endif  // TENSORWELL_CLIENT_CPP_EXPRESSION_H_
