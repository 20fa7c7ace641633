// What sets a family of models apart, where names and shapes do not tell.
#ifndef TENSORWELL_CORE_PLAN_REALISTIC_FAMILIES_H_
#define TENSORWELL_CORE_PLAN_REALISTIC_FAMILIES_H_

#include "absl/strings/string_view.h"

namespace tensorwell::realistic {

struct Family {
  enum Trait {
    // Norms multiply by 1 + weight, except in a vision or audio tower.
    kOffsetNorms = 1,
    // Token embeddings are multiplied by sqrt(width).
    kScaledEmbeddings = 2,
    // The matrices of blocks are stored [in, out].
    kTransposedMatrices = 4,
    // Stacked experts are stored [expert, in, out].
    kTransposedExperts = 8,
    // Attention does not divide its scores by sqrt(head size).
    kUnscaledAttention = 16,
    // The input of a tied head is divided by sqrt(width).
    kScaledTiedHead = 32,
    // The logits are divided by `logit_scale`, not multiplied.
    kDividedLogits = 64,
  };

  // Values of `model_type`, and GGUF's names for them, with spaces between.
  absl::string_view names;
  int traits = 0;
  // With kOffsetNorms: a part of the names of norms that have no offset.
  absl::string_view plain_norms = {};
  // The module of the last norm, if its name suggests another place.
  absl::string_view last_norm = {};

  bool Has(Trait trait) const { return (traits & trait) != 0; }
};

// Null for a family that needs no row.
const Family* FindFamily(absl::string_view name);

}  // namespace tensorwell::realistic

#endif  // TENSORWELL_CORE_PLAN_REALISTIC_FAMILIES_H_
