// The checks behind matchers.h, by the engine in this process.
#ifndef TENSORWELL_CLIENT_CPP_GTEST_VERDICTS_H_
#define TENSORWELL_CLIENT_CPP_GTEST_VERDICTS_H_

#include "absl/status/statusor.h"
#include "client/cpp/client.h"
#include "client/cpp/expression.h"

namespace tensorwell::matchers_internal {

struct Actual {
  const TensorView& view;
  bool is_flat;  // It takes the expected shape, if that has as many elements.
};

struct Determinants {
  derived::Operand matrices;
};

absl::StatusOr<v1::CheckResponse> Judge(const Actual& actual,
                                        const v1::TensorSpec& expected,
                                        const CheckOptions& options);
absl::StatusOr<v1::CheckResponse> Judge(const Actual& actual,
                                        const ops::Expr& expected,
                                        const CheckOptions& options);
absl::StatusOr<v1::CheckResponse> Judge(const Actual& actual,
                                        const Determinants& expected,
                                        const CheckOptions& options);

}  // namespace tensorwell::matchers_internal

#endif  // TENSORWELL_CLIENT_CPP_GTEST_VERDICTS_H_
