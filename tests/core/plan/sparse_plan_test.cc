#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "tests/core/plan/plan_testing.h"

namespace tensorwell {
namespace {

constexpr char kSizes[] =
    R"("rows": 50, "width": 3, "bags": 40, "total": 5000)";

absl::StatusOr<std::unique_ptr<const Plan>> Sparse(const std::string& fields) {
  return PlanOf("sparse", fields + "," + kSizes);
}

std::vector<int64_t> Ids(const v1::PlannedTensor& tensor) {
  const CompiledSpec spec = Must(Compile(tensor.spec()));
  std::vector<int64_t> ids(spec.elements);
  spec.Read(Must(Selection::Create(spec.shape, {})), 0, spec.elements,
            reinterpret_cast<std::byte*>(ids.data()));
  return ids;
}

int64_t Hottest(const std::vector<int64_t>& ids) {
  std::vector<int> counts(50);
  for (const int64_t id : ids) ++counts.at(id);
  return std::max_element(counts.begin(), counts.end()) - counts.begin();
}

TEST(SparsePlan, ThePartsOfABatchFitEachOtherAndTheTable) {
  for (const std::string indices :
       {R"("seed": 1)", R"("zipf": {"shuffle": true})", R"("synthetic": {})"}) {
    const auto plan = Must(Sparse(indices + R"(, "batches": 2)"));
    ASSERT_EQ(plan->size(), 9);
    EXPECT_EQ(Must(Compile(plan->At(0).spec())).shape, (Shape{50, 3}));
    const std::vector<int64_t> ids = Ids(plan->At(5));
    EXPECT_EQ(ids.size(), 5000);
    EXPECT_EQ(*std::min_element(ids.begin(), ids.end()), 0);
    EXPECT_EQ(*std::max_element(ids.begin(), ids.end()), 49);
    EXPECT_NE(ids, Ids(plan->At(1)));

    std::vector<int64_t> sums = Ids(plan->At(6));
    sums.insert(sums.begin(), 0);
    std::partial_sum(sums.begin(), sums.end(), sums.begin());
    EXPECT_EQ(sums.size(), 41);
    EXPECT_EQ(sums.back(), 5000);
    EXPECT_EQ(Ids(plan->At(7)), sums);
    EXPECT_EQ(Must(Compile(plan->At(8).spec())).shape, Shape{5000});
  }
}

TEST(SparsePlan, BatchesShareTheirHotIds) {
  const auto plan = Must(Sparse(R"("batches": 3, "zipf": {"shuffle": true})"));
  EXPECT_EQ(Hottest(Ids(plan->At(1))), Hottest(Ids(plan->At(5))));
  EXPECT_EQ(Hottest(Ids(plan->At(1))), Hottest(Ids(plan->At(9))));
}

TEST(SparsePlan, AnyNumberOfBatchesCostsNothingUntilAskedFor) {
  const auto plan = Must(Sparse(R"("batches": 1000000000000)"));
  EXPECT_EQ(plan->At(plan->size() - 1).name(), "weights_999999999999");
  EXPECT_EQ(plan->At(1).SerializeAsString(),
            Must(Sparse(R"("batches": 1)"))->At(1).SerializeAsString());
}

TEST(SparsePlan, WhatCannotFitIsRefused) {
  const auto status = [](const std::string& fields) {
    return Sparse(fields).status();
  };
  EXPECT_TRUE(Refused(PlanOf("sparse", "").status(), {"rows is required"}));
  EXPECT_TRUE(Refused(status(R"("batches": -1)"), {"batches (-1)"}));
  EXPECT_TRUE(Refused(status(R"("dtype": "INT8")"), {"float"}));
  EXPECT_TRUE(Refused(status(R"("index_dtype": "FLOAT32")"), {"integer"}));
  EXPECT_TRUE(Refused(status(R"("index_dtype": "INT8")"), {"int8", "5000"}));
  EXPECT_TRUE(Refused(status(R"("zipf": {"n": 51})"), {"zipf.n", "50"}));
  EXPECT_TRUE(Refused(status(R"("zipf": {"alpha": -1})"), {"alpha"}));
  EXPECT_TRUE(Refused(status(R"("synthetic": {"max": 50})"), {"max", "49"}));
  EXPECT_TRUE(Refused(status(R"("synthetic": {"min": "NaN"})"), {"min"}));
}

TEST(SparsePlan, FewerIdsThanBagsNeedEmptyBags) {
  const std::string sizes = R"("rows": 5, "width": 1, "bags": 9, "total": 2)";
  EXPECT_TRUE(Refused(PlanOf("sparse", sizes).status(), {"allow_empty"}));
  EXPECT_TRUE(PlanOf("sparse", sizes + R"(, "allow_empty": true)").ok());
}

}  // namespace
}  // namespace tensorwell
