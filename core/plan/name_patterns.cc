#include "core/plan/name_patterns.h"

#include <algorithm>
#include <cstddef>

#include "absl/container/flat_hash_map.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

size_t NextCharacter(absl::string_view text, size_t at) {
  do {
    ++at;
  } while (at < text.size() && (text[at] & 0xC0) == 0x80);
  return at;
}

// Only the latest `*` ever needs to take more, so the cost is at most the
// product of the two lengths. The answer means nothing once `steps_left` is
// negative.
bool Matches(absl::string_view pattern, absl::string_view name,
             int64_t& steps_left) {
  constexpr size_t kNone = absl::string_view::npos;
  size_t p = 0;
  size_t n = 0;
  size_t after_star = kNone;
  size_t star_end = 0;
  while (--steps_left >= 0) {
    const bool in_pattern = p < pattern.size();
    if (in_pattern && pattern[p] == '*') {
      after_star = ++p;
      if (p == pattern.size()) return true;
      star_end = n;
    } else if (n == name.size()) {
      return !in_pattern;
    } else if (in_pattern && pattern[p] == '?') {
      ++p;
      n = NextCharacter(name, n);
    } else if (in_pattern && pattern[p] == name[n]) {
      ++p;
      ++n;
    } else if (after_star != kNone) {
      p = after_star;
      n = star_end = NextCharacter(name, star_end);
    } else {
      return false;
    }
  }
  return false;
}

absl::Status NoMatch(absl::string_view pattern,
                     absl::Span<const absl::string_view> names) {
  return Invalid("rule ", Quote(pattern),
                 " matches no tensor; a pattern must match a whole name",
                 names.empty() ? "" : ", such as " + Quote(names.front()),
                 ", with * for any run of characters");
}

}  // namespace

absl::StatusOr<std::vector<int>> FirstMatches(
    absl::Span<const absl::string_view> patterns,
    absl::Span<const absl::string_view> names, int64_t max_steps) {
  const int count = static_cast<int>(patterns.size());
  absl::flat_hash_map<absl::string_view, int> literals;
  std::vector<int> wildcards;
  for (int i = 0; i < count; ++i) {
    if (patterns[i].find_first_of("*?") == absl::string_view::npos) {
      literals.try_emplace(patterns[i], i);
    } else {
      wildcards.push_back(i);
    }
  }

  int64_t steps_left = max_steps;
  const absl::Status too_slow =
      OverLimit("matching ", wildcards.size(), " wildcard rules against ",
                names.size(), " names takes more than ", max_steps,
                " steps; merge the rules, or give whole names");
  std::vector<bool> used(count);
  std::vector<int> firsts;
  firsts.reserve(names.size());
  for (const absl::string_view name : names) {
    int first = count;
    if (const auto literal = literals.find(name); literal != literals.end()) {
      first = literal->second;
      used[first] = true;
    }
    for (const int i : wildcards) {
      // A pattern that cannot win is tried only until it is known to match.
      if (i > first && used[i]) {
        --steps_left;
      } else if (Matches(patterns[i], name, steps_left)) {
        used[i] = true;
        first = std::min(first, i);
      }
    }
    if (steps_left < 0) return too_slow;
    firsts.push_back(first == count ? kNoPattern : first);
  }

  for (int i = 0; i < count; ++i) {
    const auto literal = literals.find(patterns[i]);
    if (!used[literal == literals.end() ? i : literal->second]) {
      return NoMatch(patterns[i], names);
    }
  }
  return firsts;
}

absl::StatusOr<std::vector<int>> FirstRules(const v1::ModelPlan& model) {
  std::vector<absl::string_view> patterns;
  for (const v1::Rule& rule : model.rules()) patterns.push_back(rule.pattern());
  std::vector<absl::string_view> names;
  for (const auto& tensor : model.tensors()) names.push_back(tensor.name());
  return FirstMatches(patterns, names);
}

}  // namespace tensorwell
