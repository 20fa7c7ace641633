#include "core/plan/model_plan.h"

#include <algorithm>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/plan/keeping.h"
#include "core/plan/name_patterns.h"
#include "core/plan/realistic/block_types.h"
#include "core/plan/realistic/preset.h"
#include "core/plan/realistic/quantizer.h"
#include "core/plan/truncation.h"
#include "core/tensor/ggml_type.h"

namespace tensorwell {
namespace {

constexpr size_t kMaxNameBytes = size_t{64} << 10;
constexpr size_t kMaxInitializerBytes = size_t{512} << 10;
// Every spec repeats its initializer, so a plan can far outgrow its request.
constexpr size_t kMaxRepeatedBytes = size_t{256} << 20;

// A name appears twice, and the rest of a planned tensor is small.
static_assert(kMaxInitializerBytes + 3 * kMaxNameBytes <=
              kMaxPlannedTensorBytes);
// A spec of the realistic preset, or of blocks, may repeat the name in each of
// its operands.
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
  for (const v1::ModelTensor& tensor : model.tensors()) {
    const size_t most_name_bytes = model.preset() == v1::ModelPlan::REALISTIC ||
                                           !tensor.block_type().empty()
                                       ? kMaxRealisticNameBytes
                                       : kMaxNameBytes;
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
    if (tensor.use().obstacle().size() > kMaxNameBytes)
      status = OverLimit("an obstacle may have ", kMaxNameBytes, " bytes");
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

// A block holds codes under a scale, which few strategies can be drawn as.
absl::StatusOr<Spec> SpecInBlocks(const Spec& wanted,
                                  absl::string_view block_type) {
  if (!wanted.has_specials() && wanted.has_normal() &&
      wanted.normal().mean() == 0) {
    return realistic::BlockTensorSpec(
        block_type, wanted.shape(),
        wanted.normal().has_std() ? wanted.normal().std() : 1,
        {wanted.seed(), wanted.name()});
  }
  const v1::Constant& constant = wanted.constant();
  if (wanted.has_specials() || !wanted.has_constant() ||
      constant.value() != 0 || constant.value_int() != 0 ||
      constant.value_uint() != 0) {
    return Invalid(
        "only the preset, the constant 0 and a normal of mean 0 can ",
        "fill blocks of ", Quote(block_type));
  }
  TW_ASSIGN_OR_RETURN(const GgmlType* type, BlockTypeNamed(block_type));
  TW_ASSIGN_OR_RETURN(const Shape bytes, ShapeOfBlocks(*type, wanted.shape()));
  return ConstantSpec(v1::UINT8, bytes, 0);
}

using Planned = v1::PlannedTensor;

// What can be decided for a tensor, besides a Refusal.
struct Keep {
  Planned::Basis basis;
  std::string reason;
};
struct Fill {
  const v1::Initializer* initializer;
  Planned::Basis basis;
  std::string reason;
  const char* warning = "";
};
struct LeaveToPreset {};
struct AskForPattern {};
using Decision =
    std::variant<Keep, Fill, LeaveToPreset, AskForPattern, Refusal>;

class ModelTensors final : public Plan {
 public:
  ModelTensors(v1::ModelPlan model, std::vector<RuleMatch> rules)
      : model_(std::move(model)),
        rules_(std::move(rules)),
        truncated_all_(Truncated(model_.all())) {}

  // Sees that each spec compiles, and finds the tensors that need a rule.
  absl::Status Prepare(const CompileOptions& options) {
    if (model_.preset() == v1::ModelPlan::REALISTIC) {
      TW_ASSIGN_OR_RETURN(preset_, realistic::Preset::For(model_));
    }
    Checked checked;
    for (int i = 0; i < model_.tensors_size(); ++i) {
      if (options.cancelled && options.cancelled())
        return absl::CancelledError();
      TW_RETURN_IF_ERROR(Check(i, options, checked));
    }
    ProposeRules(model_, refusals_);
    if (refusals_.empty() || model_.asks()) return absl::OkStatus();
    const auto& [index, refusal] = *refusals_.begin();
    return Invalid("tensor ", Quote(model_.tensors(index).name()), ": ",
                   refusal.cause, "; add a rule with the pattern ",
                   Quote(refusal.rule.pattern()));
  }

  int64_t size() const override { return model_.tensors_size(); }

  Planned At(int64_t position) const override {
    const int index = static_cast<int>(position);
    Planned planned;
    planned.set_name(model_.tensors(index).name());
    const Decision decision = Decide(index);
    if (const auto refusal = refusals_.find(index);
        refusal != refusals_.end()) {
      *planned.mutable_needs_rule() = refusal->second.rule;
      planned.set_reason(refusal->second.cause);
    } else if (const auto* keep = std::get_if<Keep>(&decision)) {
      planned.set_keep(true);
      planned.set_basis(keep->basis);
      planned.set_reason(keep->reason);
    } else if (const auto* fill = std::get_if<Fill>(&decision)) {
      *planned.mutable_spec() = *SpecFor(index, *fill->initializer);
      planned.set_basis(fill->basis);
      planned.set_reason(fill->reason);
      planned.set_warning(fill->warning);
    } else if (std::holds_alternative<LeaveToPreset>(decision)) {
      realistic::Choice choice = *preset_->Choose(index, StreamFor(index));
      *planned.mutable_spec() = std::move(choice.spec);
      planned.set_basis(Planned::PRESET);
      planned.set_reason("preset: " + choice.reason);
      planned.set_warning(std::move(choice.warning));
    } else {
      planned.set_needs_pattern(true);
    }
    return planned;
  }

 private:
  // Seeds and names never make a spec invalid, and a model's layers repeat.
  struct Checked {
    absl::flat_hash_set<
        std::tuple<const v1::Initializer*, int, absl::string_view, ShapeView>>
        fills;
    absl::flat_hash_set<std::string> choices;
    size_t repeated_bytes = 0;
  };

  absl::Status Check(int index, const CompileOptions& options,
                     Checked& checked) {
    const Decision decision = Decide(index);
    if (const auto* fill = std::get_if<Fill>(&decision))
      return CheckFill(index, *fill, options, checked);
    if (const auto* refusal = std::get_if<Refusal>(&decision))
      refusals_[index] = *refusal;
    if (!std::holds_alternative<LeaveToPreset>(decision))
      return absl::OkStatus();
    const absl::StatusOr<realistic::Choice> choice = preset_->Choose(index, {});
    if (!choice.ok()) return Refuse(index, choice.status());
    std::string key = choice->spec.SerializeAsString();
    if (checked.choices.contains(key)) return absl::OkStatus();
    const absl::Status status = Compile(choice->spec, options).status();
    if (!status.ok()) return Refuse(index, InContext(choice->reason, status));
    checked.choices.insert(std::move(key));
    return absl::OkStatus();
  }

  absl::Status CheckFill(int index, const Fill& fill,
                         const CompileOptions& options, Checked& checked) {
    const v1::ModelTensor& tensor = model_.tensors(index);
    checked.repeated_bytes += fill.initializer->ByteSizeLong();
    if (checked.repeated_bytes > kMaxRepeatedBytes) {
      return OverLimit(
          "the specs of this plan pass ", kMaxRepeatedBytes,
          " bytes; give long lists of parameters to fewer tensors");
    }
    const auto key = std::tuple(fill.initializer, int{tensor.dtype()},
                                absl::string_view(tensor.block_type()),
                                ShapeView(tensor.shape()));
    if (checked.fills.contains(key)) return absl::OkStatus();
    const absl::StatusOr<Spec> spec = SpecFor(index, *fill.initializer);
    const absl::Status status =
        spec.ok() ? Compile(*spec, options).status() : spec.status();
    if (status.ok()) {
      checked.fills.insert(key);
      return absl::OkStatus();
    }
    // Where only the dtype is at fault, a rule for this tensor is the remedy.
    const DTypeInfo* type = FindDType(tensor.dtype());
    Spec widened = PlainSpecFor(index, *fill.initializer);
    widened.set_dtype(type && type->is_integer() ? v1::INT64 : v1::FLOAT64);
    if (type == nullptr ||
        (fill.basis != Planned::RULE && Compile(widened, options).ok()))
      return Refuse(index, InContext(fill.reason, status));
    return InContext(
        absl::StrCat("tensor ", Quote(tensor.name()), " (", type->name,
                     FormatShape(tensor.shape()), ", by ", fill.reason, ")"),
        status);
  }

  // Bad input makes the tensor need a rule. Any other error ends the plan.
  absl::Status Refuse(int index, const absl::Status& error) {
    if (!absl::IsInvalidArgument(error))
      return InContext("tensor " + Quote(model_.tensors(index).name()), error);
    refusals_[index] = {std::string(error.message())};
    return absl::OkStatus();
  }

  Decision Decide(int index) const {
    const v1::ModelTensor& tensor = model_.tensors(index);
    const v1::Rule* rule = rules_[index].rule != kNoPattern
                               ? &model_.rules(rules_[index].rule)
                               : nullptr;
    const DTypeInfo* type = FindDType(tensor.dtype());
    if (rule != nullptr && rule->keep())
      return Kept(Planned::RULE, "rule " + Quote(rule->pattern()));
    const bool is_opaque = type == nullptr && tensor.block_type().empty();
    if (tensor.keep() && (rule == nullptr || is_opaque))
      return Kept(Planned::FALLBACK, "its use in the model");
    const std::string& obstacle = tensor.use().obstacle();
    Refusal cannot_replace = {obstacle.empty()
                                  ? "no strategy can fill its dtype"
                                  : "it may be learned, but " + obstacle};
    if (is_opaque) return cannot_replace;
    if (rule != nullptr)
      return Fill{&rule->fill(), Planned::RULE,
                  "rule " + Quote(rule->pattern())};
    if (tensor.has_fill())
      return Fill{&tensor.fill(), Planned::FALLBACK, "its use in the model"};
    if (tensor.dtype() == v1::BOOL) return Kept(Planned::DTYPE, "bool dtype");
    if (!obstacle.empty())
      return ByValues(tensor, Guess::kTable, cannot_replace);
    // The metadata does not say what these held, and 1 leaves the rotary
    // frequencies as they are.
    if (model_.header_only() && realistic::HoldsRopeFactors(tensor))
      return Fill{&one_, Planned::FALLBACK, "rotary factors with no data",
                  realistic::kUnstretched};

    const bool is_integer = type != nullptr && type->is_integer();
    Fill strategy = is_integer ? IntegerStrategy() : FloatStrategy();
    if (!preset_) return strategy;
    const bool yields =
        strategy.basis == Planned::STRATEGY && preset_->YieldsToStrategy(index);
    if (yields && is_integer) return strategy;
    if (tensor.use().role() == v1::TensorUse::TABLE)
      return Kept(Planned::FALLBACK, "its use in the model");
    return ByValues(tensor, preset_->GuessAt(index),
                    yields ? Decision(strategy) : LeaveToPreset());
  }

  Decision Kept(Planned::Basis basis, std::string reason) const {
    if (!model_.header_only()) return Keep{basis, std::move(reason)};
    return Refusal{absl::StrCat("there is no data to keep (", reason, ")")};
  }

  // Keeps a tensor whose values bear out that it is no weight.
  Decision ByValues(const v1::ModelTensor& tensor, Guess guess,
                    Decision otherwise) const {
    if (guess == Guess::kWeight) return otherwise;
    const bool is_unseen = tensor.pattern() == v1::Values::PATTERN_UNSPECIFIED;
    if (model_.header_only() || !tensor.block_type().empty() ||
        (is_unseen && !model_.asks())) {
      return Refusal{
          "it may be a table that is not learned, and there are no values to "
          "tell by"};
    }
    if (is_unseen) return AskForPattern();
    const absl::string_view content = UnlearnedContent(guess, tensor.pattern());
    if (content.empty()) return otherwise;
    return Keep{Planned::FALLBACK, absl::StrCat("its values are ", content)};
  }

  Fill FloatStrategy() const {
    if (model_.has_floats())
      return {&model_.floats(), Planned::STRATEGY, "the float strategy"};
    if (model_.has_all())
      return {&model_.all(), Planned::STRATEGY, "the strategy for all"};
    return {&zero_, Planned::DEFAULT, "default"};
  }

  Fill IntegerStrategy() const {
    if (model_.has_integers())
      return {&model_.integers(), Planned::STRATEGY, "the integer strategy"};
    if (model_.has_all()) {
      return {&truncated_all_, Planned::STRATEGY,
              "the strategy for all, truncated"};
    }
    return {&zero_, Planned::DEFAULT, "default"};
  }

  StreamKey StreamFor(int index) const {
    return {model_.seed(),
            model_.same_stream() ? "" : model_.tensors(index).name()};
  }

  // As if the tensor were not stored in blocks.
  Spec PlainSpecFor(int index, const v1::Initializer& fill) const {
    const v1::ModelTensor& tensor = model_.tensors(index);
    Spec spec = fill.spec();
    *spec.mutable_shape() = tensor.shape();
    spec.set_dtype(tensor.dtype());
    spec.set_seed(fill.has_seed() ? fill.seed() : model_.seed());
    if (!model_.same_stream())
      spec.set_name(NameAt(tensor, rules_[index].name));
    return spec;
  }

  absl::StatusOr<Spec> SpecFor(int index, const v1::Initializer& fill) const {
    const std::string& block_type = model_.tensors(index).block_type();
    if (block_type.empty()) return PlainSpecFor(index, fill);
    return SpecInBlocks(PlainSpecFor(index, fill), block_type);
  }

  const v1::ModelPlan model_;
  const std::vector<RuleMatch> rules_;  // One per tensor.
  std::optional<realistic::Preset> preset_;
  Refusals refusals_;
  const v1::Initializer truncated_all_;
  const v1::Initializer zero_ = Constant(0);
  const v1::Initializer one_ = Constant(1);
};

}  // namespace

bool UsesPreset(const v1::ModelPlan& model) {
  return model.preset() == v1::ModelPlan::REALISTIC ||
         !(model.has_floats() || model.has_integers() || model.has_all());
}

absl::StatusOr<std::unique_ptr<const Plan>> PlanModel(
    v1::ModelPlan model, const CompileOptions& options) {
  if (UsesPreset(model)) model.set_preset(v1::ModelPlan::REALISTIC);
  TW_RETURN_IF_ERROR(CheckRequest(model));
  if (std::ranges::any_of(model.tensors(), &v1::ModelTensor::has_layer)) {
    TW_RETURN_IF_ERROR(realistic::QuantizeLayers(model));
    TW_RETURN_IF_ERROR(CheckRequest(model));
  }
  TW_ASSIGN_OR_RETURN(auto rules, FirstRules(model, options.cancelled));

  auto plan =
      std::make_unique<ModelTensors>(std::move(model), std::move(rules));
  TW_RETURN_IF_ERROR(plan->Prepare(options));
  return plan;
}

}  // namespace tensorwell
