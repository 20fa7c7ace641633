// Matching tensor names against an ordered list of patterns.
#ifndef TENSORWELL_CORE_PLAN_NAME_PATTERNS_H_
#define TENSORWELL_CORE_PLAN_NAME_PATTERNS_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "tensorwell/v1/plan.pb.h"

namespace tensorwell {

inline constexpr int kNoPattern = -1;

// Enough for 100 wildcard patterns over 100,000 names of 100 bytes.
inline constexpr int64_t kMaxMatchSteps = int64_t{1} << 30;

// For each name, the index of the first pattern that matches all of it, or
// kNoPattern. `*` is any run of characters and `?` any one. Refuses a pattern
// that matches no name, unless its place in `optional` is true, and work past
// `max_steps` byte comparisons; patterns without wildcards take none.
// `cancelled`, if given, is polled.
absl::StatusOr<std::vector<int>> FirstMatches(
    absl::Span<const absl::string_view> patterns,
    absl::Span<const absl::string_view> names,
    int64_t max_steps = kMaxMatchSteps,
    const std::function<bool()>& cancelled = nullptr,
    const std::vector<bool>& optional = {});

// Name 0 of a tensor is its own, and its tied names follow.
inline const std::string& NameAt(const v1::ModelTensor& tensor, int index) {
  return index == 0 ? tensor.name() : tensor.tied_names(index - 1);
}

struct RuleMatch {
  int rule = kNoPattern;  // The earliest that matches any name of a tensor.
  int name = 0;           // The first name that it matches, for NameAt.
};

// FirstMatches for the rules of `model`, with an answer per tensor.
absl::StatusOr<std::vector<RuleMatch>> FirstRules(
    const v1::ModelPlan& model,
    const std::function<bool()>& cancelled = nullptr);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_PLAN_NAME_PATTERNS_H_
