#include "core/plan/keeping.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/plan/name_patterns.h"
#include "core/tensor/dtype.h"

namespace tensorwell {
namespace {

// With `any_numbers`, a * stands for each number in the name.
std::string PatternFor(absl::string_view name, bool any_numbers) {
  std::string pattern;
  for (const char c : name) {
    const bool continues_character = (c & 0xC0) == 0x80;
    if (any_numbers && absl::ascii_isdigit(c)) {
      if (!pattern.ends_with('*')) pattern += '*';
    } else if (absl::ascii_isalnum(c) || absl::StrContains("_./:#", c) ||
               (c == '-' && !pattern.empty())) {
      pattern += c;
    } else if (!continues_character) {
      pattern += '?';
    }
  }
  return pattern;
}

// `members` are indices of tensors, in order.
bool MatchesOnly(const v1::ModelPlan& model, absl::string_view pattern,
                 const std::vector<int>& members) {
  std::vector<absl::string_view> others;
  for (int i = 0; i < model.tensors_size(); ++i) {
    if (std::ranges::binary_search(members, i)) continue;
    for (int k = 0; k <= model.tensors(i).tied_names_size(); ++k)
      others.push_back(NameAt(model.tensors(i), k));
  }
  const auto matches = FirstMatches({pattern}, others, kMaxMatchSteps / 16,
                                    nullptr, /*optional=*/{true});
  return matches.ok() &&
         std::ranges::count(*matches, kNoPattern) == std::ssize(others);
}

}  // namespace

absl::string_view UnlearnedContent(Guess guess, v1::Values::Pattern pattern) {
  if (guess == Guess::kWeight) return "";
  switch (pattern) {
    case v1::Values::CONSTANT:
      return "one number";
    case v1::Values::SETTING:
      return "a setting";
    case v1::Values::INDEX:
      return "an index";
    case v1::Values::MASK:
      // Codes of one bit look the same.
      return guess == Guess::kIndex ? "" : "a mask";
    case v1::Values::PROGRESSION:
      return "a progression";
    case v1::Values::WAVES:
      return "a table of positions";
    case v1::Values::WINDOW:
      return "a window or a bank of filters";
    case v1::Values::SORTED:
      return guess == Guess::kRopeFactors ? "rotary factors" : "";
    default:
      return "";
  }
}

void ProposeRules(const v1::ModelPlan& model, Refusals& refusals) {
  std::map<std::string, std::vector<int>> groups;
  for (auto& [index, refusal] : refusals) {
    const v1::ModelTensor& tensor = model.tensors(index);
    const DTypeInfo* type = FindDType(tensor.dtype());
    refusal.rule.set_pattern(PatternFor(tensor.name(), false));
    refusal.rule.set_can_keep(!model.header_only());
    if (type != nullptr || !tensor.block_type().empty()) {
      refusal.rule.set_constant(type && type->is_exponent_only() ? 1 : 0);
    }
    groups[PatternFor(tensor.name(), true)].push_back(index);
  }
  // Each try reads all the names.
  int tries_left = 32;
  for (const auto& [pattern, members] : groups) {
    if (members.size() == 1 || --tries_left < 0 ||
        !MatchesOnly(model, pattern, members))
      continue;
    for (const int index : members) refusals[index].rule.set_pattern(pattern);
  }
}

}  // namespace tensorwell
