// One view for all the types in which callers keep a tensor.
#ifndef TENSORWELL_CLIENT_CPP_ANY_TENSOR_H_
#define TENSORWELL_CLIENT_CPP_ANY_TENSOR_H_

#include <Eigen/Core>
#include <concepts>
#include <cstdint>
#include <iterator>
#include <type_traits>
#include <vector>

#include "client/cpp/eigen.h"
#include "client/cpp/tensor.h"

namespace tensorwell::any_tensor {

template <typename Value>
concept EigenDense = requires(const Value& value) {
  typename Value::Scalar;
  value.matrix();
};

// A vector, an array or a span of elements.
template <typename Value>
concept Container = !EigenDense<Value> && requires(const Value& value) {
  requires Element<std::iter_value_t<decltype(std::begin(value))>>;
  std::size(value);
};

// It says its own shape and dtype.
template <typename Value>
concept Shaped = requires(const Value& value) {
  { value.view() } -> std::same_as<TensorView>;
};

// Whether the type is a run of elements, which may stand for any shape.
template <typename Value>
constexpr bool IsFlat() {
  if constexpr (EigenDense<Value>) {
    return Value::IsVectorAtCompileTime;
  } else {
    return !std::same_as<Value, Tensor> && requires(const Value& value) {
      std::size(value);
    };
  }
}

// Calls `use` with a row-major TensorView of `value`. An Eigen vector has one
// axis, and a number none.
template <typename Value, typename Use>
auto WithView(const Value& value, Use use) {
  if constexpr (EigenDense<Value>) {
    using Scalar = typename Value::Scalar;
    const RowMajorMatrix<Scalar> copy = value.matrix();
    return use(TensorView::Of<Scalar>(
        IsFlat<Value>() ? Shape{copy.size()} : Shape{copy.rows(), copy.cols()},
        {copy.data(), static_cast<size_t>(copy.size())}));
  } else if constexpr (Shaped<Value>) {
    return use(value.view());
  } else if constexpr (std::derived_from<Value, std::vector<bool>>) {
    const std::vector<uint8_t> bytes(value.begin(), value.end());
    TensorView view = TensorView::Of<uint8_t>({std::ssize(bytes)}, bytes);
    view.dtype = v1::BOOL;
    if constexpr (requires { value.shape(); }) view.shape = value.shape();
    return use(view);
  } else if constexpr (requires { std::data(value); }) {
    using Scalar = std::remove_cvref_t<decltype(*std::data(value))>;
    return use(TensorView::Of<Scalar>({std::ssize(value)},
                                      {std::data(value), std::size(value)}));
  } else if constexpr (Element<Value>) {
    return use(TensorView::Of<Value>({}, {&value, 1}));
  } else {
    return use(value);
  }
}

}  // namespace tensorwell::any_tensor

#endif  // TENSORWELL_CLIENT_CPP_ANY_TENSOR_H_
