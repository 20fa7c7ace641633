// The ways in which checkpoints store quantised weights. The names and dtypes
// of a layer's tensors say which it is, and the config adds its settings.
#include "core/plan/realistic/schemes.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/plan/realistic/layouts.h"
#include "core/plan/realistic/storage.h"

namespace tensorwell::realistic {
namespace {

// The settings of the weights in each of compressed-tensors' groups of layers.
using WeightSettings = std::vector<Config>;

struct SchemeSettings {
  Config config;
  WeightSettings weights;
};

// Real configs may have a group for each layer, but few distinct settings.
absl::StatusOr<WeightSettings> DistinctWeightSettings(const Config& config) {
  constexpr size_t kMostSettings = 64;
  const auto essence = [](const Config& weights) {
    return std::tuple(
        weights.Text("type") == "float", weights.Positive({"num_bits"}),
        weights.Positive({"group_size"}), weights.Flag("symmetric"));
  };
  WeightSettings distinct;
  for (const Config& group : config.Child("config_groups").Children()) {
    const Config weights = group.Child("weights");
    if (std::ranges::find(distinct, essence(weights), essence) ==
        distinct.end())
      distinct.push_back(weights);
    if (distinct.size() > kMostSettings)
      return OverLimit("config_groups may have ", kMostSettings,
                       " distinct settings at most");
  }
  return distinct;
}

absl::Status Misfit(const QuantizedGroup& group, absl::string_view scheme) {
  return Invalid("codes of shape ", FormatShape(group.codes->shape()),
                 " and scales of shape ", FormatShape(group.scales->shape()),
                 " do not fit ", scheme);
}

absl::Status SetPackedBits(int64_t bits, absl::string_view scheme,
                           QuantizedGroup& group) {
  if (bits > 8 || !IsPackableWidth(static_cast<int>(bits))) {
    return Invalid("the realistic preset fills ", scheme,
                   " of 2, 4 or 8 bits, not of ", bits);
  }
  group.bits = static_cast<int>(bits);
  group.is_packed = true;
  group.scheme = absl::StrCat(bits, "-bit ", scheme);
  return absl::OkStatus();
}

// Both have scales [groups, out] and zeros [groups, out / p], with p codes to
// an int32. GPTQ's codes are [in / p, out], and AWQ's [in, out / p].
absl::Status ReadGptqOrAwq(const SchemeSettings& settings,
                           QuantizedGroup& group) {
  const Config& config = settings.config;
  if (group.zeros == nullptr || group.codes->shape_size() != 2 ||
      group.scales->shape_size() != 2 || group.zeros->shape_size() != 2 ||
      std::ranges::count(group.scales->shape(), 0) > 0) {
    return Misfit(group, "GPTQ or AWQ, which also need qzeros");
  }
  const int64_t groups = group.scales->shape(0);
  const int64_t outputs = group.scales->shape(1);
  const bool is_gptq = group.codes->shape(1) == outputs;
  if (!is_gptq && group.codes->shape(1) != group.zeros->shape(1))
    return Misfit(group, "GPTQ or AWQ's GEMM layout");
  TW_RETURN_IF_ERROR(SetPackedBits(32 * group.zeros->shape(1) / outputs,
                                   is_gptq ? "GPTQ" : "AWQ", group));
  const int64_t inputs =
      group.codes->shape(0) * (is_gptq ? 32 / group.bits : 1);
  group.float_shape = {outputs, inputs};
  group.fan_in = static_cast<double>(std::max<int64_t>(inputs, 1));
  // Only the config can tell the size if the last group is short.
  const auto stated =
      static_cast<int64_t>(config.Positive({"group_size"}).value_or(0));
  const bool stated_fits =
      stated > 0 && (inputs + stated - 1) / stated == groups;
  group.group_size = stated_fits
                         ? stated
                         : std::max<int64_t>((inputs + groups - 1) / groups, 1);
  group.groups_are_shuffled = config.Flag("desc_act") == true;
  group.zeros_vary = is_gptq ? config.Flag("sym") == false
                             : config.Flag("zero_point") != false;
  group.zeros_are_less_one = is_gptq &&
                             config.Text("checkpoint_format") != "gptq_v2" &&
                             config.Text("format") != "gptq_v2";
  return absl::OkStatus();
}

// The settings that the shapes of a layer allow, if they agree on the bits.
std::optional<Config> SettingsOfPacked(const WeightSettings& candidates,
                                       const QuantizedGroup& group) {
  const auto row_bits = static_cast<double>(32 * group.float_shape.back());
  const auto groups = static_cast<double>(
      group.scales->shape().empty() ? 1 : *group.scales->shape().rbegin());
  std::optional<Config> found;
  for (const Config& weights : candidates) {
    const auto bits = weights.Positive({"num_bits"});
    if (!bits || weights.Text("type") == "float") continue;
    const double inputs = row_bits / *bits;
    if (candidates.size() > 1 &&
        std::ceil(inputs / weights.Positive({"group_size"}).value_or(inputs)) !=
            groups)
      continue;
    if (found && found->Positive({"num_bits"}) != bits) return std::nullopt;
    found = weights;
  }
  return found;
}

// Codes [out, in / p], each stored with half its range added.
absl::Status ReadCompressedPacked(const SchemeSettings& settings,
                                  QuantizedGroup& group) {
  const std::optional<Config> found = SettingsOfPacked(settings.weights, group);
  if (!found)
    group.warning = "no config tells the bits of a code, so 4 are assumed";
  const Config weights = found.value_or(Config());
  TW_RETURN_IF_ERROR(SetPackedBits(
      static_cast<int64_t>(weights.Positive({"num_bits"}).value_or(4)),
      "compressed-tensors", group));
  const int64_t inputs = group.float_shape.back() *= 32 / group.bits;
  group.fan_in = static_cast<double>(std::max<int64_t>(inputs, 1));
  group.zero = 1 << (group.bits - 1);
  group.zeros_vary = weights.Flag("symmetric") != true;
  const int64_t groups = std::max<int64_t>(
      group.scales->shape().empty() ? 1 : *group.scales->shape().rbegin(), 1);
  group.group_size = std::max<int64_t>((inputs + groups - 1) / groups, 1);
  group.groups_are_shuffled = true;
  return absl::OkStatus();
}

// Codes [..., in / 2]. Scales are powers of two, or else under a global one.
absl::Status ReadFp4(const SchemeSettings& settings, QuantizedGroup& group) {
  const DTypeInfo& scales = InfoOf(group.scales->dtype());
  const bool is_mx = scales.is_integer() || scales.is_exponent_only();
  if (scales.size != 1 || is_mx == (group.global_scale != nullptr)) {
    const absl::string_view algorithm = settings.config.Text("quant_algo");
    return Invalid(
        "bytes under scales of ", scales.name,
        group.global_scale == nullptr ? " with no" : " with a",
        " global scale are neither MXFP4 nor NVFP4",
        algorithm.empty() ? "" : "; the quant_algo is " + Quote(algorithm));
  }
  group.scheme = is_mx ? "MXFP4" : "NVFP4";
  group.is_fp4 = true;
  // ModelOpt's stacks are [expert, in / 2, out], with a scale for each output.
  const bool is_transposed = group.codes->shape_size() == 3 &&
                             group.scales->shape_size() == 3 &&
                             group.codes->shape(2) == group.scales->shape(2);
  int64_t& inputs =
      is_transposed ? group.float_shape[1] : group.float_shape.back();
  inputs *= 2;
  group.fan_in = static_cast<double>(std::max<int64_t>(inputs, 1));
  return absl::OkStatus();
}

// compressed-tensors stores the reciprocals of global scales.
absl::Status ReadCompressedFp4(const SchemeSettings& settings,
                               QuantizedGroup& group) {
  group.global_scales_divide = true;
  return ReadFp4(settings, group);
}

// Codes [..., in / 32, 16].
absl::Status ReadFp4Blocks(const SchemeSettings& settings,
                           QuantizedGroup& group) {
  if (group.float_shape.size() < 3) return Misfit(group, "MXFP4 blocks");
  const int64_t bytes = group.float_shape.back();
  group.float_shape.pop_back();
  group.float_shape.back() *= bytes;
  return ReadFp4(settings, group);
}

// One code to an element, under scales of any block.
absl::Status ReadUnpacked(const SchemeSettings& settings,
                          QuantizedGroup& group) {
  const DTypeInfo& codes = InfoOf(group.codes->dtype());
  const DTypeInfo& scales = InfoOf(group.scales->dtype());
  if (codes.is_integer() && scales.size == 1) return ReadFp4(settings, group);
  group.scheme = std::string(codes.name);
  group.scales_are_powers_of_two = settings.config.Text("scale_fmt") == "ue8m0";
  if (codes.is_float()) return absl::OkStatus();
  // 4-bit codes may have a byte each.
  group.bits = 8;
  for (const Config& weights : settings.weights) {
    if (weights.Text("type") == "float") continue;
    if (settings.weights.size() == 1 && weights.Positive({"num_bits"}) == 4)
      group.bits = 4;
    group.zeros_vary |= weights.Flag("symmetric") == false;
  }
  return absl::OkStatus();
}

struct Reader {
  const Layout* layout;
  absl::Status (*read)(const SchemeSettings&, QuantizedGroup&);
};

// The first row that fits decides.
constexpr Reader kReaders[] = {
    {&kGptqOrAwq, ReadGptqOrAwq},
    {&kCompressedPacked, ReadCompressedPacked},
    {&kCompressedFp4, ReadCompressedFp4},
    {&kFp4Blocks, ReadFp4Blocks},
    {&kModelOptFp4, ReadFp4},
    {&kUnpacked, ReadUnpacked},
    {&kStackedFp4, ReadFp4},
    {&kStackedUnpacked, ReadUnpacked},
};

bool MayHoldCodes(const v1::ModelTensor& tensor) {
  const DTypeInfo* type = FindDType(tensor.dtype());
  return type != nullptr && tensor.shape_size() >= 2 &&
         (type->is_integer() ? type->bits <= 32 : type->bits <= 8);
}

class GroupFinder {
 public:
  GroupFinder(SchemeSettings settings,
              const std::vector<const v1::ModelTensor*>& tensors,
              GroupMembers& members)
      : settings_(std::move(settings)), members_(members) {
    for (const v1::ModelTensor* tensor : tensors) {
      const DTypeInfo* type = FindDType(tensor->dtype());
      if (type != nullptr && (type->is_float() || type->is_integer()) &&
          !tensor->has_use() && HasUnpackableShape(*tensor)) {
        by_name_[tensor->name()] = tensor;
      }
    }
  }

  // Adds the group of `codes`, if that is what the tensor holds.
  absl::Status Try(const v1::ModelTensor& codes) {
    if (Find(codes.name(), "") != &codes || members_.contains(&codes))
      return absl::OkStatus();
    for (const Reader& reader : kReaders) {
      const Layout& layout = *reader.layout;
      absl::string_view stem = codes.name();
      if (IsOneOf(InfoOf(codes.dtype()).name, layout.dtypes) &&
          absl::ConsumeSuffix(&stem, layout.codes) &&
          FindPart(stem, layout.scales) != nullptr) {
        return Add(reader, stem, codes);
      }
    }
    return absl::OkStatus();
  }

 private:
  const v1::ModelTensor* Find(absl::string_view stem,
                              absl::string_view ending) const {
    const auto found = by_name_.find(absl::StrCat(stem, ending));
    return found == by_name_.end() ? nullptr : found->second;
  }

  const v1::ModelTensor* FindPart(absl::string_view stem,
                                  absl::string_view endings) const {
    for (const absl::string_view ending :
         absl::StrSplit(endings, ' ', absl::SkipEmpty())) {
      if (const v1::ModelTensor* tensor = Find(stem, ending)) return tensor;
    }
    return nullptr;
  }

  absl::Status Add(const Reader& reader, absl::string_view stem,
                   const v1::ModelTensor& codes) {
    using enum QuantizedGroup::Part;
    const Layout& layout = *reader.layout;
    const auto group = std::make_shared<QuantizedGroup>();
    GroupMembers parts;
    const auto join = [&](const v1::ModelTensor* tensor,
                          QuantizedGroup::Part part) {
      if (tensor != nullptr) parts[tensor] = {group, part};
      return tensor;
    };
    group->codes = join(&codes, kCodes);
    group->scales = join(FindPart(stem, layout.scales), kScales);
    group->zeros = join(FindPart(stem, layout.zeros), kZeros);
    group->global_scale =
        join(FindPart(stem, layout.global_scale), kGlobalScale);
    join(FindPart(stem, layout.group_index), kGroupIndex);
    const v1::ModelTensor* shape = join(FindPart(stem, layout.shape), kShape);
    if (shape != nullptr &&
        (shape->shape_size() != 1 || shape->shape(0) != codes.shape_size())) {
      return Invalid(Quote(shape->name()),
                     " must have an element for each of its axes");
    }
    join(FindPart(stem, layout.input_scale), kInputScale);
    join(FindPart(stem, layout.input_zero), kInputZero);
    group->float_name =
        absl::StrCat(stem, absl::EndsWith(stem, ".") ? "weight" : "");
    if (stem.empty()) group->float_name = "weight";
    group->float_shape.assign(codes.shape().begin(), codes.shape().end());
    TW_RETURN_IF_ERROR(reader.read(settings_, *group));
    for (const auto& [tensor, member] : parts) members_[tensor] = member;
    return absl::OkStatus();
  }

  SchemeSettings settings_;
  GroupMembers& members_;
  absl::flat_hash_map<absl::string_view, const v1::ModelTensor*> by_name_;
};

}  // namespace

absl::Status FindGroupsByName(
    const Network& network, const std::vector<const v1::ModelTensor*>& tensors,
    Groups& groups) {
  const absl::Status method = CheckMethod(network.quantization);
  TW_ASSIGN_OR_RETURN(WeightSettings weights,
                      DistinctWeightSettings(network.quantization));
  GroupFinder finder({network.quantization, std::move(weights)}, tensors,
                     groups.members);
  for (const v1::ModelTensor* tensor : tensors) {
    if (!MayHoldCodes(*tensor)) continue;
    const absl::Status status = method.ok() ? finder.Try(*tensor) : method;
    if (!status.ok()) groups.unfillable[tensor] = status;
  }
  return absl::OkStatus();
}

}  // namespace tensorwell::realistic
