#include "core/plan/realistic/preset.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/float_environment.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/plan/realistic/block_types.h"
#include "core/plan/realistic/targets.h"

namespace tensorwell::realistic {
namespace {

// The deviation of NVFP4 blocks under a global scale. Their own scales then lie
// amid the range of float8.
constexpr double kStdUnderGlobalScale = 64;

absl::Status CheckArchitectures(const v1::ModelPlan& model) {
  if (model.architectures_size() > kMaxArchitectures) {
    return OverLimit("a plan may have ", kMaxArchitectures,
                     " architectures at most");
  }
  size_t bytes = 0;
  for (const v1::Architecture& architecture : model.architectures())
    bytes += architecture.config().size();
  if (bytes > kMaxConfigBytes)
    return OverLimit("the configs of a plan may have ", kMaxConfigBytes,
                     " bytes at most");
  return absl::OkStatus();
}

// The index of the architecture that holds for `name`, or their number.
int ArchitectureOf(const v1::ModelPlan& model, absl::string_view name) {
  const int count = model.architectures_size();
  int best = count;
  for (int i = 0; i < count; ++i) {
    const std::string& prefix = model.architectures(i).prefix();
    if (absl::StartsWith(name, prefix) &&
        (best == count ||
         prefix.size() > model.architectures(best).prefix().size()))
      best = i;
  }
  return best;
}

absl::string_view NameOfPart(QuantizedGroup::Part part) {
  constexpr absl::string_view kNames[] = {
      "codes",  "scales", "zero points", "global scale",
      "groups", "shape",  "input scale", "input zero point"};
  return kNames[static_cast<int>(part)];
}

absl::StatusOr<Choice> ChooseQuantized(const GroupMember& member,
                                       const v1::ModelTensor& tensor,
                                       const Network& network,
                                       const StreamKey& stream) {
  const QuantizedGroup& group = *member.group;
  if (group.codes == nullptr) {
    if (member.part == QuantizedGroup::Part::kZeros)
      return Choice{ActivationZeroSpec(tensor), "zero point of activations"};
    return Choice{
        ActivationScaleSpec(
            tensor, group.zeros != nullptr ? group.zeros->dtype() : v1::INT8),
        "scale of activations"};
  }
  if (member.part == QuantizedGroup::Part::kScales &&
      !InfoOf(tensor.dtype()).is_float() && InfoOf(tensor.dtype()).bits != 8) {
    return Invalid("scales must be floats, or bytes that hold exponents, not ",
                   InfoOf(tensor.dtype()).name);
  }
  Weight weight(network, *group.codes, group.float_name, group.float_shape);
  if (group.fan_in) weight.fan_in = group.fan_in;
  const Target target = TargetOf(weight, network);
  return Choice{QuantizedPartSpec(group, member.part, tensor, target, stream),
                absl::StrCat(NameOfPart(member.part), " of ", group.scheme, " ",
                             target.reason),
                group.warning};
}

// Whether the tensor is the scale of an 8-bit cache of keys or values.
bool IsCacheScale(const Weight& weight, const Network& network) {
  return !network.quantization.empty() &&
         IsOneOf(weight.name.leaf,
                 "k_scale v_scale q_scale kv_scale prob_scale");
}

// Whether a file holds the tied table again, under the name of another use.
bool IsCopyOfTiedTable(const Weight& weight, const Network& network) {
  const v1::ModelTensor* table = network.tied_table;
  return network.holds_copies && !weight.name.block &&
         (weight.role == Role::kHead || weight.role == Role::kTokens) &&
         ShapeView(weight.shape) == ShapeView(table->shape()) &&
         weight.tensor.dtype() == table->dtype();
}

}  // namespace

bool HoldsRopeFactors(const v1::ModelTensor& tensor) {
  return tensor.block_type().empty() &&
         IsOneOf(tensor.name(),
                 "rope_freqs.weight rope_factors_long.weight "
                 "rope_factors_short.weight");
}

absl::StatusOr<Preset> Preset::For(const v1::ModelPlan& model) {
  TW_RETURN_IF_ERROR(CheckArchitectures(model));
  const DefaultFloatEnvironment environment;
  Preset preset(model);
  // The last network has the tensors that no architecture holds for.
  std::vector<std::vector<const v1::ModelTensor*>> tensors(
      model.architectures_size() + 1);
  for (const v1::ModelTensor& tensor : model.tensors()) {
    preset.network_of_.push_back(ArchitectureOf(model, tensor.name()));
    tensors[preset.network_of_.back()].push_back(&tensor);
  }
  for (int i = 0; i < std::ssize(tensors); ++i) {
    const v1::Architecture& architecture =
        i < model.architectures_size() ? model.architectures(i)
                                       : v1::Architecture::default_instance();
    absl::StatusOr<Network> network = Network::Of(architecture, tensors[i]);
    const absl::Status status =
        network.ok() ? FindGroupsByName(*network, tensors[i], preset.groups_)
                     : network.status();
    TW_RETURN_IF_ERROR(architecture.prefix().empty()
                           ? status
                           : InContext(Quote(architecture.prefix()), status));
    preset.networks_.push_back(*std::move(network));
  }
  TW_RETURN_IF_ERROR(FindGroupsByUse(model, preset.groups_.members));
  preset.PairGlobalScales();
  return preset;
}

// GGUF calls the global scale of NAME.weight NAME.scale.
void Preset::PairGlobalScales() {
  absl::flat_hash_map<absl::string_view, const v1::ModelTensor*> matrices;
  for (const v1::ModelTensor& tensor : model_->tensors()) {
    if (tensor.block_type() == "NVFP4")
      matrices[absl::StripSuffix(tensor.name(), ".weight")] = &tensor;
  }
  for (const v1::ModelTensor& tensor : model_->tensors()) {
    absl::string_view stem = tensor.name();
    if (tensor.dtype() == v1::FLOAT32 && absl::ConsumeSuffix(&stem, ".scale") &&
        matrices.contains(stem)) {
      partners_[&tensor] = matrices[stem];
      partners_[matrices[stem]] = &tensor;
    }
  }
}

bool Preset::YieldsToStrategy(int index) const {
  const v1::ModelTensor& tensor = model_->tensors(index);
  if (groups_.members.contains(&tensor) || !tensor.block_type().empty() ||
      HoldsRopeFactors(tensor))
    return false;
  const DTypeInfo& type = InfoOf(tensor.dtype());
  if (type.is_integer()) return true;
  const Role role = Weight(NetworkOf(index), tensor).role;
  return !tensor.use().positive() &&
         (role == Role::kMatrix || role == Role::kHead ||
          role == Role::kTokens || role == Role::kPositions ||
          role == Role::kUnknown);
}

Guess Preset::GuessAt(int index) const {
  const v1::ModelTensor& tensor = model_->tensors(index);
  if (groups_.members.contains(&tensor) || groups_.unfillable.contains(&tensor))
    return Guess::kWeight;
  if (HoldsRopeFactors(tensor)) return Guess::kRopeFactors;
  const Weight weight(NetworkOf(index), tensor);
  if (weight.role == Role::kPositionIds || weight.role == Role::kCounter ||
      (weight.role == Role::kExpertIds && NetworkOf(index).experts))
    return Guess::kWeight;
  if (tensor.use().may_be_table() ||
      (tensor.use().role() == v1::TensorUse::ROLE_UNSPECIFIED &&
       IsNamedLikeTable(weight.name, weight.shape)))
    return Guess::kTable;
  const DTypeInfo* type = FindDType(tensor.dtype());
  return type != nullptr && type->is_integer() ? Guess::kIndex : Guess::kWeight;
}

absl::StatusOr<Choice> Preset::Choose(int index, StreamKey stream) const {
  const DefaultFloatEnvironment environment;
  const v1::ModelTensor& tensor = model_->tensors(index);
  const Network& network = NetworkOf(index);
  if (const auto cause = groups_.unfillable.find(&tensor);
      cause != groups_.unfillable.end())
    return cause->second;
  if (const auto member = groups_.members.find(&tensor);
      member != groups_.members.end()) {
    return ChooseQuantized(member->second, tensor, network, stream);
  }
  if (HoldsRopeFactors(tensor)) {
    return Choice{ConstantSpec(tensor.dtype(), tensor.shape(), 1),
                  "rotary factors", kUnstretched};
  }
  const Weight weight(network, tensor);
  const auto partner = partners_.find(&tensor);
  if (!tensor.block_type().empty()) {
    const Target target = TargetOf(weight, network);
    if (target.distribution != Target::kNormal) {
      return Invalid("a ", target.reason, " cannot be drawn in blocks of ",
                     Quote(tensor.block_type()));
    }
    const double std =
        partner == partners_.end() ? target.spread : kStdUnderGlobalScale;
    TW_ASSIGN_OR_RETURN(Spec spec, BlockTensorSpec(tensor.block_type(),
                                                   weight.shape, std, stream));
    return Choice{std::move(spec),
                  absl::StrCat(tensor.block_type(), " ", target.reason),
                  target.warning};
  }

  const DTypeInfo& type = InfoOf(tensor.dtype());
  if (partner != partners_.end()) {
    const Target target = TargetOf(Weight(network, *partner->second), network);
    return Choice{ConstantSpec(type.dtype, weight.shape,
                               target.spread / kStdUnderGlobalScale),
                  "global scale of NVFP4 " + target.reason};
  }
  if (weight.role == Role::kPositionIds)
    return Choice{CountingSpec(type.dtype, weight.shape), "position ids"};
  if (weight.role == Role::kCounter)
    return Choice{ConstantSpec(type.dtype, weight.shape, 0), "counter"};
  if (weight.role == Role::kExpertIds && network.experts) {
    return Choice{
        UniformSpec(stream, type.dtype, weight.shape, 0, *network.experts - 1),
        "ids of experts"};
  }
  if (type.is_integer()) {
    return Invalid(
        "these integers may be learned, and belong to no known scheme of "
        "quantisation");
  }
  if (type.is_exponent_only()) {
    return Choice{ConstantSpec(type.dtype, weight.shape, 1),
                  "scales of no known codes",
                  "no codes were found for these scales, so they are 1"};
  }
  if (IsCacheScale(weight, network))
    return Choice{ActivationScaleSpec(tensor, v1::FLOAT8_E4M3FN),
                  "scale of activations"};

  const bool is_copy = IsCopyOfTiedTable(weight, network);
  if (is_copy && !stream.name.empty() && &tensor != network.tied_table)
    stream.name = network.tied_table->name();
  Target target = TargetOf(
      is_copy ? Weight(network, *network.tied_table) : weight, network);
  return Choice{target.AsFloats(stream, type.dtype, weight.shape),
                std::move(target.reason), std::move(target.warning)};
}

}  // namespace tensorwell::realistic
