#include "core/tensor/selection.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "tensorwell/v1/fill.pb.h"
#include "tests/support/expect.h"

namespace tensorwell {
namespace {

using Indices = std::vector<int64_t>;

absl::StatusOr<Selection> Select(const Shape& shape,
                                 const std::string& slices) {
  return Selection::Create(
      shape, FromJson<v1::FillRequest>("{\"slice\":[" + slices + "]}").slice());
}

Indices IndicesOf(const Selection& selection, int64_t offset, int64_t count) {
  Indices indices;
  selection.ForEachProgression(offset, count, [&](Progression run) {
    for (int64_t k = 0; k < run.count; ++k)
      indices.push_back(run.first + k * run.step);
  });
  return indices;
}

Indices Picked(const Shape& shape, const std::string& slices) {
  const Selection selection = Must(Select(shape, slices));
  return IndicesOf(selection, 0, selection.size());
}

TEST(Selection, ReadsLikePython) {
  EXPECT_EQ(Picked({5}, R"({"step":-2})"), (Indices{4, 2, 0}));
  EXPECT_EQ(Picked({5}, R"({"start":-99,"stop":99,"step":3})"),
            (Indices{0, 3}));
  EXPECT_EQ(Picked({5}, R"({"start":99,"stop":-99,"step":-3})"),
            (Indices{4, 1}));
  EXPECT_EQ(Picked({5}, R"({"start":-2,"stop":0,"step":-1})"),
            (Indices{3, 2, 1}));
  EXPECT_EQ(Picked({5}, R"({"start":3,"stop":3})"), Indices{});
  EXPECT_EQ(Picked({2, 3}, R"({"ellipsis":true},{"index":-1})"),
            (Indices{2, 5}));
  EXPECT_EQ(Picked({}, ""), Indices{0});
  EXPECT_EQ(Must(Select({4, 0, 3}, R"({"index":1})")).shape(), (Shape{0, 3}));
}

TEST(Selection, SurvivesTheLargestNumbers) {
  EXPECT_EQ(
      Picked(
          {3, 4},
          R"({"step":"-9223372036854775808"},{"step":"9223372036854775807"})"),
      Indices{8});
  EXPECT_EQ(Picked({INT64_MAX}, R"({"start":-2})"),
            (Indices{INT64_MAX - 2, INT64_MAX - 1}));
  EXPECT_EQ(Picked({INT64_MAX}, R"({"step":"-9223372036854775806"})"),
            (Indices{INT64_MAX - 1, 0}));
}

TEST(Selection, RefusalsNameTheCause) {
  EXPECT_TRUE(Refused(Select({3}, R"({"step":0})").status(), {"step"}));
  EXPECT_TRUE(Refused(Select({3, 3}, R"({},{"index":3})").status(),
                      {"axis 1", "index 3"}));
  EXPECT_TRUE(Refused(Select({3}, "{},{}").status(), {"2 entries"}));
  EXPECT_TRUE(
      Refused(Select({3}, R"({"index":0,"step":1})").status(), {"just one"}));
  EXPECT_TRUE(
      Refused(Select({3}, R"({"ellipsis":true},{"ellipsis":true})").status(),
              {"ellipsis"}));
  EXPECT_TRUE(Refused(Select({2, -3}, "").status(), {"negative"}));
  EXPECT_TRUE(
      Refused(Select({1LL << 32, 0, 1LL << 32}, "").status(), {"overflows"}));
  EXPECT_TRUE(Refused(Select(Shape(65, 1), "").status(), {"65 axes"}));
}

TEST(Selection, AnyRunEqualsNestedLoops) {
  std::mt19937_64 random(2);
  const auto below = [&](int64_t n) {
    return static_cast<int64_t>(random() % n);
  };
  for (int trial = 0; trial < 3000; ++trial) {
    Shape shape(1 + below(4)), operand;
    AxisSlices slices;
    Indices indices = {0}, operand_indices = {0};
    for (int64_t& extent : shape) {
      extent = 1 + below(5);
      operand.push_back(below(3) == 0 ? 1 : extent);
      const int64_t step = (below(3) == 0 ? -1 : 1) * (below(3) == 0 ? 2 : 1);
      const int64_t start = below(2) == 0 ? below(extent)
                            : step > 0    ? 0
                                          : extent - 1;
      v1::AxisSlice& slice = *slices.Add();
      slice.set_start(start);
      slice.set_step(step);
      const auto extend = [&](Indices& outer, int64_t size) {
        Indices longer;
        for (const int64_t index : outer) {
          for (int64_t at = start; at >= 0 && at < extent; at += step) {
            longer.push_back(index * size + at % size);
          }
        }
        outer = longer;
      };
      extend(indices, extent);
      extend(operand_indices, operand.back());
    }
    const Selection selection = Must(Selection::Create(shape, slices));
    ASSERT_EQ(selection.size(), static_cast<int64_t>(indices.size()));
    const int64_t offset = below(selection.size());
    const int64_t end = offset + 1 + below(selection.size() - offset);
    ASSERT_EQ(IndicesOf(selection, offset, end - offset),
              Indices(indices.begin() + offset, indices.begin() + end));
    const IndexBounds reach = selection.Reach(
        offset, end - offset, Must(BroadcastStrides(operand, shape)));
    const auto [min, max] = std::minmax_element(
        operand_indices.begin() + offset, operand_indices.begin() + end);
    ASSERT_EQ(reach.min, *min);
    ASSERT_EQ(reach.max, *max);
  }
}

}  // namespace
}  // namespace tensorwell
