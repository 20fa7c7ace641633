// The realistic preset: weights that behave like trained ones.
#ifndef TENSORWELL_CORE_PLAN_REALISTIC_PRESET_H_
#define TENSORWELL_CORE_PLAN_REALISTIC_PRESET_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/plan/keeping.h"
#include "core/plan/realistic/network.h"
#include "core/plan/realistic/schemes.h"
#include "core/plan/spec_builders.h"

namespace tensorwell::realistic {

inline constexpr int kMaxArchitectures = 256;
inline constexpr size_t kMaxConfigBytes = size_t{4} << 20;  // Of them all.

struct Choice {
  Spec spec;
  std::string reason;
  std::string warning = {};
};

// Whether the tensor is one of those by which GGUF divides rotary frequencies,
// to stretch a model's context.
bool HoldsRopeFactors(const v1::ModelTensor& tensor);
inline constexpr char kUnstretched[] =
    "set to 1, so rotary frequencies are not stretched; a rule can set others";

// It points into the request, which must outlive it. Safe to share between
// threads.
class Preset {
 public:
  // The shapes of `model` are valid.
  static absl::StatusOr<Preset> For(const v1::ModelPlan& model);

  // Whether the plan's strategy for the kind of its dtype may replace the
  // choice for tensor `index`. It may not where the value of a norm, a bias or
  // a quantised weight is at stake.
  bool YieldsToStrategy(int index) const;

  // For these two, tensor `index` has a block type, or a dtype that is not
  // bool.
  Guess GuessAt(int index) const;
  // Its values as a weight. Refuses a tensor that the preset cannot fill.
  absl::StatusOr<Choice> Choose(int index, StreamKey stream) const;

  const Network& NetworkOf(int index) const {
    return networks_[network_of_[index]];
  }

 private:
  explicit Preset(const v1::ModelPlan& model) : model_(&model) {}

  void PairGlobalScales();

  const v1::ModelPlan* model_;
  std::vector<Network> networks_;
  std::vector<int> network_of_;  // For each tensor.
  Groups groups_;
  // Matrices in NVFP4 blocks and their global scales, each by the other.
  absl::flat_hash_map<const v1::ModelTensor*, const v1::ModelTensor*> partners_;
};

}  // namespace tensorwell::realistic

#endif  // TENSORWELL_CORE_PLAN_REALISTIC_PRESET_H_
