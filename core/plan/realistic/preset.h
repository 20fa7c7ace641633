// The realistic preset: weights that behave like trained ones.
#ifndef TENSORWELL_CORE_PLAN_REALISTIC_PRESET_H_
#define TENSORWELL_CORE_PLAN_REALISTIC_PRESET_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/plan/realistic/network.h"
#include "core/plan/realistic/schemes.h"
#include "core/plan/spec_builders.h"

namespace tensorwell::realistic {

inline constexpr int kMaxArchitectures = 256;
inline constexpr size_t kMaxConfigBytes = size_t{4} << 20;  // Of them all.

struct Choice {
  std::optional<Spec> spec;  // None keeps the tensor.
  std::string reason;
  std::string warning = {};
};

// It points into the request, which must outlive it. Safe to share between
// threads.
class Preset {
 public:
  // The shapes of `model` are valid.
  static absl::StatusOr<Preset> For(const v1::ModelPlan& model);

  // Whether the plan's strategy for the kind of its dtype may replace the
  // choice for tensor `index`. It may not where the value of a norm, a bias, a
  // table or a quantised weight is at stake.
  bool YieldsToStrategy(int index) const;

  // Tensor `index` has a block type, or a dtype that is not bool.
  absl::StatusOr<Choice> Choose(int index, StreamKey stream) const;

 private:
  explicit Preset(const v1::ModelPlan& model) : model_(&model) {}

  const Network& NetworkOf(int index) const {
    return networks_[network_of_[index]];
  }

  const v1::ModelPlan* model_;
  std::vector<Network> networks_;
  std::vector<int> network_of_;  // For each tensor.
  GroupMembers members_;
};

}  // namespace tensorwell::realistic

#endif  // TENSORWELL_CORE_PLAN_REALISTIC_PRESET_H_
