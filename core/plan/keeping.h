// When a tensor's values show that it was not learned, so that a dummy may keep
// it, and the rule to ask for when it can be neither kept nor replaced.
#ifndef TENSORWELL_CORE_PLAN_KEEPING_H_
#define TENSORWELL_CORE_PLAN_KEEPING_H_

#include <map>
#include <string>

#include "absl/strings/string_view.h"
#include "tensorwell/v1/plan.pb.h"

namespace tensorwell {

// What the name, the use or the dtype of a tensor suggests that it is. That
// alone never keeps it: its values must bear it out.
enum class Guess {
  kWeight,
  kIndex,        // Integers, about which nothing more is known.
  kTable,        // A mask, a rotary table, a window.
  kRopeFactors,  // GGUF's divisors of the rotary frequencies.
};

// What such a tensor holds, as in "a mask", if `pattern` bears the guess out.
// Otherwise empty.
absl::string_view UnlearnedContent(Guess guess, v1::Values::Pattern pattern);

struct Refusal {
  std::string cause;
  v1::NeededRule rule = {};
};

// By the index of the tensor in its plan.
using Refusals = std::map<int, Refusal>;

// Gives each refusal its rule. Tensors whose names differ only in their numbers
// share one, unless it would match another tensor too. A pattern has no
// character that a shell or a terminal would act on.
void ProposeRules(const v1::ModelPlan& model, Refusals& refusals);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_PLAN_KEEPING_H_
