#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/core/fill/fill_testing.h"

namespace tensorwell {
namespace {

// Long runs are made in batches of rows, by other code than short ones.
TEST(Record, AnyRunHoldsTheRowsOfItsFields) {
  std::mt19937 random(1);
  for (const auto& [rows, width] :
       {std::pair(3000, 17), {5, 20000}, {3, 40000}}) {
    std::vector<std::string> fields;
    std::vector<std::vector<std::byte>> contents;
    for (const auto& [dtype, count] : {std::pair("FLOAT16", 1),
                                       {"INT32", 0},
                                       {"UINT8", width},
                                       {"FLOAT64", 2}}) {
      const std::string field = absl::StrCat(
          R"({"dtype":")", dtype, R"(","shape":[)", rows, ",", count, "]}");
      fields.push_back(absl::StrCat(R"({"spec":)", field, "}"));
      contents.push_back(FillBytes(field));
    }
    std::vector<std::byte> expected;
    for (int row = 0; row < rows; ++row) {
      for (const std::vector<std::byte>& field : contents) {
        const int64_t bytes = std::ssize(field) / rows;
        expected.insert(expected.end(), field.begin() + row * bytes,
                        field.begin() + (row + 1) * bytes);
      }
    }

    const std::string record = absl::StrCat(R"({"record":{"fields":[)",
                                            absl::StrJoin(fields, ","), "]}}");
    EXPECT_TRUE(FillBytes(record) == expected) << width;
    for (int trial = 0; trial < 20; ++trial) {
      const auto first = static_cast<int64_t>(random() % (expected.size() / 2));
      const auto count =
          static_cast<int64_t>(random() % (expected.size() - first));
      EXPECT_TRUE(FillBytes(record, first, count) ==
                  std::vector(expected.begin() + first,
                              expected.begin() + first + count))
          << width << ": " << count << " from " << first;
    }
  }
}

}  // namespace
}  // namespace tensorwell
