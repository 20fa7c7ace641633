#include "core/plan/realistic/network.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "absl/strings/match.h"
#include "core/base/status.h"

namespace tensorwell::realistic {
namespace {

using Tensors = std::vector<const v1::ModelTensor*>;

// The settings of the language model, which one with several towers nests.
Config TextConfigOf(const Config& config) {
  for (const char* key : {"text_config", "llm_config", "language_config"}) {
    if (Config text = config.Child(key); !text.empty()) return text;
  }
  return config;
}

Family FamilyOf(const v1::Architecture& architecture, const Config& config) {
  const Family* row = FindFamily(architecture.family());
  if (architecture.family().empty()) {
    const absl::string_view inner = TextConfigOf(config).Text("model_type");
    row = FindFamily(inner.empty() ? config.Text("model_type") : inner);
  }
  Family family = row == nullptr ? Family() : *row;
  // GGUF's converters add the offset, and store every matrix [out, in]. Its
  // engines do not scale the input of a head.
  if (architecture.gguf()) {
    family.traits &= ~(Family::kOffsetNorms | Family::kTransposedMatrices |
                       Family::kTransposedExperts | Family::kScaledTiedHead);
  }
  return family;
}

// Whether a class of transformers gives the logits of tokens.
bool PredictsTokens(absl::string_view model_class) {
  constexpr absl::string_view kEndings[] = {
      "LM",         "LMHeadModel",    "DoubleHeadsModel",
      "Generation", "ForPreTraining", "MTModel"};
  return std::ranges::any_of(kEndings, [&](absl::string_view ending) {
    return absl::EndsWith(model_class, ending);
  });
}

// How well a norm suits the place in front of the head: the greatest wins.
using Lateness = std::tuple<bool, bool, int64_t, bool>;

std::optional<Lateness> LatenessOf(const TensorName& name,
                                   const Family& family) {
  if (!family.last_norm.empty() && name.module == family.last_norm)
    return Lateness(true, true, 0, true);
  const bool in_head = HasWord(name.path, "head predictions");
  if (!in_head &&
      (IsInTower(name) || HasWord(name.path,
                                  "encoder enc embeddings embedding embd emb "
                                  "embed projector projection mtp"))) {
    return std::nullopt;
  }
  const bool is_final = HasWord(name.module, "final f out output") ||
                        name.numbered_module == "ln_2";
  // Where each block ends in a norm, the last block's is the model's last.
  if (name.block && !is_final) return std::nullopt;
  return Lateness(in_head, !name.block, name.block.value_or(0), is_final);
}

const v1::ModelTensor* LastNormOf(const Network& network,
                                  const Tensors& tensors, int64_t width) {
  const v1::ModelTensor* last = nullptr;
  std::optional<Lateness> latest;
  for (const v1::ModelTensor* tensor : tensors) {
    if (tensor->shape_size() != 1 || tensor->shape(0) != width) continue;
    const TensorName name = network.NameOf(tensor->name());
    if (RoleOf(name, tensor->shape()) != Role::kNorm) continue;
    if (const auto lateness = LatenessOf(name, network.family);
        lateness > latest) {
      latest = lateness;
      last = tensor;
    }
  }
  return last;
}

// What the names of a model's tensors reveal.
struct Survey {
  const v1::ModelTensor* table = nullptr;  // Of tokens.
  bool has_head = false;
  bool table_is_head = false;
};

Survey SurveyTensors(const Tensors& tensors, Network& network) {
  Survey survey;
  // The order of a file's tensors must not matter.
  const auto precedence = [](const v1::ModelTensor& table) {
    return std::tuple<bool, int64_t, absl::string_view>(
        !absl::StrContains(table.name(), "per_layer"), table.shape(0),
        table.name());
  };
  for (const v1::ModelTensor* tensor : tensors) {
    const TensorName name = network.NameOf(tensor->name());
    if (name.block) {
      int64_t& last = network.last_blocks[name.stack];
      last = std::max(last, *name.block);
    }
    network.has_gates |=
        IsOneOf(name.module, "gate_proj gate_up_proj ffn_gate ffn_gate_exps");
    network.has_post_norms |=
        IsOneOf(name.module, "post_feedforward_layernorm post_ffw_norm");
    const Role role = RoleOf(name, tensor->shape());
    // A quantised head has no tensor called `weight`.
    survey.has_head |= role == Role::kHead ||
                       (name.module == "lm_head" && tensor->shape_size() > 1);
    // A graph says for itself whether its table is a head too.
    if (tensor->has_use()) continue;
    if (role != Role::kTokens || IsInTower(name) || tensor->shape(1) == 0)
      continue;
    if (survey.table == nullptr ||
        precedence(*tensor) > precedence(*survey.table))
      survey.table = tensor;
  }
  if (survey.table == nullptr) return survey;
  const ShapeView shape = survey.table->shape();
  const auto could_be_head = [&](absl::string_view text) {
    const TensorName name = network.NameOf(text);
    const Role role = RoleOf(name, shape);
    return !name.block && (role == Role::kHead || role == Role::kMatrix);
  };
  survey.table_is_head =
      std::ranges::any_of(survey.table->tied_names(), could_be_head);
  for (const v1::ModelTensor* tensor : tensors) {
    survey.has_head |=
        ShapeView(tensor->shape()) == shape && could_be_head(tensor->name());
  }
  return survey;
}

// A file leaves out a tied head, or holds it as a copy.
void FindTiedHead(const Config& config, const Survey& survey,
                  const Tensors& tensors, Network& network) {
  const Config text = TextConfigOf(config);
  const absl::string_view model_class = config.Text("architectures");
  // T5's configs may say "tied" of a head that is not.
  const bool says_tied =
      !network.family.Has(Family::kScaledTiedHead) &&
      config.Flag("tie_word_embeddings")
          .value_or(text.Flag("tie_word_embeddings") == true);
  const bool is_certain =
      survey.table_is_head ||
      (survey.has_head ? says_tied : PredictsTokens(model_class));
  const bool is_possible = !survey.has_head && model_class.empty();
  if (survey.table == nullptr || !(is_certain || is_possible)) return;
  const v1::ModelTensor* last_norm =
      LastNormOf(network, tensors, survey.table->shape(1));
  if (!is_certain && last_norm == nullptr) return;
  network.tied_table = survey.table;
  network.last_norm = last_norm;
  network.holds_copies = says_tied;
  if (network.family.Has(Family::kScaledTiedHead) &&
      text.Flag("scale_decoder_outputs") != false &&
      text.Flag("tie_word_embeddings") != false) {
    network.logit_factor /=
        std::sqrt(static_cast<double>(survey.table->shape(1)));
  }
}

void ReadSizes(const Config& text, const Survey& survey, Network& network) {
  network.layers = text.Positive({"num_hidden_layers", "n_layer", "n_layers",
                                  "num_layers", "decoder_layers"});
  network.width = survey.table != nullptr
                      ? static_cast<double>(survey.table->shape(1))
                      : text.Positive({"hidden_size", "n_embd", "d_model"});
  network.experts =
      text.Positive({"n_routed_experts", "num_local_experts", "num_experts"});
  const auto heads =
      text.Positive({"num_attention_heads", "num_heads", "n_head"});
  const double head_size =
      text.Positive({"d_kv", "head_dim"})
          .value_or(heads && network.width ? *network.width / *heads : 64);
  const auto score_scale = text.Positive({"attention_multiplier"});
  if (score_scale || network.family.Has(Family::kUnscaledAttention))
    network.score_factor = score_scale.value_or(1) * std::sqrt(head_size);
  network.residual_factor = text.Positive({"residual_multiplier"}).value_or(1);

  const bool scaled = network.family.Has(Family::kScaledEmbeddings) ||
                      text.Flag("scale_embedding") == true;
  network.embedding_factor =
      text.Positive({"embedding_multiplier", "scale_emb"})
          .value_or(scaled ? std::sqrt(network.width.value_or(1)) : 1);
  const double logit_scale =
      text.Positive({"logit_scale", "lm_head_multiplier"}).value_or(1);
  network.logit_factor =
      (network.family.Has(Family::kDividedLogits) ? 1 / logit_scale
                                                  : logit_scale) /
      text.Positive({"logits_scaling"}).value_or(1);
}

}  // namespace

absl::StatusOr<Network> Network::Of(const v1::Architecture& architecture,
                                    const Tensors& tensors) {
  if (architecture.layers() < 0)
    return Invalid("layers (", architecture.layers(), ") must not be negative");
  TW_ASSIGN_OR_RETURN(const Config config,
                      Config::Parse(architecture.config()));
  const Config text = TextConfigOf(config);
  Network network;
  network.prefix_size = architecture.prefix().size();
  network.family = FamilyOf(architecture, config);
  network.quantization = config.Child("quantization_config");
  if (network.quantization.empty())
    network.quantization = config.Child("compression_config");
  if (network.quantization.empty()) {
    network.quantization = text.Child("quantization_config");
    network.quantizes_text_alone = true;
  }

  const Survey survey = SurveyTensors(tensors, network);
  ReadSizes(text, survey, network);
  if (architecture.layers() > 0)
    network.layers = static_cast<double>(architecture.layers());

  FindTiedHead(config, survey, tensors, network);
  return network;
}

std::optional<double> Network::DepthAt(const TensorName& name) const {
  if (!name.block) return std::nullopt;
  if (layers && !IsInTower(name)) return layers;
  const auto last = last_blocks.find(name.stack);
  if (last == last_blocks.end() || last->second == 0) return std::nullopt;
  return static_cast<double>(last->second + 1);
}

}  // namespace tensorwell::realistic
