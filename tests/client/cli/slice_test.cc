#include "client/cli/fill/slice.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "client/cpp/parse.h"
#include "tests/support/expect.h"

namespace tensorwell::cli {
namespace {

void AppendIndices(const Selection& selection, int64_t offset, int64_t count,
                   std::vector<int64_t>& indices) {
  selection.ForEachProgression(offset, count, [&](Progression run) {
    for (int64_t i = 0; i < run.count; ++i)
      indices.push_back(run.first + i * run.step);
  });
}

TEST(SliceOfBox, PicksTheElementsOfTheBox) {
  const Shape shape = {5, 7, 1, 9};
  std::mt19937 random(1);
  for (const char* index :
       {"", "::-1, 2", "1:, ..., ::-4", "::2, ::-3, 0, 8::-1", "4, 6, 0, 8"}) {
    const Selection selection =
        Must(Selection::Create(shape, Must(ParseSlice(index))));
    for (int round = 0; round < 50; ++round) {
      Box box;
      for (const int64_t extent : selection.shape()) {
        box.start.push_back(static_cast<int64_t>(random()) % extent);
        box.extent.push_back(1 + static_cast<int64_t>(random()) %
                                     (extent - box.start.back()));
      }
      std::vector<int64_t> want;
      Must(
          ForEachRun(selection.shape(), box, [&](int64_t first, int64_t count) {
            AppendIndices(selection, first, count, want);
            return absl::OkStatus();
          }));
      const Selection part =
          Must(Selection::Create(shape, SliceOfBox(shape, selection, box)));
      std::vector<int64_t> got;
      AppendIndices(part, 0, part.size(), got);
      EXPECT_EQ(got, want) << index;
    }
  }
}

}  // namespace
}  // namespace tensorwell::cli
