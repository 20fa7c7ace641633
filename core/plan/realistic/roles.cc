#include "core/plan/realistic/roles.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace tensorwell::realistic {
namespace {

// A vector may have extents of 1 beside its own, as [1, 1, width] has.
enum class Form { kAny, kVector, kRankOne, kRankTwo, kRankFour };

// A row applies if all its columns do, and an empty column always does.
struct NameRule {
  Role role = Role::kUnknown;
  Form form = Form::kAny;
  absl::string_view leaves = {};
  absl::string_view leaf_words = {};
  absl::string_view modules = {};
  absl::string_view module_words = {};
  absl::string_view not_words = {};  // Of the leaf or the module.
};

// A module with one of these words computes embeddings, and is no table.
constexpr absl::string_view kLayerWords =
    "proj projection project mapping linear dense fc conv patch head out norm "
    "layernorm ln";

// The first row that applies decides.
// clang-format off
constexpr NameRule kNameRules[] = {
    {.role = Role::kPositionIds, .form = Form::kVector, .leaves = "position_ids"},
    {.role = Role::kCounter, .leaves = "num_batches_tracked"},
    {.role = Role::kExpertIds, .leaves = "tid_eid"},

    {.role = Role::kLogDecay, .leaves = "a_log"},
    {.role = Role::kNegativeDecay, .leaves = "ssm_a"},
    {.role = Role::kStepBias, .leaves = "dt_bias dt_proj_bias"},
    {.role = Role::kStepBias, .leaves = "bias", .modules = "dt_proj ssm_dt"},
    {.role = Role::kScale, .leaves = "d ssm_d"},

    {.role = Role::kShift, .leaf_words = "bias biases beta mean sinks"},
    {.role = Role::kShift, .modules = "attn_sinks"},
    {.role = Role::kShift, .form = Form::kVector, .leaves = "b"},
    {.role = Role::kScale, .leaf_words = "var variance"},
    {.role = Role::kScale, .leaf_words = "scale scales gamma", .not_words = "shift"},
    {.role = Role::kScale, .form = Form::kVector, .leaves = "weight_g g lambda alpha temperature"},
    {.role = Role::kScale, .form = Form::kVector, .leaves = "original", .modules = "weight"},
    {.role = Role::kFraction, .form = Form::kVector, .leaf_words = "mix maa lerp"},
    {.role = Role::kFraction, .leaves = "weight", .module_words = "lerp"},
    {.role = Role::kLowerBound, .form = Form::kVector, .leaf_words = "min"},
    {.role = Role::kUpperBound, .form = Form::kVector, .leaf_words = "max"},
    // GGUF stores a matrix of one row as a vector.
    {.role = Role::kMatrix, .form = Form::kRankOne, .leaves = "weight", .module_words = "gate router cls output",
     .not_words = "norm layernorm rmsnorm ln bn gn normalization scale"},
    {.role = Role::kNorm, .form = Form::kRankOne, .leaves = "weight"},

    {.role = Role::kPositions, .form = Form::kRankTwo, .leaves = "weight weights embedding embeddings",
     .module_words = "wpe pos position positions positional type types segment bias", .not_words = kLayerWords},
    {.role = Role::kPositions, .leaf_words = "pos pe position positional cls class token tokens", .not_words = "weight"},
    {.role = Role::kHead, .form = Form::kRankTwo, .leaves = "weight", .modules = "lm_head embed_out proj_out output_projection output_layer"},
    {.role = Role::kTokens, .form = Form::kRankTwo, .leaves = "weight embedding embeddings",
     .module_words = "embed embedding embeddings emb embd wte", .not_words = kLayerWords},
    {.role = Role::kTokens, .form = Form::kRankTwo, .leaves = "weight", .modules = "shared"},
};

// Names that masks, rotary tables and the like usually have. A weight may have
// one too, so the role is still that of the rows above.
constexpr NameRule kTableNames[] = {
    {.leaves = "sin cos sin_cached cos_cached cos_sin_cache masked_bias mel_filters fb relative_coords_table attention_bias_idxs"},
    {.leaves = "inv_freq original_inv_freq freqs freqs_cis freqs_cos freqs_sin relative_position_index"},
    {.leaves = "mask causal_mask attn_mask attention_mask window"},
    {.modules = "attn_rot_embd"},
    {.form = Form::kRankFour, .leaves = "bias", .module_words = "attn attention crossattention"},
};
// clang-format on

bool HasForm(ShapeView shape, Form form) {
  switch (form) {
    case Form::kAny:
      return true;
    case Form::kVector:
      return std::ranges::count_if(
                 shape, [](int64_t extent) { return extent != 1; }) <= 1;
    case Form::kRankOne:
      return shape.size() == 1;
    case Form::kRankTwo:
      return shape.size() == 2;
    case Form::kRankFour:
      return shape.size() == 4;
  }
  return false;
}

bool Applies(const NameRule& rule, const TensorName& name, ShapeView shape) {
  return HasForm(shape, rule.form) &&
         (rule.leaves.empty() || IsOneOf(name.leaf, rule.leaves)) &&
         (rule.leaf_words.empty() || HasWord(name.leaf, rule.leaf_words)) &&
         (rule.modules.empty() || IsOneOf(name.module, rule.modules)) &&
         (rule.module_words.empty() ||
          HasWord(name.module, rule.module_words)) &&
         !HasWord(name.leaf, rule.not_words) &&
         !HasWord(name.module, rule.not_words);
}

// The last word says what a module is: pre_norm_proj is a projection.
bool IsNormModule(absl::string_view module) {
  const absl::string_view last = module.substr(module.rfind('_') + 1);
  return absl::EndsWith(last, "norm") ||
         IsOneOf(last, "ln bn gn normalization") ||
         IsOneOf(module, "norm_q norm_k");
}

// Many blocks call a matrix of theirs `output`; a head is outside them.
bool IsHeadByPlace(const TensorName& name) {
  if (name.block || name.leaf != "weight") return false;
  return (name.parent.empty() && name.module == "output") ||
         (name.module == "decoder" &&
          IsOneOf(name.parent, "predictions lm_head"));
}

}  // namespace

TensorName::TensorName(absl::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  absl::string_view numbered_leaf;
  for (const absl::string_view component :
       absl::StrSplit(lower, absl::ByAnyChar("./:"))) {
    std::string words =
        absl::StrJoin(absl::StrSplit(component, absl::ByAnyChar("_-0123456789"),
                                     absl::SkipEmpty()),
                      "_");
    if (!words.empty()) {
      absl::StrAppend(&path, path.empty() ? "" : "_", words);
      parent = std::exchange(module, std::exchange(leaf, std::move(words)));
      numbered_module = std::string(std::exchange(numbered_leaf, component));
    } else if (uint16_t number = 0;
               !block &&
               std::from_chars(component.begin(), component.end(), number).ec ==
                   std::errc()) {
      block = number;
      stack = path;
    }
  }
}

bool IsOneOf(absl::string_view text, absl::string_view choices) {
  if (text.empty()) return false;
  for (size_t at = choices.find(text); at != absl::string_view::npos;
       at = choices.find(text, at + 1)) {
    const size_t end = at + text.size();
    if ((at == 0 || choices[at - 1] == ' ') &&
        (end == choices.size() || choices[end] == ' '))
      return true;
  }
  return false;
}

bool HasWord(absl::string_view text, absl::string_view choices) {
  if (choices.empty()) return false;
  for (const absl::string_view word : absl::StrSplit(text, '_')) {
    if (IsOneOf(word, choices)) return true;
  }
  return false;
}

Role RoleOf(const TensorName& name, ShapeView shape) {
  for (const NameRule& rule : kNameRules) {
    if (!Applies(rule, name, shape)) continue;
    return rule.role == Role::kHead && name.block ? Role::kMatrix : rule.role;
  }
  if (name.leaf == "weight" && IsNormModule(name.module)) return Role::kNorm;
  if (shape.size() == 2 && IsHeadByPlace(name)) return Role::kHead;
  const bool is_weight = HasWord(name.leaf, "weight kernel w");
  return shape.size() >= 2 && (is_weight || !HasForm(shape, Form::kVector))
             ? Role::kMatrix
             : Role::kUnknown;
}

bool IsNamedLikeTable(const TensorName& name, ShapeView shape) {
  return std::ranges::any_of(kTableNames, [&](const NameRule& rule) {
    return Applies(rule, name, shape);
  });
}

bool IsBlockOutput(const TensorName& name) {
  // Stacked experts have no module of their own: mlp.experts.down_proj.
  const bool in_module = name.leaf == "weight";
  const std::string& layer = in_module ? name.module : name.leaf;
  const std::string& holder = in_module ? name.parent : name.module;
  return IsOneOf(layer,
                 "o o_proj out_proj c_proj to_out wo down_proj fc_out "
                 "output_linear attn_output attn_out attn_o cross_attn_o "
                 "ffn_down ffn_down_exps ffn_down_shexp ssm_out") ||
         (IsOneOf(layer, "dense proj") &&
          HasWord(holder, "output attn attention")) ||
         IsOneOf(name.numbered_module,
                 "w2 fc2 linear2 linear_fc2 dense_4h_to_h");
}

bool IsQuery(const TensorName& name) {
  return IsOneOf(name.module,
                 "q q_proj query q_norm attn_q cross_attn_q attn_q_norm");
}

bool IsInTower(const TensorName& name) {
  return HasWord(name.path, "vision visual audio");
}

}  // namespace tensorwell::realistic
