#include <gtest/gtest.h>

#include <string>

#include "tests/core/plan/plan_testing.h"

namespace tensorwell {
namespace {

TEST(IntegersPlan, TheStepGrowsWhereTheDtypeLacksIntegers) {
  // float16 has 11 significant bits, so it holds every integer up to 2048.
  const auto planned = [](const std::string& bounds) {
    return Must(PlanOf("integers",
                       R"("dtype": "FLOAT16", "uniform": {)" + bounds + "}"))
        ->At(0);
  };
  const v1::PlannedTensor exact = planned(R"("high": 2049)");
  EXPECT_EQ(exact.spec().uniform().step(), 1);
  EXPECT_EQ(exact.warning(), "");
  const v1::PlannedTensor coarse = planned(R"("low": -4097, "high": 1)");
  EXPECT_EQ(coarse.spec().uniform().step(), 4);
  EXPECT_NE(coarse.warning(), "");
  EXPECT_TRUE(
      Refused(PlanOf("integers", R"("normal": {})").status(), {"uniform"}));
}

TEST(PagedPlan, AnErrorNamesThePart) {
  const std::string lengths =
      R"("lengths": {"tensor": {"shape": [2], "ints": [5, 9]}})";
  EXPECT_EQ(Must(PlanOf("paged", lengths + R"(, "page": 4)"))->size(), 8);
  EXPECT_TRUE(Refused(PlanOf("paged", lengths).status(), {"page"}));
  EXPECT_TRUE(
      Refused(PlanOf("paged", lengths + R"(, "page": 4, "pages": 4)").status(),
              {"block_table"}));
}

TEST(ValuesPlan, NeedsAllTheElements) {
  EXPECT_EQ(Must(PlanOf("values", R"("shape": [3], "floats": [0, -9, 0])"))
                ->At(0)
                .pattern(),
            v1::Values::MASK);
  EXPECT_TRUE(Refused(
      PlanOf("values", R"("shape": [4], "floats": [0, -9, 0])").status(),
      {"4 elements"}));
}

}  // namespace
}  // namespace tensorwell
