#include "core/plan/name_patterns.h"

#include <fnmatch.h>
#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/support/expect.h"

namespace tensorwell {
namespace {

bool Matches(absl::string_view pattern, absl::string_view name) {
  return FirstMatches({pattern}, {name}).ok();
}

TEST(NamePatterns, AgreeWithFnmatch) {
  std::mt19937 random(1);
  const auto text = [&](absl::string_view alphabet) {
    std::string result(random() % 7, ' ');
    for (char& c : result) c = alphabet[random() % alphabet.size()];
    return result;
  };
  for (int i = 0; i < 30000; ++i) {
    const std::string pattern = text("ab/*?");
    const std::string name = text("aab/*");
    ASSERT_EQ(Matches(pattern, name),
              fnmatch(pattern.c_str(), name.c_str(), 0) == 0)
        << pattern << " on " << name;
  }
}

TEST(NamePatterns, AQuestionMarkIsOneCharacterNotOneByte) {
  EXPECT_TRUE(Matches("?.w", "é.w"));
  EXPECT_FALSE(Matches("??.w", "é.w"));
  EXPECT_FALSE(Matches("*??", "權"));
}

TEST(NamePatterns, BracketsAndBackslashesAreOrdinary) {
  EXPECT_TRUE(Matches("h[0]\\*", "h[0]\\w"));
  EXPECT_FALSE(Matches("h[0]*", "h0"));
}

TEST(NamePatterns, TheFirstMatchWinsAndAShadowedPatternIsNoError) {
  EXPECT_EQ(Must(FirstMatches({"a.w", "*.w", "b.w", "b.*", "a.w"},
                              {"a.w", "b.w", "c"})),
            (std::vector<int>{0, 1, kNoPattern}));
}

TEST(NamePatterns, OneThatMatchesNothingIsRefusedWithAnExample) {
  EXPECT_TRUE(Refused(FirstMatches({"*", "bias"}, {"a.bias"}).status(),
                      {"\"bias\" matches no tensor", "\"a.bias\""}));
  EXPECT_TRUE(Refused(FirstMatches({"*"}, {}).status(), {"no tensor"}));
}

TEST(NamePatterns, ManyStarsCostLinearSteps) {
  std::string pattern;
  for (int i = 0; i < 100; ++i) pattern += "*a";
  const std::string name(10000, 'a');
  EXPECT_TRUE(Refused(FirstMatches({pattern + "*b"}, {name}, 30000).status(),
                      {"matches no tensor"}));
}

TEST(NamePatterns, WholeNamesCostNoSteps) {
  std::vector<std::string> owned(5000);
  for (size_t i = 0; i < owned.size(); ++i) owned[i] = absl::StrCat("w", i);
  const std::vector<absl::string_view> names(owned.begin(), owned.end());
  EXPECT_EQ(Must(FirstMatches(names, names, 0)).back(), 4999);
}

TEST(NamePatterns, WorkPastTheLimitIsRefused) {
  const std::string pattern = "*" + std::string(1000, 'a') + "b";
  EXPECT_TRUE(
      Refused(FirstMatches({pattern}, {std::string(9000, 'a')}, 99999).status(),
              {"99999 steps"}, absl::StatusCode::kResourceExhausted));
}

}  // namespace
}  // namespace tensorwell
