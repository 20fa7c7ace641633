#include "core/plan/model_plan.h"

#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/plan/name_patterns.h"
#include "core/plan/realistic/preset.h"
#include "core/plan/truncation.h"
#include "core/plan/weight_role.h"
#include "core/tensor/planned_dtypes.h"

namespace tensorwell {
namespace {

constexpr size_t kMaxNameBytes = size_t{64} << 10;
constexpr size_t kMaxInitializerBytes = size_t{512} << 10;
// Every spec repeats its initializer, so a plan can far outgrow its request.
constexpr size_t kMaxRepeatedBytes = size_t{256} << 20;

// A name appears twice, and the rest of a planned tensor is small.
static_assert(kMaxInitializerBytes + 3 * kMaxNameBytes <=
              kMaxPlannedTensorBytes);
// A spec of the realistic preset may repeat the name in each of its operands.
constexpr size_t kMaxRealisticNameBytes = size_t{4} << 10;

absl::Status CheckInitializer(const v1::Initializer& initializer) {
  const v1::TensorSpec& spec = initializer.spec();
  if (spec.shape_size() > 0 || spec.dtype() != v1::DTYPE_UNSPECIFIED ||
      !spec.name().empty()) {
    return Invalid(
        "each tensor supplies shape, dtype and name; leave them out");
  }
  if (spec.seed() != 0) {
    return Invalid("the seed goes beside `spec`, not inside it");
  }
  if (const size_t size = spec.ByteSizeLong(); size > kMaxInitializerBytes) {
    return OverLimit("an initializer of ", size, " bytes passes the limit of ",
                     kMaxInitializerBytes, "; fill such a tensor by itself");
  }
  return absl::OkStatus();
}

absl::Status CheckRequest(const v1::ModelPlan& model) {
  TW_RETURN_IF_ERROR(InContext("floats", CheckInitializer(model.floats())));
  TW_RETURN_IF_ERROR(InContext("integers", CheckInitializer(model.integers())));
  TW_RETURN_IF_ERROR(InContext("all", CheckInitializer(model.all())));
  for (const v1::Rule& rule : model.rules()) {
    const absl::Status status = rule.has_fill() || rule.keep()
                                    ? CheckInitializer(rule.fill())
                                    : Invalid("give `fill`, or `keep` as true");
    TW_RETURN_IF_ERROR(InContext("rule " + Quote(rule.pattern()), status));
  }
  const size_t most_name_bytes = model.preset() == v1::ModelPlan::REALISTIC
                                     ? kMaxRealisticNameBytes
                                     : kMaxNameBytes;
  for (const v1::ModelTensor& tensor : model.tensors()) {
    absl::Status status = ElementCount(tensor.shape()).status();
    if (tensor.has_fill()) status.Update(CheckInitializer(tensor.fill()));
    for (int k = 0; k <= tensor.tied_names_size(); ++k) {
      if (NameAt(tensor, k).size() <= most_name_bytes) continue;
      status = OverLimit("a name may have ", most_name_bytes, " bytes at most");
    }
    if (!tensor.block_type().empty() &&
        tensor.dtype() != v1::DTYPE_UNSPECIFIED) {
      status = Invalid("give a dtype or a block type, not both");
    }
    if (tensor.use().fan_in() < 0)
      status = Invalid("fan_in must not be negative");
    if (!status.ok())
      return InContext("tensor " + Quote(tensor.name()), status);
  }
  return absl::OkStatus();
}

v1::Initializer Constant(double value) {
  v1::Initializer initializer;
  initializer.mutable_spec()->mutable_constant()->set_value(value);
  return initializer;
}

v1::Initializer VarianceScaled() {
  v1::Initializer initializer;
  initializer.mutable_spec()->mutable_variance_scaling();
  return initializer;
}

class ModelTensors final : public Plan {
 public:
  ModelTensors(v1::ModelPlan model, std::vector<RuleMatch> rules)
      : model_(std::move(model)),
        rules_(std::move(rules)),
        truncated_all_(Truncated(model_.all())) {}

  absl::Status PreparePreset() {
    if (model_.preset() != v1::ModelPlan::REALISTIC) return absl::OkStatus();
    TW_ASSIGN_OR_RETURN(realistic_, realistic::Preset::For(model_));
    return absl::OkStatus();
  }

  int64_t size() const override { return model_.tensors_size(); }

  v1::PlannedTensor At(int64_t index) const override {
    const v1::ModelTensor& tensor = model_.tensors(static_cast<int>(index));
    Decision decision = Decide(static_cast<int>(index));
    v1::PlannedTensor planned;
    planned.set_name(tensor.name());
    planned.set_basis(decision.basis);
    planned.set_reason(std::move(decision.reason));
    if (decision.is_realistic) {
      // CheckSpecs has seen that there is a choice.
      realistic::Choice choice = *realistic_->Choose(
          static_cast<int>(index), StreamFor(static_cast<int>(index)));
      planned.set_reason("preset: " + choice.reason);
      planned.set_warning(std::move(choice.warning));
      planned.set_keep(true);
      if (choice.spec) *planned.mutable_spec() = *std::move(choice.spec);
    } else if (decision.fill == nullptr) {
      planned.set_keep(true);
    } else {
      *planned.mutable_spec() =
          SpecFor(static_cast<int>(index), *decision.fill);
    }
    return planned;
  }

  absl::Status CheckSpecs(const CompileOptions& options) const {
    // Seeds and names never make a spec invalid, and a model's layers repeat.
    absl::flat_hash_set<std::tuple<const v1::Initializer*, int, ShapeView>>
        seen;
    absl::flat_hash_set<std::string> seen_choices;
    size_t repeated_bytes = 0;
    for (int i = 0; i < model_.tensors_size(); ++i) {
      if (options.cancelled && options.cancelled())
        return absl::CancelledError();
      const v1::ModelTensor& tensor = model_.tensors(i);
      const Decision decision = Decide(i);
      if (decision.is_realistic) {
        const absl::Status status = CheckChoice(i, options, seen_choices);
        if (!status.ok())
          return InContext("tensor " + Quote(tensor.name()), status);
      }
      if (decision.fill == nullptr) continue;
      if (!tensor.block_type().empty()) {
        return Invalid("tensor ", Quote(tensor.name()),
                       " is stored in blocks of ", Quote(tensor.block_type()),
                       ", which only the preset can fill, not ",
                       decision.reason);
      }
      repeated_bytes += decision.fill->ByteSizeLong();
      if (repeated_bytes > kMaxRepeatedBytes) {
        return OverLimit(
            "the specs of this plan pass ", kMaxRepeatedBytes,
            " bytes; give long lists of parameters to fewer tensors");
      }
      if (!seen.emplace(decision.fill, tensor.dtype(), tensor.shape()).second) {
        continue;
      }
      const absl::Status status =
          Compile(SpecFor(i, *decision.fill), options).status();
      if (!status.ok()) {
        return InContext(absl::StrCat("tensor ", Quote(tensor.name()), " (",
                                      InfoOf(tensor.dtype()).name,
                                      FormatShape(tensor.shape()), ", by ",
                                      decision.reason, ")"),
                         status);
      }
    }
    return absl::OkStatus();
  }

 private:
  using Planned = v1::PlannedTensor;

  struct Decision {
    const v1::Initializer* fill;  // Null keeps the tensor.
    Planned::Basis basis;
    std::string reason;
    bool is_realistic = false;  // That preset gives the spec and the reason.
  };

  absl::Status CheckChoice(int index, const CompileOptions& options,
                           absl::flat_hash_set<std::string>& seen) const {
    TW_ASSIGN_OR_RETURN(const realistic::Choice choice,
                        realistic_->Choose(index, {}));
    if (!choice.spec || !seen.insert(choice.spec->SerializeAsString()).second)
      return absl::OkStatus();
    return InContext(choice.reason, Compile(*choice.spec, options).status());
  }

  bool dummy() const { return model_.preset() == v1::ModelPlan::DUMMY; }

  Decision Decide(int index) const {
    const v1::ModelTensor& tensor = model_.tensors(index);
    const DTypeInfo* type = realistic_ ? FindDType(tensor.dtype())
                                       : FindPlannedDType(tensor.dtype());
    const bool in_blocks = !tensor.block_type().empty();
    const v1::Rule* rule = rules_[index].rule != kNoPattern
                               ? &model_.rules(rules_[index].rule)
                               : nullptr;
    if (type == nullptr && !(in_blocks && realistic_)) {
      const bool wanted = rule != nullptr && !rule->has_fill();
      return {nullptr, wanted ? Planned::RULE : Planned::DTYPE,
              in_blocks ? "only the realistic preset fills blocks"
              : tensor.dtype() == v1::DTYPE_UNSPECIFIED
                  ? "unknown dtype"
                  : absl::StrCat(InfoOf(tensor.dtype()).name, " dtype")};
    }
    if (rule != nullptr) {
      return {rule->has_fill() ? &rule->fill() : nullptr, Planned::RULE,
              "rule " + Quote(rule->pattern())};
    }
    if (tensor.has_fill() || tensor.keep()) {
      return {tensor.has_fill() ? &tensor.fill() : nullptr, Planned::FALLBACK,
              "its use in the model"};
    }
    if (in_blocks) return {nullptr, Planned::PRESET, "", true};
    if (type->kind == DTypeInfo::kBool)
      return {nullptr, Planned::DTYPE, "bool dtype"};
    const bool has_strategy =
        model_.has_all() ||
        (type->is_float() ? model_.has_floats() : model_.has_integers());
    if (realistic_ && !(has_strategy && realistic_->YieldsToStrategy(index))) {
      return {nullptr, Planned::PRESET, "", true};
    }
    return type->is_float() ? DecideFloat(tensor) : DecideInteger();
  }

  Decision DecideFloat(const v1::ModelTensor& tensor) const {
    if (dummy()) {
      const WeightRole role = RoleOf(tensor.name(), tensor.shape_size());
      if (role == WeightRole::kScale)
        return {&one_, Planned::PRESET, "preset: scale"};
      if (role == WeightRole::kShift)
        return {&zero_, Planned::PRESET, "preset: bias or mean"};
    }
    if (model_.has_floats())
      return {&model_.floats(), Planned::STRATEGY, "the float strategy"};
    if (model_.has_all())
      return {&model_.all(), Planned::STRATEGY, "the strategy for all"};
    if (!dummy()) return {&zero_, Planned::DEFAULT, "default"};
    if (tensor.shape_size() >= 2)
      return {&variance_scaled_, Planned::PRESET, "preset: matrix"};
    return {&one_, Planned::PRESET, "preset: vector or scalar"};
  }

  Decision DecideInteger() const {
    if (model_.has_integers()) {
      return {&model_.integers(), Planned::STRATEGY, "the integer strategy"};
    }
    if (model_.has_all()) {
      return {&truncated_all_, Planned::STRATEGY,
              "the strategy for all, truncated"};
    }
    if (dummy()) return {nullptr, Planned::PRESET, "preset: integer dtype"};
    return {&zero_, Planned::DEFAULT, "default"};
  }

  StreamKey StreamFor(int index) const {
    return {model_.seed(),
            model_.same_stream() ? "" : model_.tensors(index).name()};
  }

  v1::TensorSpec SpecFor(int index, const v1::Initializer& fill) const {
    const v1::ModelTensor& tensor = model_.tensors(index);
    v1::TensorSpec spec = fill.spec();
    *spec.mutable_shape() = tensor.shape();
    spec.set_dtype(tensor.dtype());
    spec.set_seed(fill.has_seed() ? fill.seed() : model_.seed());
    if (!model_.same_stream())
      spec.set_name(NameAt(tensor, rules_[index].name));
    return spec;
  }

  const v1::ModelPlan model_;
  const std::vector<RuleMatch> rules_;  // One per tensor.
  std::optional<realistic::Preset> realistic_;
  const v1::Initializer truncated_all_;
  const v1::Initializer zero_ = Constant(0);
  const v1::Initializer one_ = Constant(1);
  const v1::Initializer variance_scaled_ = VarianceScaled();
};

}  // namespace

absl::StatusOr<std::unique_ptr<const Plan>> PlanModel(
    v1::ModelPlan model, const CompileOptions& options) {
  TW_RETURN_IF_ERROR(CheckRequest(model));
  TW_ASSIGN_OR_RETURN(auto rules, FirstRules(model, options.cancelled));

  auto plan =
      std::make_unique<ModelTensors>(std::move(model), std::move(rules));
  TW_RETURN_IF_ERROR(plan->PreparePreset());
  TW_RETURN_IF_ERROR(plan->CheckSpecs(options));
  return plan;
}

}  // namespace tensorwell
