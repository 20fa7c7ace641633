#include "core/plan/realistic/targets.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace tensorwell::realistic {
namespace {

constexpr double kShiftStd = 0.02;
constexpr double kScaleSpread = 0.1;
// Beside tokens of deviation 1, so that the token is most of what a block
// reads.
constexpr double kPositionStd = 0.25;
// While the embedding is most of what a tied head reads, token a scores b as b
// scores a, and greedy decoding soon swings between two tokens. Gated layers
// have outputs of mean 0, so they can outweigh it without favouring any token.
constexpr double kGainOfGatedLayers = 4;

Target Between(double low, double high, std::string reason) {
  return {Target::kUniform, (low + high) / 2, (high - low) / 2,
          std::move(reason)};
}

Target Centred(double std, std::string reason) {
  return {Target::kNormal, 0, std, std::move(reason)};
}

// The graph says what kind of tensor it is, and the name may say more.
Role RoleByUse(v1::TensorUse::Role use, Role by_name) {
  switch (use) {
    case v1::TensorUse::MATRIX:
      return by_name == Role::kHead ? by_name : Role::kMatrix;
    case v1::TensorUse::EMBEDDING:
      return by_name == Role::kPositions ? by_name : Role::kTokens;
    case v1::TensorUse::SCALE:
      return by_name == Role::kNorm ? by_name : Role::kScale;
    case v1::TensorUse::SHIFT:
      return by_name == Role::kStepBias ? by_name : Role::kShift;
    default:
      return by_name;
  }
}

double FanInOf(const Weight& weight, const Network& network) {
  if (weight.fan_in) return *weight.fan_in;
  const Shape& shape = weight.shape;
  const TensorName& name = weight.name;
  if (shape.empty()) return 1;
  int64_t fan_in = shape.back();
  if (shape.size() == 3 && HasWord(name.path, "experts exps moe")) {
    if (IsTransposed(weight, network, Family::kTransposedExperts))
      fan_in = shape[1];
  } else if (name.leaf == "kernel") {
    // Flax and Keras put the outputs last.
    fan_in = 1;
    for (size_t axis = 0; axis + 1 < shape.size(); ++axis)
      fan_in *= shape[axis];
  } else if (shape.size() <= 2) {
    if (shape.size() == 2 &&
        IsOneOf(name.module, "c_attn q_attn c_fc c_proj") &&
        IsTransposed(weight, network, Family::kTransposedMatrices)) {
      fan_in = shape[0];
    }
  } else if (!IsOneOf(name.module, "attn_k_b attn_v_b")) {
    // A convolution. The two names above are matrices that GGUF stacks by head.
    fan_in = Strides(shape)[0];
  }
  return static_cast<double>(std::max<int64_t>(fan_in, 1));
}

Target MatrixTarget(const Weight& weight, const Network& network) {
  const double fan_in = FanInOf(weight, network);
  Target target = Centred(1 / std::sqrt(fan_in),
                          "matrix of fan-in " + FormatDouble(fan_in));
  if (weight.tensor.use().positive())
    return Between(0.5 / fan_in, 1.5 / fan_in, "positive " + target.reason);
  if (weight.role == Role::kHead) {
    target.spread /= network.logit_factor;
  } else if (const auto depth = network.DepthAt(weight.name);
             depth && IsBlockOutput(weight.name) &&
             weight.tensor.use().fan_in() == 0) {
    // All the blocks together then add about as much as the embedding holds.
    target.spread /= std::sqrt(2 * *depth) * network.residual_factor;
    absl::StrAppend(&target.reason, ", an output of one of ", *depth,
                    " blocks");
  } else if (network.score_factor != 1 && IsQuery(weight.name)) {
    target.spread /= network.score_factor;
    absl::StrAppend(&target.reason, ", for queries of an unusual scale");
  }
  return target;
}

// What the input of a tied head must be multiplied by, for logits of
// deviation 1.
double GainBeforeTiedHead(const Network& network) {
  return network.embedding_factor / network.logit_factor /
         std::sqrt(static_cast<double>(network.tied_table->shape(1)));
}

// Most models call the norm in front of the MLP post_attention_layernorm.
bool IsPostNorm(const TensorName& name, const Network& network) {
  return IsOneOf(name.module,
                 "post_self_attn_layernorm post_cross_attn_layernorm "
                 "post_mlp_layernorm") ||
         (network.has_post_norms && !IsInTower(name) &&
          IsOneOf(name.module,
                  "post_attention_layernorm post_attention_norm "
                  "post_feedforward_layernorm post_ffw_norm"));
}

Target NormTarget(const Weight& weight, const Network& network) {
  Target target = {Target::kUniform, 1, kScaleSpread, "norm"};
  const Family& family = network.family;
  if (&weight.tensor == network.last_norm) {
    // With equal signs, the likeliest next token would be the last one read.
    target = {Target::kSigns, 0, GainBeforeTiedHead(network),
              "last norm under a tied head"};
  } else if (const auto depth = network.DepthAt(weight.name);
             depth && IsPostNorm(weight.name, network)) {
    target.centre /= std::sqrt(2 * *depth);
    target.spread /= std::sqrt(2 * *depth);
    target.reason =
        absl::StrCat("norm of an output of one of ", *depth, " blocks");
  } else if (network.score_factor != 1 && IsQuery(weight.name)) {
    target.centre /= network.score_factor;
    target.spread /= network.score_factor;
    target.reason = "norm of queries of an unusual scale";
  }
  const bool is_plain =
      IsInTower(weight.name) ||
      weight.tensor.use().role() == v1::TensorUse::SCALE ||
      (!family.plain_norms.empty() &&
       absl::StrContains(weight.tensor.name(), family.plain_norms));
  if (family.Has(Family::kOffsetNorms) && !is_plain) {
    target.centre -= 1;
    absl::StrAppend(&target.reason, ", to which the model adds 1");
  }
  return target;
}

Target ShiftTarget(const Weight& weight, const Network& network) {
  if (network.last_norm != nullptr) {
    const TensorName norm = network.NameOf(network.last_norm->name());
    if (std::tie(norm.block, norm.parent, norm.numbered_module) ==
        std::tie(weight.name.block, weight.name.parent,
                 weight.name.numbered_module)) {
      return Centred(kShiftStd * GainBeforeTiedHead(network),
                     "bias of the last norm under a tied head");
    }
  }
  return Centred(kShiftStd, "bias or mean");
}

Target TokensTarget(const Weight& weight, const Network& network) {
  Target target = Centred(1 / network.embedding_factor, "token embeddings");
  if (&weight.tensor == network.tied_table && network.last_norm == nullptr) {
    target.spread *= GainBeforeTiedHead(network);
    target.reason = "token embeddings that are the head too";
    target.warning =
        "no norm was found in front of the tied head, so the model may "
        "repeat its input";
  }
  return target;
}

Target TargetByRole(const Weight& weight, const Network& network) {
  switch (weight.role) {
    case Role::kShift:
      return ShiftTarget(weight, network);
    case Role::kNorm:
      return NormTarget(weight, network);
    case Role::kScale:
      return {Target::kUniform, 1, kScaleSpread, "scale or variance"};
    case Role::kFraction:
      return Between(0.25, 0.75, "share of a mixture");
    case Role::kLowerBound:
      return Between(-16, -8, "lower bound of activations");
    case Role::kUpperBound:
      return Between(8, 16, "upper bound of activations");
    case Role::kLogDecay:
      return Between(0, 4 * std::numbers::ln2, "logarithm of a rate of decay");
    case Role::kNegativeDecay:
      return Between(-16, -1, "rate of decay");
    case Role::kStepBias:
      return Between(-6.9, -2.3, "bias for time steps from 0.001 to 0.1");
    case Role::kTokens:
      return TokensTarget(weight, network);
    case Role::kPositions:
      return Centred(kPositionStd, "embeddings of positions or kinds");
    case Role::kHead:
    case Role::kMatrix:
      return MatrixTarget(weight, network);
    default:
      // Safe as a factor, a term, a share or a divisor.
      Target guess = Between(0.25, 0.75, "vector or scalar of unknown use");
      guess.warning =
          "the name does not tell the use, so values are from 0.25 to 0.75; a "
          "rule can set others";
      return guess;
  }
}

}  // namespace

Spec Target::AsFloats(const StreamKey& stream, DType dtype,
                      ShapeView shape) const {
  // Complex numbers have no order, and so no interval.
  if (distribution == kNormal || !InfoOf(dtype).is_real())
    return NormalSpec(stream, dtype, shape, centre, spread);
  if (distribution == kUniform)
    return UniformSpec(stream, dtype, shape, centre - spread, centre + spread);
  // As many of each sign, so that they favour no token.
  Spec coins = Drawn(stream, v1::UINT8, shape);
  const int64_t half = ElementCount(shape).value_or(0) / 2;
  coins.mutable_fixed_sum()->set_sum_int(half);
  coins.mutable_fixed_sum()->set_max(1);
  return Rescaled(std::move(coins), 0.5 - centre / (2 * spread), 2 * spread,
                  dtype);
}

Weight::Weight(const Network& network, const v1::ModelTensor& tensor)
    : Weight(network, tensor, tensor.name(),
             Shape(tensor.shape().begin(), tensor.shape().end())) {}

Weight::Weight(const Network& network, const v1::ModelTensor& tensor,
               absl::string_view float_name, Shape float_shape)
    : tensor(tensor),
      name(network.NameOf(float_name)),
      shape(std::move(float_shape)),
      role(RoleByUse(tensor.use().role(), RoleOf(name, shape))) {
  if (tensor.use().fan_in() > 0)
    fan_in = static_cast<double>(tensor.use().fan_in());
}

// The model's width tells if just one axis has it, since a block reads and
// writes that many values.
bool IsTransposed(const Weight& weight, const Network& network,
                  Family::Trait trait) {
  const bool rows_fit =
      network.width == static_cast<double>(*(weight.shape.end() - 2));
  const bool columns_fit =
      network.width == static_cast<double>(weight.shape.back());
  if (rows_fit == columns_fit) return network.family.Has(trait);
  return IsBlockOutput(weight.name) ? columns_fit : rows_fit;
}

Target TargetOf(const Weight& weight, const Network& network) {
  Target target = TargetByRole(weight, network);
  // What sets the size of a gated layer's output.
  if (network.tied_table != nullptr && network.has_gates &&
      IsOneOf(weight.name.module,
              network.has_post_norms
                  ? "post_feedforward_layernorm post_ffw_norm"
                  : "down_proj ffn_down ffn_down_exps")) {
    target.centre *= kGainOfGatedLayers;
    target.spread *= kGainOfGatedLayers;
    absl::StrAppend(&target.reason, ", raised under a tied head");
  }
  const bool is_positive =
      target.distribution == Target::kUniform && target.centre > target.spread;
  if (!weight.tensor.use().positive() || is_positive) return target;
  const double size = std::abs(target.centre) + target.spread;
  return Between(size / 2, 3 * size / 2, target.reason + ", kept positive");
}

}  // namespace tensorwell::realistic
