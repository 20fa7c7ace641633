// A GoogleTest matcher for the result of a kernel: docs/checking.md. Link
// tensorwell::gtest and GTest::gmock.
//
//   EXPECT_THAT(c, AgreesWith(ProductOf(a, b), {.accumulate = v1::FLOAT32}));
#ifndef TENSORWELL_CLIENT_CPP_GTEST_MATCHERS_H_
#define TENSORWELL_CLIENT_CPP_GTEST_MATCHERS_H_

#include <gmock/gmock.h>

#include <Eigen/Core>
#include <iterator>
#include <ostream>
#include <type_traits>
#include <utility>

#include "client/cpp/derived.h"
#include "client/cpp/eigen.h"
#include "client/cpp/gtest/draws.h"

namespace tensorwell {
namespace matchers_internal {

// Calls `use` with a row-major view of a tensor, or else with `value` itself.
template <typename Value, typename Use>
auto WithView(const Value& value, Use use) {
  if constexpr (requires { value.rows(); }) {
    using Scalar = typename Value::Scalar;
    const RowMajorMatrix<Scalar> copy = value.matrix();
    return use(TensorView::Of<Scalar>(
        {copy.rows(), copy.cols()},
        {copy.data(), static_cast<size_t>(copy.size())}));
  } else if constexpr (std::is_same_v<Value, Tensor>) {
    return use(value.view());
  } else if constexpr (requires { std::data(value); }) {
    using Scalar = std::remove_cvref_t<decltype(*std::data(value))>;
    return use(TensorView::Of<Scalar>({std::ssize(value)},
                                      {std::data(value), std::size(value)}));
  } else {
    return use(value);
  }
}

// Whether the type has a length, but no shape of its own.
template <typename Value>
constexpr bool IsFlat() {
  if constexpr (requires { Value::IsVectorAtCompileTime; }) {
    return Value::IsVectorAtCompileTime;
  }
  return requires(const Value& value) { std::data(value); }
  &&!requires(const Value& value) { value.rows(); };
}

template <typename Value>
derived::Operand OperandOf(const Value& value) {
  return WithView(value,
                  [](const auto& plain) { return derived::Operand(plain); });
}

class AgreesWithMatcher {
 public:
  using is_gtest_matcher = void;

  AgreesWithMatcher(v1::TensorSpec expected, const CheckOptions& options)
      : expected_(std::move(expected)), options_(options) {}

  template <typename Value>
  bool MatchAndExplain(const Value& actual, std::ostream* explanation) const {
    const absl::StatusOr<v1::CheckResponse> verdict = Judge(actual);
    if (!verdict.ok()) {
      // Under Not(), a mere mismatch would pass.
      ADD_FAILURE() << "the check was refused: " << verdict.status();
      return false;
    }
    if (explanation != nullptr) *explanation << "\n" << verdict->text();
    if (verdict->weak() && !verdict->passed()) {
      // Nor does a weak verdict show that the tensor differs.
      ADD_FAILURE() << verdict->text();
    }
    return verdict->passed();
  }

  void DescribeTo(std::ostream* out) const { *out << "agrees with its spec"; }
  void DescribeNegationTo(std::ostream* out) const {
    *out << "does not agree with its spec";
  }

 private:
  template <typename Value>
  absl::StatusOr<v1::CheckResponse> Judge(const Value& actual) const {
    const absl::StatusOr<Client>& client = TestDraws::SharedClient();
    if (!client.ok()) return client.status();
    const auto check =
        // NOLINTNEXTLINE(performance-unnecessary-value-param): it may change.
        [&](TensorView view) -> absl::StatusOr<v1::CheckResponse> {
      if constexpr (IsFlat<Value>()) {
        v1::DescribeRequest request;
        *request.mutable_spec() = derived::WithoutLargeOperands(expected_);
        TW_ASSIGN_OR_RETURN(const auto described, client->Describe(request));
        view.shape.assign(described.shape().begin(), described.shape().end());
      }
      return client->Check(view, expected_, options_);
    };
    return WithView(actual, check);
  }

  v1::TensorSpec expected_;
  CheckOptions options_;
};

}  // namespace matchers_internal

// The spec of the true product. Each factor is a spec, an Eigen matrix or
// expression, a Tensor or a TensorView.
template <typename A, typename B>
v1::TensorSpec ProductOf(const A& a, const B& b,
                         const derived::ProductOptions& options = {}) {
  return derived::Product(matchers_internal::OperandOf(a),
                          matchers_internal::OperandOf(b), options);
}

// Matches a tensor that Client::Check passes, and explains one that it does
// not. The tensor is an Eigen matrix or expression, a Tensor or a TensorView. A
// vector, an array or a span takes the spec's shape.
inline matchers_internal::AgreesWithMatcher AgreesWith(
    v1::TensorSpec expected, const CheckOptions& options = {}) {
  return {std::move(expected), options};
}

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_GTEST_MATCHERS_H_
