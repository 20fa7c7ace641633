#include "client/cpp/ops.h"

#include <gtest/gtest-spi.h>

#include <cmath>
#include <numbers>
#include <vector>

#include "client/cpp/gtest/matchers.h"
#include "client/cpp/gtest/tensor_test.h"
#include "fused_kernel_example.h"
#include "tests/support/expect.h"

namespace tensorwell::ops {
namespace {

using OpsTest = TensorTest;
using testing::Not;
using Floats = std::vector<float>;
using Indices = std::vector<int64_t>;
using Bools = std::vector<bool>;

TEST_F(OpsTest, FunctionsAreThoseOfTheirNames) {
  const float x = 0.625;
  const Floats in = {x};
  const float logistic = 1 / (1 + std::exp(-x));
  const std::pair<Expr, double> rows[] = {
      {-Expr(in), -x},
      {Abs(-Expr(in)), x},
      {Sign(in), 1},
      {Floor(-Expr(in)), -1},
      {Ceil(Expr(in) - 0.5), 1},
      {Trunc(Expr(in) - 2.5), -1},
      {Round(in), 1},
      {Sqrt(in), std::sqrt(x)},
      {Rsqrt(in), 1 / std::sqrt(x)},
      {Exp(in), std::exp(x)},
      {Expm1(in), std::expm1(x)},
      {Log(in), std::log(x)},
      {Log1p(in), std::log1p(x)},
      {Sin(in), std::sin(x)},
      {Cos(in), std::cos(x)},
      {Tan(in), std::tan(x)},
      {Asin(in), std::asin(x)},
      {Acos(in), std::acos(x)},
      {Atan(in), std::atan(x)},
      {Sinh(in), std::sinh(x)},
      {Cosh(in), std::cosh(x)},
      {Tanh(in), std::tanh(x)},
      {Asinh(in), std::asinh(x)},
      {Acosh(1 + Expr(in)), std::acosh(1 + x)},
      {Atanh(in), std::atanh(x)},
      {Erf(in), std::erf(x)},
      {Erfc(in), std::erfc(x)},
      {Sigmoid(in), logistic},
      {Relu(Expr(in) - 1) + 2, 2},
      {Gelu(in), x * std::erfc(-x / std::numbers::sqrt2) / 2},
      {GeluTanh(in),
       x / 2 * (1 + std::tanh(0.7978845608 * (x + 0.044715 * x * x * x)))},
      {Silu(in), x * logistic},
      {Softplus(in), std::log1p(std::exp(x))},
      {3 * Expr(in) / 7, 3 * x / 7},
      {Pow(in, 3), x * x * x},
      {Atan2(in, -2), std::atan2(x, -2)},
      {Maximum(in, 2), 2},
      {Minimum(in, 2), x},
      {Copysign(in, -2), -x},
      {FloorDivide(in, -0.5), -2},
      {Mod(in, -0.5), -0.375},
      {Fmod(in, -0.5), 0.125}};
  for (const auto& [formula, value] : rows) {
    EXPECT_THAT(Floats{static_cast<float>(value)}, AgreesWith(formula));
    EXPECT_THAT(Floats{static_cast<float>(value * 1.0001)},
                Not(AgreesWith(formula)));
  }
}

TEST_F(OpsTest, ComparesAndChooses) {
  const Expr k = Indices{1, 2, 3};
  EXPECT_THAT((Bools{true, false, true}), AgreesWith(k < 2 || k > 2));
  EXPECT_THAT((Bools{false, true, false}), AgreesWith(k <= 2 && k >= 2));
  EXPECT_THAT((Bools{true, false, true}), AgreesWith(!Equal(k, 2)));
  EXPECT_THAT((Bools{true, false, true}), AgreesWith(NotEqual(k, 2)));
  EXPECT_THAT((Indices{4, 7, 6}), AgreesWith(((k & 6) | 1) ^ (4 + (k & 1))));
  const Floats odd = {NAN, INFINITY, 0};
  EXPECT_THAT((Indices{1, 2, 3}),
              AgreesWith(Where(IsNan(odd), 1, Where(IsInf(odd), 2, 3))));
  EXPECT_THAT((Indices{1, 0, 3}),
              AgreesWith(Where(Bools{true, false, true}, k, 0)));
}

TEST_F(OpsTest, WorksAlongAxes) {
  Eigen::Matrix<float, 2, 3> m;  // Column-major.
  m << 3, 1, 2, 4, 6, 8;
  const float log_sum = std::log(std::exp(3.F) + std::exp(4.F));
  const Expr column = Slice(m, 1, 0, 1);
  const Expr image = Reshape(m, {1, 1, 2, -1});
  const std::pair<Expr, Floats> rows[] = {
      {Sum(m), {24}},
      {Sum(m, 0), {7, 7, 10}},
      {Prod(m, {0, 1}), {1152}},
      {m - Mean(m, -1, true), {1, -1, 0, -2, 0, 2}},
      {Max(m, 1), {3, 8}},
      {Min(m, 1), {1, 4}},
      {Var(m, 1, false, 1), {1, 4}},
      {LogSumExp(column), {log_sum}},
      {LogSoftmax(column, 0), {3 - log_sum, 4 - log_sum}},
      {Cast(ArgMax(m, 1), v1::FLOAT32), {0, 2}},
      {Cast(ArgMin(m, 1), v1::FLOAT32), {1, 0}},
      {CumSum(m, 1), {3, 4, 6, 4, 10, 18}},
      {CumProd(m, 0), {3, 1, 2, 12, 6, 16}},
      {LayerNorm(column, 0, 0.75), {-0.5, 0.5}},
      {RmsNorm(column, 0, 3.5), {0.75, 1}},
      {Sort(m, 1, {.count = 2, .descending = true}), {3, 2, 8, 6}},
      {TakeAlongAxis(m, ArgSort(m, 1), 1), {1, 2, 3, 4, 6, 8}},
      {Take(m, Indices{2, 0}, 1), {2, 3, 8, 4}},
      {Transpose(m), {3, 4, 1, 6, 2, 8}},
      {Slice(m, -1, -1, 0, -1), {2, 1, 8, 6}},
      {Concatenate({column, BroadcastTo(9, {2, 1})}, 1), {3, 9, 4, 9}},
      {Conv(image, Reshape(Floats{1, -1}, {1, 1, 1, 2}), {.dilations = {1, 2}}),
       {1, -4}},
      {MaxPool(image, {2, 2}), {6, 8}},
      {AveragePool(image, {2, 2}, {.strides = {2, 2}, .pads = {0, 0, 0, 1}}),
       {3.5, 5}}};
  for (const auto& [formula, values] : rows) {
    EXPECT_THAT(values, AgreesWith(formula));
  }
}

TEST_F(OpsTest, TakesEveryKindOfTensor) {
  const auto x = Draw<float>({40, 300}, "normal");
  const auto spec = FromJson<v1::TensorSpec>(R"({"shape":[300,7]})");
  Tensor w = Must(client().Fill(spec));
  Eigen::VectorXf b(7);
  Fill(b, "normal");
  const Eigen::Map<const RowMajorMatrix<float>> rows(x.data(), 40, 300);
  RowMajorMatrix<float> y =
      (rows * Must(AsMatrix<float>(w))).rowwise() + b.transpose();
  EXPECT_THAT(y, AgreesWith(MatMul(x, spec) + b));
  EXPECT_THAT(y, AgreesWith(b.transpose() + MatMul(rows, w)));
  EXPECT_THAT(y.topRows(3), AgreesWith(MatMul(rows.topRows(3), w.view()) + b));
  EXPECT_THAT(rows * Must(AsMatrix<float>(w)),
              AgreesWith(ProductOf(x, w), {.accumulate = v1::FLOAT32}));

  y.row(17) *= 1.001F;
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(Floats(y.data(), y.data() + y.size()),
                                      AgreesWith(MatMul(x, w) + b)),
                          "pattern: row 17");
  EXPECT_NONFATAL_FAILURE(
      EXPECT_THAT(y.transpose(), Not(AgreesWith(MatMul(x, w) + b))),
      "[7, 40], but should have [40, 7]");
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(Floats(3), Not(AgreesWith(MatMul(x, w)))),
                          "[3], but should have [40, 7]");
}

TEST_F(OpsTest, DrawKeepsItsShapeAndDTypeAndStaysAVector) {
  const auto bytes =
      Draw<std::byte>({2, 2}, R"({"dtype": "FLOAT8_E5M2", "range": {}})");
  const auto mask = Draw<bool>({2, 1}, R"({"bernoulli": {"p": 1}})");
  EXPECT_THAT((Floats{1, 5}),
              AgreesWith(Sum(Cast(bytes, v1::FLOAT32) * mask, 1)));
  EXPECT_EQ(mask.shape(), (Shape{2, 1}));

  auto x = Draw<float>({2, 2}, "range");
  x.push_back(4);
  EXPECT_EQ(x.shape(), Shape{5});
  x = Floats{3, 2, 1, 0};
  x = {1, 2, 3, 4};
  EXPECT_EQ(x, (Floats{1, 2, 3, 4}));
  EXPECT_DOUBLE_EQ(Must(client().Det(x.view())).det(0), -2);
}

TEST_F(OpsTest, AValueUsedTwiceIsOneNodeAndALongChainNeedsNoStack) {
  Expr x = Floats{1};
  for (int k = 0; k < 200'000; ++k) x = x + x;
  const v1::Formula formula = x.ToFormula(TensorView::Of<float>({1}, {1}));
  EXPECT_EQ(formula.nodes_size(), 200'000);
  EXPECT_EQ(formula.inputs_size(), 2);
}

}  // namespace
}  // namespace tensorwell::ops
