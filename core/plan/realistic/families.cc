#include "core/plan/realistic/families.h"

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace tensorwell::realistic {
namespace {

using enum Family::Trait;

// clang-format off
constexpr Family kFamilies[] = {
    {"gemma gemma2 gemma3 paligemma recurrent_gemma t5gemma t5gemma2 vaultgemma", kOffsetNorms | kScaledEmbeddings},
    {"gemma3n gemma4", kScaledEmbeddings | kUnscaledAttention},
    {"nemotron", kOffsetNorms},
    {"qwen3_next qwen3_5 qwen3_5_moe", kOffsetNorms, "linear_attn.norm"},
    {"gpt2 openai-gpt imagegpt decision_transformer", kTransposedMatrices},
    {"gpt_oss llama4 aria", kTransposedExperts},
    {"t5 t5encoder umt5 longt5 switch_transformers udop pop2piano", kUnscaledAttention | kScaledTiedHead},
    {"gpt_neo mt5", kUnscaledAttention},
    {"granite granitemoe granitehybrid minicpm", kDividedLogits},
    {"lfm2 lfm2_moe", 0, "", "embedding_norm"},
};
// clang-format on

}  // namespace

const Family* FindFamily(absl::string_view name) {
  // The language model inside gemma3 is gemma3_text.
  absl::ConsumeSuffix(&name, "_text");
  for (const Family& family : kFamilies) {
    for (const absl::string_view known : absl::StrSplit(family.names, ' ')) {
      if (known == name) return &family;
    }
  }
  return nullptr;
}

}  // namespace tensorwell::realistic
