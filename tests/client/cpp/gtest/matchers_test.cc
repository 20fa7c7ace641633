#include "client/cpp/gtest/matchers.h"

#include <gtest/gtest-spi.h>

#include <Eigen/LU>
#include <vector>

#include "client/cpp/gtest/tensor_test.h"
#include "matcher_example.h"
#include "tests/support/expect.h"

namespace tensorwell {
namespace {

using AgreesWithTest = TensorTest;

TEST_F(AgreesWithTest, ExplainsAWrongRow) {
  Eigen::MatrixXd a(20, 50);
  RowMajorMatrix<double> b(50, 12);
  Fill(a, "normal");
  Fill(b, "normal");
  const auto is_product =
      AgreesWith(ProductOf(a, b), {.accumulate = v1::FLOAT64});
  Eigen::MatrixXd c = a * b;
  EXPECT_THAT(c, is_product);
  c.row(17) *= 1 + 1e-11;
  EXPECT_THAT(c, testing::Not(is_product));
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(c, is_product), "pattern: row 17");
}

TEST_F(AgreesWithTest, TakesTensorsAndFlatContainers) {
  const auto spec = FromJson<v1::TensorSpec>(R"({"shape":[2,2],"range":{}})");
  EXPECT_THAT(Must(client().Fill(spec)), AgreesWith(spec));
  EXPECT_THAT(Eigen::Vector4f(0, 1, 2, 3), AgreesWith(spec));
  EXPECT_THAT((std::vector<float>{2, 3, 6, 11}),
              AgreesWith(ProductOf(spec, spec)));
  EXPECT_THAT((std::vector<int8_t>{0, 1, 2}),
              AgreesWith(FromJson<v1::TensorSpec>(R"({"range":{}})")));
  const std::vector<float> close = {0, 1, 2, std::nextafter(3.0F, 4.0F)};
  EXPECT_THAT(close, testing::Not(AgreesWith(spec)));
  EXPECT_THAT(close, AgreesWith(spec, {.ulps = 1}));
}

TEST_F(AgreesWithTest, JudgesDeterminants) {
  const CheckOptions in_float32 = {.accumulate = v1::FLOAT32};
  Eigen::Matrix4f m;
  Fill(m, "normal");
  EXPECT_THAT(m.determinant(), AgreesWith(DetOf(m), in_float32));
  EXPECT_THAT(m.determinant() * 1.01F,
              testing::Not(AgreesWith(DetOf(m), in_float32)));

  // Each matrix is [[4i, 4i+1], [4i+2, 4i+3]].
  const auto batch = Draw<float>({1, 3, 2, 2}, "range");
  EXPECT_THAT(std::vector<float>(3, -2), AgreesWith(DetOf(batch), in_float32));
  EXPECT_THAT(Eigen::Vector3f(-2, 2, -2),
              testing::Not(AgreesWith(DetOf(batch), in_float32)));
}

TEST_F(AgreesWithTest, FailsTheTestOnAWeakVerdictEvenUnderNot) {
  Eigen::MatrixXf a(4, 4096), b(4096, 4);
  Fill(a, "normal");
  Fill(b, "normal");
  const Eigen::MatrixXf c = a * b;
  const v1::TensorSpec product = ProductOf(a, b);
  EXPECT_THAT(c, AgreesWith(product, {.accumulate = v1::FLOAT32}));
  EXPECT_THAT(
      c, AgreesWith(product, {.accumulate = v1::BFLOAT16, .allow_weak = true}));
  EXPECT_NONFATAL_FAILURE(
      EXPECT_THAT(
          c, testing::Not(AgreesWith(product, {.accumulate = v1::BFLOAT16}))),
      "too weak");
}

TEST_F(AgreesWithTest, FailsTheTestOnARefusalEvenUnderNot) {
  const auto spec =
      FromJson<v1::TensorSpec>(R"({"shape":[2,2],"dtype":"INT8"})");
  EXPECT_NONFATAL_FAILURE(
      EXPECT_THAT(std::vector<float>(4), testing::Not(AgreesWith(spec))),
      "the spec is int8");
}

}  // namespace
}  // namespace tensorwell
