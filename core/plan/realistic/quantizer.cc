#include "core/plan/realistic/quantizer.h"

#include <google/protobuf/util/message_differencer.h>

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/plan/name_patterns.h"
#include "core/plan/realistic/preset.h"
#include "core/plan/realistic/storage.h"
#include "core/plan/realistic/targets.h"

namespace tensorwell::realistic {
namespace {

using Parts = std::vector<v1::ModelTensor>;

constexpr const char* kSkipLists[] = {
    "modules_to_not_convert", "ignored_layers", "exclude_modules", "ignore"};
constexpr char kGptqList[] = "modules_in_block_to_quantize";

absl::Status CheckList(const Config& config, const char* key) {
  const google::protobuf::Value& value = config.Member(key);
  return !config.Has(key) || value.has_null_value() || value.has_list_value()
             ? absl::OkStatus()
             : Invalid(key, " must be a list");
}

// GPTQ and AWQ leave these out even where the config does not list them.
bool IsRouterOrTower(const TensorName& name) {
  return IsInTower(name) || HasWord(name.path, "projector router") ||
         IsOneOf(name.module, "gate shared_expert_gate") ||
         name.parent == "gate";
}

// The quantiser of one network.
class Quantizer {
 public:
  explicit Quantizer(const Network& network)
      : network_(network),
        config_(network.quantization),
        method_(MethodOf(config_)) {}

  // `layers` are all those of the network.
  absl::Status Prepare(const std::vector<const v1::ModelTensor*>& layers) {
    TW_RETURN_IF_ERROR(CheckMethod(config_));
    for (const char* key : kSkipLists)
      TW_RETURN_IF_ERROR(CheckList(config_, key));
    TW_RETURN_IF_ERROR(CheckList(config_, kGptqList));
    if (method_ == "compressed-tensors") return ReadGroups();
    TW_RETURN_IF_ERROR(CheckDynamic());
    return FindSkipped(layers);
  }

  // None for a layer that stays as it is.
  absl::StatusOr<Parts> PartsFor(const v1::ModelTensor& tensor) const {
    const std::optional<Config> own = OwnSettings(tensor);
    const bool is_stack = tensor.shape_size() == 3;
    const bool is_conv1d = tensor.layer().kind() == v1::Layer::CONV1D;
    // MXFP4 is for stacked experts alone, and only GPTQ replaces a Conv1D.
    if (!own || (method_ == "mxfp4" && !is_stack) ||
        (is_conv1d && method_ != "gptq"))
      return Parts();
    const bool is_transposed =
        is_stack ? IsTransposed(Weight(network_, tensor), network_,
                                Family::kTransposedExperts)
                 : is_conv1d;
    if (is_stack && method_ != "mxfp4" &&
        (is_transposed || !IsOneOf(method_, "fp8 mxfp8"))) {
      return Invalid("it is a stack of experts, whose layout in ", method_,
                     " is unknown");
    }
    const auto extents = tensor.shape().end() - 2;
    Matrix matrix = {.stack = Shape(tensor.shape().begin(), extents),
                     .rows = extents[0],
                     .columns = extents[1],
                     .dtype = tensor.dtype(),
                     .config = config_,
                     .own = *own};
    if (is_transposed) std::swap(matrix.rows, matrix.columns);
    TW_ASSIGN_OR_RETURN(Parts parts, PartsOf(matrix));
    const absl::string_view stem = absl::StripSuffix(tensor.name(), ".weight");
    for (v1::ModelTensor& part : parts) {
      // Stacked experts have no module of their own: down_proj_scale.
      absl::string_view ending = part.name();
      const bool replaces_weight =
          is_stack && absl::ConsumePrefix(&ending, "weight");
      part.set_name(absl::StrCat(
          stem, replaces_weight ? "" : (is_stack ? "_" : "."), ending));
    }
    return parts;
  }

 private:
  absl::string_view ModuleOf(const v1::ModelTensor& tensor) const {
    return absl::StripSuffix(
        absl::string_view(tensor.name()).substr(network_.prefix_size),
        ".weight");
  }

  absl::Status ReadGroups() {
    const std::vector<Config> groups =
        config_.Child("config_groups").Children();
    if (groups.empty()) return Invalid("config_groups must hold a group");
    for (const Config& group : groups) {
      for (const absl::string_view target : group.Texts("targets"))
        group_of_target_.try_emplace(target, group);
    }
    for (const absl::string_view target : config_.Texts("ignore"))
      ignored_targets_.insert(target);
    return absl::OkStatus();
  }

  // A layer is filled by its shapes, in which only two settings show.
  absl::Status CheckDynamic() const {
    const google::protobuf::Value& dynamic = config_.Member("dynamic");
    if (config_.Has("dynamic") && !dynamic.has_null_value() &&
        !dynamic.has_struct_value())
      return Invalid("dynamic must be an object");
    for (const Config& changes : config_.Child("dynamic").Children()) {
      for (const absl::string_view key : changes.Keys()) {
        if (!IsOneOf(key, "bits group_size") &&
            !google::protobuf::util::MessageDifferencer::Equals(
                changes.Member(key), config_.Member(key))) {
          return Invalid("dynamic may change bits and group_size, not ",
                         Quote(key));
        }
      }
    }
    return absl::OkStatus();
  }

  // An entry of a skip list stands for any whole components of a name. GPTQ's
  // own list has the endings of those that it does not skip.
  absl::Status FindSkipped(const std::vector<const v1::ModelTensor*>& layers) {
    std::vector<std::string> patterns;
    for (const char* key : kSkipLists) {
      for (const absl::string_view entry : config_.Texts(key))
        patterns.push_back(absl::StrCat("*.", entry, ".*"));
    }
    const auto skipping = std::ssize(patterns);
    for (const absl::string_view ending : config_.Texts(kGptqList))
      patterns.push_back(absl::StrCat("*", ending, "."));
    std::vector<std::string> names;
    names.reserve(layers.size());
    for (const v1::ModelTensor* layer : layers)
      names.push_back(absl::StrCat(".", ModuleOf(*layer), "."));
    using Views = std::vector<absl::string_view>;
    TW_ASSIGN_OR_RETURN(
        const std::vector<int> matches,
        FirstMatches(Views(patterns.begin(), patterns.end()),
                     Views(names.begin(), names.end()), kMaxMatchSteps, nullptr,
                     /*optional=*/std::vector(patterns.size(), true)));
    for (size_t i = 0; i < layers.size(); ++i) {
      if (matches[i] == kNoPattern ? std::ssize(patterns) > skipping
                                   : matches[i] < skipping)
        skipped_.insert(layers[i]);
    }
    return absl::OkStatus();
  }

  // None if the config leaves the layer out.
  std::optional<Config> OwnSettings(const v1::ModelTensor& tensor) const {
    if (method_ == "compressed-tensors") return GroupOf(tensor);
    if (skipped_.contains(&tensor)) return std::nullopt;
    if (tensor.layer().kind() == v1::Layer::HEAD
            ? config_.Flag("lm_head") != true
            : IsOneOf(method_, "gptq awq") &&
                  IsRouterOrTower(network_.NameOf(tensor.name())))
      return std::nullopt;
    const Config dynamic = config_.Child("dynamic");
    for (const std::string& pattern : tensor.layer().matches()) {
      if (!dynamic.Has(pattern)) continue;
      if (pattern.starts_with("-:")) return std::nullopt;
      return dynamic.Child(pattern);
    }
    return Config();
  }

  // A target is a name, an expression or a class, and they count in that order.
  std::optional<Config> GroupOf(const v1::ModelTensor& tensor) const {
    std::vector<absl::string_view> targets = {ModuleOf(tensor)};
    targets.insert(targets.end(), tensor.layer().matches().begin(),
                   tensor.layer().matches().end());
    targets.emplace_back("Linear");
    std::optional<Config> group;
    for (const absl::string_view target : targets) {
      if (ignored_targets_.contains(target)) return std::nullopt;
      const auto found = group_of_target_.find(target);
      if (!group && found != group_of_target_.end()) group = found->second;
    }
    return group && !group->Child("weights").empty() ? group : std::nullopt;
  }

  const Network& network_;
  const Config& config_;
  std::string method_;
  absl::flat_hash_set<const v1::ModelTensor*> skipped_;
  absl::flat_hash_map<absl::string_view, Config> group_of_target_;
  absl::flat_hash_set<absl::string_view> ignored_targets_;
};

using PartsByLayer = absl::flat_hash_map<const v1::ModelTensor*, Parts>;

absl::Status Quantize(const Network& network,
                      const std::vector<const v1::ModelTensor*>& layers,
                      PartsByLayer& stored) {
  Quantizer quantizer(network);
  TW_RETURN_IF_ERROR(quantizer.Prepare(layers));
  const size_t before = stored.size();
  for (const v1::ModelTensor* layer : layers) {
    absl::StatusOr<Parts> parts = quantizer.PartsFor(*layer);
    TW_RETURN_IF_ERROR(InContext(Quote(layer->name()), parts.status()));
    if (!parts->empty()) stored[layer] = *std::move(parts);
  }
  return stored.size() > before ? absl::OkStatus()
                                : Invalid("it covers no layer of the model");
}

}  // namespace

absl::Status QuantizeLayers(v1::ModelPlan& model) {
  TW_ASSIGN_OR_RETURN(const Preset preset, Preset::For(model));
  std::map<const Network*, std::vector<const v1::ModelTensor*>> layers;
  for (int i = 0; i < model.tensors_size(); ++i) {
    const v1::ModelTensor& tensor = model.tensors(i);
    if (!tensor.has_layer()) continue;
    const DTypeInfo* type = FindDType(tensor.dtype());
    if (tensor.layer().kind() == v1::Layer::KIND_UNSPECIFIED ||
        type == nullptr || !type->is_float() || tensor.shape_size() < 2 ||
        tensor.shape_size() > 3) {
      return Invalid("tensor ", Quote(tensor.name()),
                     ": a layer needs a kind, ",
                     "and a float tensor of two or three axes");
    }
    const Network& network = preset.NetworkOf(i);
    if (!network.quantization.empty()) layers[&network].push_back(&tensor);
  }
  PartsByLayer stored;
  for (const auto& [network, own_layers] : layers) {
    TW_RETURN_IF_ERROR(InContext("quantization_config",
                                 Quantize(*network, own_layers, stored)));
  }
  google::protobuf::RepeatedPtrField<v1::ModelTensor> tensors;
  for (const v1::ModelTensor& tensor : model.tensors()) {
    const auto parts = stored.find(&tensor);
    if (parts == stored.end()) {
      *tensors.Add() = tensor;
    } else {
      tensors.Add(parts->second.begin(), parts->second.end());
    }
  }
  *model.mutable_tensors() = std::move(tensors);
  return absl::OkStatus();
}

}  // namespace tensorwell::realistic
