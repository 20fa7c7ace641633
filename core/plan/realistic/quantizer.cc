#include "core/plan/realistic/quantizer.h"

#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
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

bool IsRouter(const TensorName& name) {
  return HasWord(name.path, "router") ||
         IsOneOf(name.module, "gate shared_expert_gate") ||
         name.parent == "gate";
}

// Whether the layer is the one by which its attention makes keys.
bool MakesCachedKeys(const TensorName& name) {
  return IsOneOf(name.module, "k_proj kv_b_proj qkv_proj query_key_value") &&
         name.parent != "linear_attn" && !IsInTower(name);
}

// Texts to look for in a name, from any of its dots on. Real skip lists have
// hundreds of entries, for tens of thousands of experts.
class Infixes {
 public:
  static constexpr size_t kLongest = 256;

  explicit Infixes(const std::set<std::string>& texts) {
    for (const std::string& text : texts) {
      if (sorted_.empty() || !text.starts_with(sorted_.back()))
        sorted_.push_back(text);
    }
  }

  bool OccurIn(std::string_view name) const {
    for (size_t dot = 0; dot < name.size(); dot = name.find('.', dot + 1)) {
      const std::string_view rest = name.substr(dot);
      const auto next = std::ranges::upper_bound(sorted_, rest, std::less<>());
      if (next != sorted_.begin() && rest.starts_with(*(next - 1))) return true;
    }
    return false;
  }

 private:
  std::vector<std::string> sorted_;  // None starts with another.
};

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
    if (method_ != "modelopt" && config_.Has("quantized_layers"))
      return Invalid("quantized_layers cannot be laid over ", method_);
    TW_RETURN_IF_ERROR(method_ == "compressed-tensors" ? ReadGroups()
                                                       : CheckDynamic());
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
    if (is_stack && IsOneOf(method_, "gptq awq compressed-tensors")) {
      return Invalid("it is a stack of experts, which ", method_,
                     " stores as a layer each");
    }
    const auto extents = tensor.shape().end() - 2;
    Matrix matrix = {.stack = Shape(tensor.shape().begin(), extents),
                     .rows = extents[0],
                     .columns = extents[1],
                     .dtype = tensor.dtype(),
                     .config = config_,
                     .own = *own,
                     .is_transposed = is_transposed};
    if (is_transposed) std::swap(matrix.rows, matrix.columns);
    TW_ASSIGN_OR_RETURN(Parts parts, PartsOf(matrix));
    const absl::string_view stem = absl::StripSuffix(tensor.name(), ".weight");
    for (v1::ModelTensor& part : parts) {
      // Stacked experts have no module of their own: down_proj_scale.
      absl::string_view ending = part.name();
      const bool replaces_weight =
          is_stack && (absl::ConsumePrefix(&ending, "weight") ||
                       absl::StartsWith(ending, "_"));
      part.set_name(absl::StrCat(
          stem, replaces_weight ? "" : (is_stack ? "_" : "."), ending));
    }
    return parts;
  }

 private:
  // The layer's module, under each of its names.
  std::vector<absl::string_view> ModulesOf(
      const v1::ModelTensor& tensor) const {
    std::vector<absl::string_view> modules;
    for (int i = 0; i <= tensor.tied_names_size(); ++i) {
      modules.push_back(absl::StripSuffix(
          absl::ClippedSubstr(NameAt(tensor, i), network_.prefix_size),
          ".weight"));
    }
    return modules;
  }

  absl::Status ReadGroups() {
    const std::vector<Config> groups =
        config_.Child("config_groups").Children();
    if (groups.empty()) return Invalid("config_groups must hold a group");
    for (const Config& group : groups) {
      for (const absl::string_view target : group.Texts("targets"))
        group_of_target_.try_emplace(target, group);
    }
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
    std::set<std::string> plain;
    std::vector<std::string> patterns;
    for (const char* key : kSkipLists) {
      for (const absl::string_view entry : config_.Texts(key)) {
        listed_.insert(entry);
        absl::string_view start = entry;
        const bool is_open = absl::ConsumeSuffix(&start, "*");
        if (start.size() <= Infixes::kLongest &&
            start.find_first_of("*?") == absl::string_view::npos) {
          plain.insert(absl::StrCat(".", start, is_open ? "" : "."));
        } else if (!absl::StartsWith(entry, "re:")) {
          patterns.push_back(absl::StrCat("*.", entry, ".*"));
        }
      }
    }
    const auto skipping = std::ssize(patterns);
    for (const absl::string_view ending : config_.Texts(kGptqList))
      patterns.push_back(absl::StrCat("*", ending, "."));
    std::vector<std::string> names;
    std::vector<const v1::ModelTensor*> owners;
    for (const v1::ModelTensor* layer : layers) {
      for (const absl::string_view module : ModulesOf(*layer)) {
        names.push_back(absl::StrCat(".", module, "."));
        owners.push_back(layer);
      }
    }
    using Views = std::vector<absl::string_view>;
    TW_ASSIGN_OR_RETURN(
        const std::vector<int> matches,
        FirstMatches(Views(patterns.begin(), patterns.end()),
                     Views(names.begin(), names.end()), kMaxMatchSteps, nullptr,
                     /*optional=*/std::vector(patterns.size(), true)));
    const Infixes infixes(plain);
    absl::flat_hash_set<const v1::ModelTensor*> chosen;
    for (size_t i = 0; i < names.size(); ++i) {
      if (infixes.OccurIn(names[i]) ||
          (matches[i] != kNoPattern && matches[i] < skipping))
        skipped_.insert(owners[i]);
      if (matches[i] >= skipping) chosen.insert(owners[i]);
    }
    for (const v1::ModelTensor* layer : layers) {
      if (std::ssize(patterns) > skipping && !chosen.contains(layer))
        skipped_.insert(layer);
    }
    return absl::OkStatus();
  }

  // None if the config leaves the layer out.
  std::optional<Config> OwnSettings(const v1::ModelTensor& tensor) const {
    const TensorName name = network_.NameOf(tensor.name());
    const bool is_tower = IsInTower(name) || HasWord(name.path, "projector");
    const auto is_listed = [&](const std::string& expression) {
      return listed_.contains(expression);
    };
    if (skipped_.contains(&tensor) ||
        std::ranges::any_of(tensor.layer().matches(), is_listed) ||
        (is_tower && network_.quantizes_text_alone))
      return std::nullopt;
    if (method_ == "compressed-tensors") return GroupOf(tensor);
    if (method_ == "modelopt") {
      if (config_.Text("quant_algo") == "MIXED_PRECISION")
        return MixedPrecisionOf(tensor);
      if (config_.Text("quant_algo").empty()) return std::nullopt;
    }
    // Quantisers leave these out even where the config does not list them.
    if (tensor.layer().kind() == v1::Layer::HEAD
            ? config_.Flag("lm_head") != true
            : (IsOneOf(method_, "gptq awq modelopt") && IsRouter(name)) ||
                  (IsOneOf(method_, "gptq awq") && is_tower))
      return std::nullopt;
    const Config dynamic = config_.Child("dynamic");
    for (const std::string& pattern : tensor.layer().matches()) {
      if (!dynamic.Has(pattern)) continue;
      if (pattern.starts_with("-:")) return std::nullopt;
      return dynamic.Child(pattern);
    }
    return Config();
  }

  // ModelOpt lists a layer, or a module that holds it.
  std::optional<Config> MixedPrecisionOf(const v1::ModelTensor& tensor) const {
    const Config layers = config_.Child("quantized_layers");
    for (absl::string_view module : ModulesOf(tensor)) {
      // An expert's layer lies two below `experts`.
      for (int level = 0; level < 3; ++level) {
        if (Config own = layers.Child(module); !own.empty()) return own;
        module = module.substr(0, module.rfind('.'));
      }
    }
    return std::nullopt;
  }

  // A target is a name, an expression or a class, and they count in that order.
  std::optional<Config> GroupOf(const v1::ModelTensor& tensor) const {
    std::vector<absl::string_view> targets = ModulesOf(tensor);
    targets.insert(targets.end(), tensor.layer().matches().begin(),
                   tensor.layer().matches().end());
    targets.emplace_back("Linear");
    for (const absl::string_view target : targets) {
      const auto group = group_of_target_.find(target);
      if (group == group_of_target_.end()) continue;
      if (group->second.Child("weights").empty()) break;
      return group->second;
    }
    return std::nullopt;
  }

  const Network& network_;
  const Config& config_;
  std::string method_;
  absl::flat_hash_set<const v1::ModelTensor*> skipped_;
  absl::flat_hash_map<absl::string_view, Config> group_of_target_;
  absl::flat_hash_set<absl::string_view> listed_;  // In the skip lists.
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
    if (MakesCachedKeys(network.NameOf(layer->name()))) {
      TW_ASSIGN_OR_RETURN(Parts scales,
                          CacheScalesOf(network.quantization, layer->dtype()));
      if (parts->empty() && !scales.empty()) parts->push_back(*layer);
      const absl::string_view module =
          absl::StripSuffix(layer->name(), ".weight");
      for (v1::ModelTensor& scale : scales) {
        scale.set_name(absl::StrCat(module.substr(0, module.rfind('.') + 1),
                                    scale.name()));
        parts->push_back(std::move(scale));
      }
    }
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
