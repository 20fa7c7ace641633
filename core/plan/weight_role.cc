#include "core/plan/weight_role.h"

#include <algorithm>
#include <initializer_list>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace tensorwell {
namespace {

using Words = std::vector<absl::string_view>;

// "bias_ih_l0" has the words bias, ih and l.
Words WordsOf(absl::string_view component) {
  return absl::StrSplit(component, absl::ByAnyChar("_-0123456789"),
                        absl::SkipEmpty());
}

bool HasAny(const Words& words,
            std::initializer_list<absl::string_view> wanted) {
  return std::find_first_of(words.begin(), words.end(), wanted.begin(),
                            wanted.end()) != words.end();
}

bool IsNorm(const Words& module) {
  return HasAny(module, {"ln", "bn", "gn", "normalization"}) ||
         std::any_of(module.begin(), module.end(), [](absl::string_view word) {
           return absl::EndsWith(word, "norm");
         });
}

}  // namespace

WeightRole RoleOf(absl::string_view name, int rank) {
  const std::string lower = absl::AsciiStrToLower(name);
  // The last two components that are more than a number.
  Words module;
  Words leaf;
  for (const absl::string_view component :
       absl::StrSplit(lower, absl::ByAnyChar("./:"))) {
    if (Words words = WordsOf(component); !words.empty()) {
      module = std::move(leaf);
      leaf = std::move(words);
    }
  }

  if (HasAny(leaf, {"bias", "biases", "beta", "mean", "zero", "zeros"})) {
    return WeightRole::kShift;
  }
  if (HasAny(leaf, {"scale", "scales", "absmax", "gamma", "var", "variance"})) {
    // A diffusion transformer's scale_shift_table is an ordinary matrix.
    return HasAny(leaf, {"shift"}) ? WeightRole::kOther : WeightRole::kScale;
  }
  // Of the layers that call a parameter `weight`, only norms make it a vector.
  if (leaf == Words{"weight"} && (rank == 1 || IsNorm(module))) {
    return WeightRole::kScale;
  }
  return WeightRole::kOther;
}

}  // namespace tensorwell
