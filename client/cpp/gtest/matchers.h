// A GoogleTest matcher for the result of a kernel: docs/checking.md. Link
// tensorwell::gtest and GTest::gmock.
//
//   EXPECT_THAT(y, AgreesWith(Softmax(MatMul(x, w) + b, -1)));
//   EXPECT_THAT(c, AgreesWith(ProductOf(a, b), {.accumulate = v1::FLOAT32}));
//   EXPECT_THAT(d, AgreesWith(DetOf(m), {.accumulate = v1::FLOAT32}));
#ifndef TENSORWELL_CLIENT_CPP_GTEST_MATCHERS_H_
#define TENSORWELL_CLIENT_CPP_GTEST_MATCHERS_H_

#include <gmock/gmock.h>

#include <concepts>
#include <ostream>
#include <utility>

#include "client/cpp/any_tensor.h"
#include "client/cpp/derived.h"
#include "client/cpp/gtest/verdicts.h"
#include "client/cpp/ops.h"

namespace tensorwell {
namespace matchers_internal {

// Here an Eigen vector keeps both of its axes.
template <typename Value>
derived::Operand MatrixOperand(const Value& value) {
  return any_tensor::WithView(value, [&](auto&& plain) {
    if constexpr (any_tensor::EigenDense<Value>) {
      plain.shape = {value.rows(), value.cols()};
    }
    return derived::Operand(std::forward<decltype(plain)>(plain));
  });
}

template <typename Expected>
class AgreesWithMatcher {
 public:
  using is_gtest_matcher = void;

  AgreesWithMatcher(Expected expected, const char* noun,
                    const CheckOptions& options)
      : expected_(std::move(expected)), noun_(noun), options_(options) {}

  template <typename Value>
  bool MatchAndExplain(const Value& actual, std::ostream* explanation) const {
    const absl::StatusOr<v1::CheckResponse> verdict =
        any_tensor::WithView(actual, [&](const TensorView& view) {
          return Judge({view, any_tensor::IsFlat<Value>()}, expected_,
                       options_);
        });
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

  void DescribeTo(std::ostream* out) const { *out << "agrees with " << noun_; }
  void DescribeNegationTo(std::ostream* out) const {
    *out << "does not agree with " << noun_;
  }

 private:
  Expected expected_;
  const char* noun_;
  CheckOptions options_;
};

}  // namespace matchers_internal

// The spec of the true product. Each factor is a spec, an Eigen matrix or
// expression, a Tensor, a TensorView or the result of Draw.
template <typename A, typename B>
v1::TensorSpec ProductOf(const A& a, const B& b,
                         const derived::ProductOptions& options = {}) {
  return derived::Product(matchers_internal::MatrixOperand(a),
                          matchers_internal::MatrixOperand(b), options);
}

// The true determinants of matrices [..., M, M], which are any of the same.
template <typename Matrices>
matchers_internal::Determinants DetOf(const Matrices& matrices) {
  return {matchers_internal::MatrixOperand(matrices)};
}

// Matches a tensor that Client::Check passes, and explains one that it does
// not. The tensor is an Eigen matrix or expression, a Tensor, a TensorView or a
// number. A vector, an array or a span takes the expected shape.
inline auto AgreesWith(v1::TensorSpec expected,
                       const CheckOptions& options = {}) {
  return matchers_internal::AgreesWithMatcher(std::move(expected), "its spec",
                                              options);
}

// A template, so that a tensor does not become a formula by mistake.
template <std::same_as<ops::Expr> Expr>
auto AgreesWith(const Expr& expected, const CheckOptions& options = {}) {
  return matchers_internal::AgreesWithMatcher(expected, "its formula", options);
}

// `options.accumulate` is the dtype in which the kernel eliminates.
inline auto AgreesWith(matchers_internal::Determinants expected,
                       const CheckOptions& options) {
  return matchers_internal::AgreesWithMatcher(std::move(expected),
                                              "the true determinants", options);
}

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_GTEST_MATCHERS_H_
