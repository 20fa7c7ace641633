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

// The last word says what a module is: pre_norm_proj is a projection. A single
// letter, as in ln_f, only tells modules apart.
bool IsNorm(const Words& module) {
  const auto last =
      std::find_if(module.rbegin(), module.rend(),
                   [](absl::string_view word) { return word.size() > 1; });
  return last != module.rend() &&
         (absl::EndsWith(*last, "norm") ||
          HasAny({*last}, {"ln", "bn", "gn", "normalization"}));
}

}  // namespace

WeightRole RoleOf(absl::string_view name, int rank) {
  const std::string lower = absl::AsciiStrToLower(name);
  // The last component that is more than a number, and the one before it. In
  // conv_bn.0.weight that is a number: conv_bn only holds the layer.
  Words previous;
  Words module;
  Words leaf;
  for (const absl::string_view component :
       absl::StrSplit(lower, absl::ByAnyChar("./:"))) {
    Words words = WordsOf(component);
    if (!words.empty()) {
      module = std::move(previous);
      leaf = words;
    }
    previous = std::move(words);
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
