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

// Counts steps against a limit, and every so often asks whether to go on.
class StepCounter {
 public:
  StepCounter(int64_t limit, const std::function<bool()>& cancelled)
      : left_(limit), cancelled_(cancelled) {}

  // False once the work is to end.
  bool Step() {
    constexpr int64_t kStepsPerPoll = 1 << 16;
    if (--left_ % kStepsPerPoll == 0 && is_cancelled()) left_ = -1;
    return !ended();
  }

  bool ended() const { return left_ < 0; }
  bool is_cancelled() const { return cancelled_ && cancelled_(); }

 private:
  int64_t left_;
  const std::function<bool()>& cancelled_;
};

// Only the latest `*` ever needs to take more, so the cost is at most the
// product of the two lengths. The answer means nothing once `steps` has ended.
bool Matches(absl::string_view pattern, absl::string_view name,
             StepCounter& steps) {
  constexpr size_t kNone = absl::string_view::npos;
  size_t p = 0;
  size_t n = 0;
  size_t after_star = kNone;
  size_t star_end = 0;
  while (steps.Step()) {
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
    absl::Span<const absl::string_view> names, int64_t max_steps,
    const std::function<bool()>& cancelled, const std::vector<bool>& optional) {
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

  StepCounter steps(max_steps, cancelled);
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
        steps.Step();
      } else if (Matches(patterns[i], name, steps)) {
        used[i] = true;
        first = std::min(first, i);
      }
    }
    if (steps.ended())
      return steps.is_cancelled() ? absl::CancelledError() : too_slow;
    firsts.push_back(first == count ? kNoPattern : first);
  }

  for (int i = 0; i < count; ++i) {
    if (i < std::ssize(optional) && optional[i]) continue;
    const auto literal = literals.find(patterns[i]);
    if (!used[literal == literals.end() ? i : literal->second]) {
      return NoMatch(patterns[i], names);
    }
  }
  return firsts;
}

absl::StatusOr<std::vector<RuleMatch>> FirstRules(
    const v1::ModelPlan& model, const std::function<bool()>& cancelled) {
  std::vector<absl::string_view> patterns;
  std::vector<bool> optional;
  for (const v1::Rule& rule : model.rules()) {
    patterns.push_back(rule.pattern());
    optional.push_back(rule.optional());
  }
  std::vector<absl::string_view> names;
  for (const v1::ModelTensor& tensor : model.tensors()) {
    names.push_back(tensor.name());
    names.insert(names.end(), tensor.tied_names().begin(),
                 tensor.tied_names().end());
  }
  TW_ASSIGN_OR_RETURN(
      const std::vector<int> firsts,
      FirstMatches(patterns, names, kMaxMatchSteps, cancelled, optional));

  std::vector<RuleMatch> matches;
  auto first = firsts.begin();
  for (const v1::ModelTensor& tensor : model.tensors()) {
    RuleMatch& match = matches.emplace_back();
    for (int name = 0; name <= tensor.tied_names_size(); ++name, ++first) {
      if (*first != kNoPattern &&
          (match.rule == kNoPattern || *first < match.rule)) {
        match = {*first, name};
      }
    }
  }
  return matches;
}

}  // namespace tensorwell
