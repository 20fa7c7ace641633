#include <gtest/gtest.h>

#include "tests/core/fill/matrix/matrix_testing.h"

namespace tensorwell {
namespace {

TEST(MatrixTest, RefusesParametersOfAnotherKind) {
  EXPECT_TRUE(Refused(
      CompileStatus(MatrixSpec("ORTHOGONAL", {3, 3}, R"(,"condition":2)")),
      {"condition", "SPD or CONDITIONED"}));
  EXPECT_TRUE(Refused(CompileStatus(MatrixSpec("SPD", {3, 3}, R"(,"det":0)")),
                      {"det", "INTEGER"}));
  EXPECT_TRUE(
      Refused(CompileStatus(MatrixSpec("INTEGER", {3, 3}, R"(,"rank":2)")),
              {"rank", "LOW_RANK"}));
  EXPECT_TRUE(Refused(CompileStatus(R"({"shape":[3,3],"matrix":{}})"),
                      {"kind is required", "IDENTITY"}));
}

TEST(MatrixTest, RefusesShapesAndDTypesThatMakeNoSense) {
  EXPECT_TRUE(
      Refused(CompileStatus(MatrixSpec("IDENTITY", {3})), {"two axes"}));
  for (const char* kind : {"LOWER", "UPPER", "SPD", "INTEGER"}) {
    EXPECT_TRUE(
        Refused(CompileStatus(MatrixSpec(kind, {3, 4})), {"square", "3 x 4"}));
  }
  for (const char* kind : {"ORTHOGONAL", "SPD", "CONDITIONED", "LOW_RANK"}) {
    EXPECT_TRUE(Refused(CompileStatus(MatrixSpec(kind, {3, 3}, "", "INT32")),
                        {"float dtype"}));
  }
  EXPECT_TRUE(Refused(CompileStatus(MatrixSpec("IDENTITY", {3, 3}, "", "BOOL")),
                      {"bool"}));
}

TEST(MatrixTest, RefusesAnOrderPastTheLimit) {
  EXPECT_TRUE(CompileStatus(MatrixSpec("INTEGER", {2048, 2048})).ok());
  for (const Shape& shape : {Shape{2049, 2}, {2, 2049}}) {
    EXPECT_TRUE(Refused(CompileStatus(MatrixSpec("ORTHOGONAL", shape)),
                        {"2048", "--max-generated-order"},
                        absl::StatusCode::kResourceExhausted));
  }
}

TEST(MatrixTest, EmptyTensorsAreValid) {
  for (const char* kind :
       {"IDENTITY", "LOWER", "ORTHOGONAL", "SPD", "CONDITIONED", "INTEGER"}) {
    EXPECT_TRUE(FillBytes(MatrixSpec(kind, {0, 3, 3})).empty());
    EXPECT_TRUE(FillBytes(MatrixSpec(kind, {3, 0, 0})).empty());
  }
}

TEST(MatrixTest, StatesTheDeterminantOnlyWhereItIsExact) {
  const auto stated = [](const std::string& spec) {
    return CompileJson(spec).determinant;
  };
  EXPECT_EQ(stated(MatrixSpec("IDENTITY", {3, 3})), "1");
  EXPECT_EQ(stated(MatrixSpec("LOWER", {3, 3}, "", "INT8")), "1");
  EXPECT_EQ(stated(MatrixSpec("LOW_RANK", {3, 3}, R"(,"rank":0)")), "0");
  EXPECT_EQ(stated(MatrixSpec("LOW_RANK", {3, 3}, R"(,"rank":2)")), "");
  EXPECT_EQ(stated(MatrixSpec("IDENTITY", {3, 4})), "");
  for (const char* kind : {"LOWER", "ORTHOGONAL", "SPD", "CONDITIONED"}) {
    EXPECT_EQ(stated(MatrixSpec(kind, {3, 3})), "");
  }
  EXPECT_EQ(
      stated(
          R"({"shape":[3,3],"matrix":{"kind":"INTEGER"},"specials":{"rate":0.1}})"),
      "");
}

TEST(MatrixTest, AMatrixDoesNotDependOnTheSizeOfItsBatch) {
  const int64_t count = INT64_MAX / 25;
  for (const char* kind : {"LOWER", "CONDITIONED", "INTEGER"}) {
    const std::string longest = MatrixSpec(kind, {count, 5, 5});
    EXPECT_EQ(FillBytes(longest, 0, 50),
              FillBytes(MatrixSpec(kind, {2, 5, 5})));
    EXPECT_NE(FillBytes(longest, 0, 25), FillBytes(longest, 25 * (count - 1)));
  }
}

}  // namespace
}  // namespace tensorwell
