#include "client/cpp/gtest/tensor_test.h"

#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>

#include <array>
#include <cstdlib>
#include <span>

#include "fixture_example.h"
#include "readme_example.h"
#include "tests/support/expect.h"

namespace tensorwell {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Fixture = TensorTest;

TEST_F(Fixture, FillsSpansVectorsAndArrays) {
  std::vector<int16_t> vector(3);
  std::array<double, 2> array = {};
  float plain[4] = {};
  Fill(vector, "range");
  Fill(array, R"({"constant": {"value": 0.5}})");
  Fill(std::span(plain).subspan(1, 2), R"({"range": {"low": 5}})");
  EXPECT_THAT(vector, ElementsAre(0, 1, 2));
  EXPECT_THAT(array, ElementsAre(0.5, 0.5));
  EXPECT_THAT(plain, ElementsAre(0, 5, 6, 0));
  EXPECT_THAT(Draw<bool>({2}, R"({"bernoulli": {"p": 1}})"),
              ElementsAre(true, true));
}

TEST_F(Fixture, ValuesFollowTheRowMajorIndexInAnyLayout) {
  Eigen::MatrixXf by_columns = Eigen::MatrixXf::Zero(3, 3);
  Fill(by_columns.bottomRightCorner(2, 2), R"({"range": {"low": 1}})");
  EXPECT_EQ(by_columns, (Eigen::MatrixXf{{0, 0, 0}, {0, 1, 2}, {0, 3, 4}}));
  Eigen::Array<Eigen::half, 3, 1> halves;
  Fill(halves, "range");
  EXPECT_EQ(static_cast<float>(halves[2]), 2);
}

TEST_F(Fixture, ADerivedSpecHasTheShapeOfItsOperands) {
  constexpr char kTransposed[] = R"({"rearrange": {"axes": [1, 0], "of":
      {"spec": {"shape": [2, 3], "dtype": "INT32", "range": {}}}}})";
  std::vector<int32_t> flat(6);
  Fill(flat, kTransposed);
  EXPECT_THAT(flat, ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_EQ(Draw<int32_t>({3, 2}, kTransposed), flat);
}

TEST_F(Fixture, BytesTakeTheNarrowDTypes) {
  EXPECT_THAT(Draw<std::byte>({2}, R"({"dtype": "FLOAT8_E8M0FNU",
                                       "constant": {"value": 2}})"),
              ElementsAre(std::byte{128}, std::byte{128}));
  EXPECT_THAT(Draw<std::byte>({2}, "range"),
              ElementsAre(std::byte{0}, std::byte{1}));
}

TEST_F(Fixture, SeedsAreAsDocumented) {
  // printf '0\0Fixture.SeedsAreAsDocumented\0%d' 0 | sha256sum, and so with 1.
  const auto first = Draw<float>({4}, "normal");
  EXPECT_EQ(
      Draw<float>({4}, R"({"normal": {}, "seed": "10393877861858958021"})"),
      first);
  EXPECT_EQ(NextSeed(), 16767549073149175363U);
  EXPECT_EQ(Draw<float>({4}, R"({"seed": 0})"),
            Draw<float>({4}, v1::TensorSpec()));
  EXPECT_NE(Draw<float>({4}, "default"), Draw<float>({4}, "default"));

  const uint64_t usual = Must(TestDraws("any").NextSeed());
  setenv("TENSORWELL_TEST_SEED", "1", 1);
  EXPECT_NE(Must(TestDraws("any").NextSeed()), usual);
  unsetenv("TENSORWELL_TEST_SEED");
}

TEST_F(Fixture, FurtherObjectsInATestHaveSeedsOfTheirOwn) {
  const std::string id = "Fixture.FurtherObjectsInATestHaveSeedsOfTheirOwn";
  EXPECT_EQ(TestTensors().NextSeed(), Must(TestDraws(id + "#2").NextSeed()));
  EXPECT_EQ(TestTensors().NextSeed(), Must(TestDraws(id + "#3").NextSeed()));
  EXPECT_EQ(NextSeed(), Must(TestDraws(id).NextSeed()));
}

TEST_F(Fixture, OperandsInJsonHaveSeedsOfTheirOwn) {
  constexpr char kRecord[] = R"({"record": {"fields": [
      {"spec": {"shape": [1], "dtype": "INT64"}},
      {"spec": {"shape": [1], "dtype": "INT64"}},
      {"spec": {"shape": [1], "dtype": "INT64", "seed": 0}}]}})";
  std::array<std::array<int64_t, 3>, 2> rows = {};
  for (auto& row : rows) Fill(std::as_writable_bytes(std::span(row)), kRecord);
  EXPECT_NE(rows[0][0], rows[0][1]);
  EXPECT_NE(rows[0][0], rows[1][0]);
  EXPECT_EQ(rows[0][2], Draw<int64_t>({1}, v1::TensorSpec())[0]);
  EXPECT_EQ(rows[0][2], rows[1][2]);
}

TEST(TestTensors, ARefusedFillFailsTheTest) {
  EXPECT_FATAL_FAILURE(TestTensors().Draw<float>({2}, "nromal"), "nromal");
  EXPECT_FATAL_FAILURE(TestTensors().Draw<float>({2}, R"({"dtype": "INT32"})"),
                       "int32");
  EXPECT_FATAL_FAILURE(
      TestTensors().Draw<float>({2, 3}, R"({"shape": [3, 2]})"), "[2, 3]");
}

TEST(TestTensors, AFailedTestPrintsItsCommands) {
  const auto fail = [] {
    std::cout.rdbuf(std::cerr.rdbuf());
    {
      TestTensors tensors;
      tensors.Draw<Eigen::bfloat16>({2}, R"({"name": "it's"})");
      ADD_FAILURE();
    }
    std::_Exit(0);
  };
  EXPECT_EXIT(
      fail(), testing::ExitedWithCode(0),
      testing::AllOf(HasSubstr("tensor_test_test.cc:"),
                     HasSubstr(R"(tensorwell fill --spec '{"shape":["2"],)"
                               R"("dtype":"BFLOAT16","name":"it'\''s"}' )"
                               "-o tensor1.safetensors\n")));
}

TEST(TestDraws, ACommandNamesAFileThatHoldsTheDType) {
  TestDraws draws("any");
  v1::TensorSpec spec;
  spec.set_dtype(v1::INT4);
  Must(draws.Fill(spec, {0}, kDTypeOf<std::byte>, {}, "here"));
  EXPECT_THAT(draws.Report(), HasSubstr("-o tensor1.pb\n"));
}

TEST(TestDraws, AReportIsBounded) {
  TestDraws draws("any");
  for (int line = 1; line <= 500; ++line) {
    Must(draws.Fill({}, {0}, v1::INT8, {}, std::to_string(line)));
  }
  const std::string report = draws.Report();
  EXPECT_THAT(report, HasSubstr("tensor10.npy\n# ... and 480 more\n# 491\n"));
  EXPECT_EQ(std::ranges::count(report, '\n'), 41);
}

}  // namespace
}  // namespace tensorwell
