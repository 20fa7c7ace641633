#include "client/cpp/gtest/verdicts.h"

#include <algorithm>
#include <utility>

#include "client/cpp/gtest/draws.h"
#include "core/base/status.h"

namespace tensorwell::matchers_internal {
namespace {

absl::StatusOr<Shape> ShapeOf(const Client& client, v1::TensorSpec spec) {
  v1::DescribeRequest request;
  *request.mutable_spec() = derived::WithoutLargeOperands(std::move(spec));
  TW_ASSIGN_OR_RETURN(const auto described, client.Describe(request));
  return Shape(described.shape().begin(), described.shape().end());
}

// If `shape` has another size, the engine is left to say so.
TensorView Reshaped(TensorView flat, Shape shape) {
  if (ElementCount(shape) == ElementCount(flat.shape)) {
    flat.shape = std::move(shape);
  }
  return flat;
}

}  // namespace

absl::StatusOr<v1::CheckResponse> Judge(const Actual& actual,
                                        const v1::TensorSpec& expected,
                                        const CheckOptions& options) {
  TW_ASSIGN_OR_RETURN(const Client client, TestDraws::SharedClient());
  if (!actual.is_flat) return client.Check(actual.view, expected, options);
  TW_ASSIGN_OR_RETURN(Shape shape, ShapeOf(client, expected));
  return client.Check(Reshaped(actual.view, std::move(shape)), expected,
                      options);
}

absl::StatusOr<v1::CheckResponse> Judge(const Actual& actual,
                                        const ops::Expr& expected,
                                        const CheckOptions& options) {
  TW_ASSIGN_OR_RETURN(const Client client, TestDraws::SharedClient());
  return client.Check(expected.ToFormula(actual.view, actual.is_flat), options);
}

absl::StatusOr<v1::CheckResponse> Judge(const Actual& actual,
                                        const Determinants& expected,
                                        const CheckOptions& options) {
  TW_ASSIGN_OR_RETURN(const Client client, TestDraws::SharedClient());
  TensorView view = actual.view;
  if (actual.is_flat) {
    TW_ASSIGN_OR_RETURN(
        Shape batch,
        ShapeOf(client, derived::Convert(expected.matrices, v1::COMPLEX128)));
    batch.resize(std::max<size_t>(batch.size(), 2) - 2);
    view = Reshaped(std::move(view), std::move(batch));
  }
  return client.CheckDet(view, expected.matrices, options);
}

}  // namespace tensorwell::matchers_internal
