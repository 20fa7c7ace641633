// One model of a plan: what its config and its tensors say of it as a whole.
#ifndef TENSORWELL_CORE_PLAN_REALISTIC_NETWORK_H_
#define TENSORWELL_CORE_PLAN_REALISTIC_NETWORK_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/plan/realistic/config.h"
#include "core/plan/realistic/families.h"
#include "core/plan/realistic/roles.h"
#include "tensorwell/v1/plan.pb.h"

namespace tensorwell::realistic {

// It points into its plan's request.
struct Network {
  // `tensors` are those that `architecture` holds for.
  static absl::StatusOr<Network> Of(
      const v1::Architecture& architecture,
      const std::vector<const v1::ModelTensor*>& tensors);

  // Of a tensor of this model, without the prefix.
  TensorName NameOf(absl::string_view name) const {
    return TensorName(name.substr(std::min(prefix_size, name.size())));
  }

  // The blocks in the stack that holds the tensor, if it is in one and that is
  // known.
  std::optional<double> DepthAt(const TensorName& name) const;

  size_t prefix_size = 0;
  Family family;
  Config quantization;
  // Only the language model has that config, so it covers no tower.
  bool quantizes_text_alone = false;

  std::optional<double> layers;
  absl::flat_hash_map<std::string, int64_t> last_blocks;  // By stack.
  std::optional<double> width;
  std::optional<double> experts;
  // Attention and the MLP each end in a norm, which undoes the scale of their
  // matrices.
  bool has_post_norms = false;
  // What the model multiplies its token embeddings by, and its logits.
  double embedding_factor = 1;
  double logit_factor = 1;
  // The same for what a block adds to the residual stream, and for the scores
  // of attention beyond the usual 1 / sqrt(head size).
  double residual_factor = 1;
  double score_factor = 1;

  // Whether its feed-forward layers have a gate.
  bool has_gates = false;

  // The table of tokens, if it serves as the head too.
  const v1::ModelTensor* tied_table = nullptr;
  // The config ties them, so a tensor of its shape and role is a copy of it.
  bool holds_copies = false;
  // The norm in front of such a head.
  const v1::ModelTensor* last_norm = nullptr;
};

}  // namespace tensorwell::realistic

#endif  // TENSORWELL_CORE_PLAN_REALISTIC_NETWORK_H_
