#include "core/random/exact.h"

#include <gtest/gtest.h>

#include "tests/support/scripted_words.h"

namespace tensorwell {
namespace {

TEST(ScaleExactly, DecidesAtAnyPlaneForAnyWidthOfN) {
  constexpr uint32_t kFifth = 0x33333333;
  for (int shift = 0; shift <= 92; ++shift) {
    const absl::uint128 fifth = absl::uint128{1} << shift;
    for (size_t plane = 4; plane < kMaxPlanes; plane += 7) {
      std::vector<uint32_t> above(plane, kFifth), below(plane, kFifth);
      above.push_back(kFifth + 1);
      below.push_back(kFifth - 1);
      const ScriptedWords words(Fractions({above, below, {0}, {UINT32_MAX}}));
      EXPECT_EQ(ScaleExactly(5 * fifth, {words, 0, 0}), fifth);
      EXPECT_EQ(ScaleExactly(5 * fifth, {words, 0, 1}), fifth - 1);
      EXPECT_EQ(ScaleExactly(5 * fifth, {words, 0, 2}), 0);
      EXPECT_EQ(ScaleExactly(5 * fifth, {words, 0, 3}), 5 * fifth - 1);
    }
  }
}

}  // namespace
}  // namespace tensorwell
