#include "core/plan/weight_role.h"

#include <gtest/gtest.h>

namespace tensorwell {
namespace {

TEST(WeightRole, ScalesOfAnyRank) {
  for (const char* name :
       {"layers.0.q_norm.weight", "encoder.LayerNorm.weight", "h.1.ln_1.weight",
        "bert.LayerNorm.gamma", "bn1.running_var", "bn/moving_variance:0",
        "up_proj.weight_scale_inv", "q_proj.scales", "fc.weight.absmax",
        "params/LayerNorm_0/scale", "ln_f.weight", "attn.norm_q.weight",
        "layer_scale_1", "scales.3"}) {
    EXPECT_EQ(RoleOf(name, 2), WeightRole::kScale) << name;
  }
}

TEST(WeightRole, ShiftsOfAnyRank) {
  for (const char* name :
       {"fc.bias", "attn.in_proj_bias", "lstm.bias_ih_l0", "LayerNorm.beta",
        "bn1.running_mean", "bn/moving_mean:0", "fc.weight_zero_point",
        "input_layernorm.bias", "q_proj.biases", "logit_scale_bias"}) {
    EXPECT_EQ(RoleOf(name, 2), WeightRole::kShift) << name;
  }
}

TEST(WeightRole, MatricesWhoseModulesOnlySoundLikeNormsOrBiases) {
  for (const char* name :
       {"relative_attention_bias.weight", "norm1.linear.weight",
        "conv_bn.0.weight", "pre_norm_proj.weight", "ln_modulation.1.weight",
        "upscale.weight", "scale_shift_table", "variational.kernel", ""}) {
    EXPECT_EQ(RoleOf(name, 2), WeightRole::kOther) << name;
  }
}

TEST(WeightRole, AWeightThatIsAVectorBelongsToANorm) {
  EXPECT_EQ(RoleOf("downsample.1.weight", 1), WeightRole::kScale);
  EXPECT_EQ(RoleOf("downsample.0.weight", 4), WeightRole::kOther);
}

}  // namespace
}  // namespace tensorwell
