// Normalisations, with those that ONNX Runtime fuses.
#include "absl/strings/match.h"
#include "client/models/onnx/formula/translations.h"
#include "client/models/onnx/formula/translator.h"

namespace tensorwell::onnx_graph::translate {
namespace {

Term ByChannel(Translator& t, int input) {
  return AlongAxis(t.In(input), 1, t.Rank());
}

bool Centres(const Translator& t) {
  return !absl::StrContains(t.node.type, "Simplified") &&
         t.node.type != "RMSNormalization";
}

// Gives `x` normalised, then its mean and its inverse deviation.
void GiveNormalized(Translator& t, const Term& x, std::vector<Term> weights,
                    const Shape& axes, double epsilon, bool gives_mean) {
  const DType dtype = weights.at(0).dtype;
  weights.insert(weights.begin(), x);
  t.Give(Op(Centres(t) ? "layer_norm" : "rms_norm", weights,
            {.dtype = dtype, .axes = axes, .epsilon = epsilon}));
  const Fields over = {.dtype = v1::FLOAT32, .axes = axes, .keep_dims = true};
  const Term spread =
      Centres(t) ? Op("var", {x}, over)
                 : Op("mean", {Binary("mul", x, x, v1::FLOAT32)}, over);
  if (gives_mean) t.Give(Op("mean", {x}, over));
  t.Give(Op("rsqrt", {spread + epsilon}));
}

}  // namespace

// Also RMSNormalization and SimplifiedLayerNormalization.
void LayerNormalization(Translator& t) {
  t.Require("stash_type", v1::FLOAT32);
  GiveNormalized(t, t.In(0), t.Inputs(1), AxesFrom(t.Axis(-1), t.Rank()),
                 t.Float("epsilon", 1e-5F), Centres(t));
}

// Also SkipSimplifiedLayerNormalization, which has no beta.
void SkipLayerNormalization(Translator& t) {
  const Term sum = t.Plus(t.In(0) + t.In(1), Centres(t) ? 4 : 3);
  std::vector weights = {t.In(2)};
  if (Centres(t) && t.Has(3)) weights.push_back(t.In(3));
  GiveNormalized(t, sum, weights, {-1}, t.Float("epsilon", 1e-12F), true);
  t.Give(sum.Shaped(t.ShapeOf(0)));
}

void EmbedLayerNormalization(Translator& t) {
  const Shape ids = t.ShapeOf(0);
  Term sum = Taken(t.In(2), 0, t.In(0)) +
             Taken(t.In(3), 0, t.Has(8) ? t.In(8) : t.Iota(ids.at(1)));
  if (t.Has(1)) sum = sum + Taken(t.In(4), 0, t.In(1));
  const Shape shape = {ids[0], ids.at(1), t.ShapeOf(2).at(1)};
  t.Give(Op("layer_norm", {sum, t.In(5), t.In(6)},
            {.axes = {-1}, .epsilon = t.Float("epsilon", 1e-12F)})
             .Shaped(shape));
  t.Ignore("mask_index_type");
  const Term mask = t.Has(7) ? t.In(7) : Broadcast(t.Number(0, v1::INT32), ids);
  t.Give(Op("sum", {mask}, {.axes = {1}}).Shaped({ids[0]}));
  t.Give(sum.Shaped(shape));
}

void BatchNormalization(Translator& t) {
  t.Require("spatial", 1);
  const bool trains = t.Int("training_mode", 0) != 0;
  if (t.opset < 7 ? t.Int("is_test", 0) == 0
                  : !trains && t.node.outputs.size() > 1)
    t.Refuse("training has no formula before opset 14");
  const Term x = t.In(0);
  Fields over = {.axes = AxesFrom(2, t.Rank())};
  over.axes.push_back(0);
  const Term mean = trains ? Op("mean", {x}, over) : t.In(3);
  const Term variance = trains ? Op("var", {x}, over) : t.In(4);
  const Term factor =
      t.In(1) * Op("rsqrt", {variance + t.Float("epsilon", 1e-5F)});
  t.Give((x - AlongAxis(mean, 1, t.Rank())) * AlongAxis(factor, 1, t.Rank()) +
         ByChannel(t, 2));
  const double momentum = t.Float("momentum", 0.9F);
  t.Give(t.In(3) * momentum + mean * (1 - momentum));
  t.Give(t.In(4) * momentum + variance * (1 - momentum));
}

// Also InstanceNormalization, whose groups are single channels.
void GroupNormalization(Translator& t) {
  t.Require("stash_type", v1::FLOAT32);
  const Shape shape = t.ShapeOf(0);
  const int64_t groups = t.Positive("num_groups", shape.at(1));
  const Shape grouped = {shape[0], groups, shape[1] / groups, -1};
  // Before opset 21, a group shared its scale and its bias.
  const auto weight = [&](int input) {
    return Reshaped(t.In(input), {groups, -1, 1});
  };
  t.Give(Reshaped(
      Op("layer_norm", {Reshaped(t.In(0), grouped), weight(1), weight(2)},
         {.axes = {2, 3}, .epsilon = t.Float("epsilon", 1e-5F)}),
      shape));
}

void MeanVarianceNormalization(Translator& t) {
  const Shape axes = t.List(-1, "axes");
  const Fields over = {.axes = axes.empty() ? Shape{0, 2, 3} : axes,
                       .keep_dims = true};
  const Term x = t.In(0);
  const Term mean = Op("mean", {x}, over);
  // ONNX defines it by this variance, which is less stable than "var".
  const Term variance = Op("mean", {x * x}, over) - mean * mean;
  t.Give((x - mean) / (Op("sqrt", {variance}) + 1e-9));
}

void LpNormalization(Translator& t) {
  const Term x = t.In(0);
  const Fields over = {.axes = {t.Axis(-1)}, .keep_dims = true};
  const Term norm = t.Int("p", 2) == 1 ? Op("sum", {Op("abs", {x})}, over)
                                       : Op("sqrt", {Op("sum", {x * x}, over)});
  t.Give(x / Where(Equal(norm, 0), 1, norm));
}

void Lrn(Translator& t) {
  const Term x = t.In(0);
  const Shape shape = t.ShapeOf(0);
  const int64_t size = t.Positive("size");
  const Term means =
      Op("average_pool", {Reshaped(x * x, {shape.at(0), 1, shape.at(1), -1})},
         {.shape = {size, 1},
          .pads = {(size - 1) / 2, 0, size / 2, 0},
          .count_pads = true});
  const Term base =
      Reshaped(means, shape) * t.Float("alpha", 1e-4F) + t.Float("bias", 1);
  t.Give(x / Binary("pow", base, t.Float("beta", 0.75)));
}

}  // namespace tensorwell::onnx_graph::translate
