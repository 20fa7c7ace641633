// Arithmetic, activations and casts.
#include <cmath>

#include "absl/strings/ascii.h"
#include "client/models/onnx/formula/translations.h"
#include "client/models/onnx/formula/translator.h"

namespace tensorwell::onnx_graph::translate {
namespace {

Translation InTurn(absl::string_view op, DType dtype) {
  return [op, dtype](Translator& t) {
    const std::string name =
        op.empty() ? absl::AsciiStrToLower(t.node.type) : std::string(op);
    const std::vector<Term> inputs = t.Inputs();
    // Max, Min and Sum may have one input.
    const bool is_unary = inputs.size() == 1 && !t.node.op->binary;
    Term y = is_unary ? Op(name, inputs, {.dtype = dtype}) : inputs[0];
    for (size_t k = 1; k < inputs.size(); ++k)
      y = Binary(name, y, inputs[k], dtype);
    t.Give(y);
  };
}

}  // namespace

Translation As(absl::string_view op) {
  return InTurn(op, v1::DTYPE_UNSPECIFIED);
}

Translation AsTest(absl::string_view op) { return InTurn(op, v1::BOOL); }

void Div(Translator& t) {
  const bool is_float = InfoOf(t.In(0).dtype).is_float();
  t.Give(Binary(is_float ? "div" : "trunc_divide", t.In(0), t.In(1)));
}

void Mod(Translator& t) {
  t.Give(Binary(t.Int("fmod", 0) != 0 ? "fmod" : "mod", t.In(0), t.In(1)));
}

// The engine takes a bare 2 for a product.
void Pow(Translator& t) {
  const Value& exponent = t.node.In(1);
  const bool squares = exponent.producer == nullptr &&
                       exponent.only_number == 2 && t.Rank(1) == 0;
  t.Give(Binary("pow", t.In(0), squares ? TermOrNumber(2) : t.In(1)));
}

void Reciprocal(Translator& t) { t.Give(1 / t.In(0)); }

void Mean(Translator& t) {
  const std::vector<Term> inputs = t.Inputs();
  Term sum = inputs[0];
  for (size_t k = 1; k < inputs.size(); ++k) sum = sum + inputs[k];
  t.Give(sum / std::ssize(inputs));
}

void BitShift(Translator& t) {
  const Term factor = Binary("pow", 2, CastTo(t.In(1), v1::INT64));
  const bool left = t.Choice("direction", "LEFT RIGHT") == "LEFT";
  t.Give(Binary(left ? "mul" : "floor_divide", t.In(0), factor));
}

void BitwiseNot(Translator& t) { t.Give(-1 - t.In(0)); }

void IsInf(Translator& t) {
  const Term x = t.In(0);
  const Term wanted = Where(
      Less(x, 0), t.Number(t.Int("detect_negative", 1) != 0 ? 1 : 0, v1::BOOL),
      t.Int("detect_positive", 1) != 0 ? 1 : 0);
  t.Give(Binary("and", Op("is_inf", {x}, {.dtype = v1::BOOL}), wanted));
}

void Select(Translator& t) { t.Give(Where(t.In(0), t.In(1), t.In(2))); }

void Clip(Translator& t) {
  const auto bound = [&](int input, absl::string_view name, double none) {
    return t.Has(input) ? TermOrNumber(t.In(input)) : t.Float(name, none);
  };
  const Term y =
      Clamp(t.In(0), bound(1, "min", -kInfinity), bound(2, "max", kInfinity));
  const DTypeInfo& type = InfoOf(y.dtype);
  const std::optional<Term> own = type.is_float() && !(t.Has(1) && t.Has(2))
                                      ? t.Own(y.dtype)
                                      : std::nullopt;
  if (!own) return t.Give(y);
  // A bound that is left out is the largest finite number in ONNX's text, and
  // none in its function body. So an infinity may stay or not.
  const Term finite = Clamp(y, -type.max_finite, type.max_finite);
  const Term is_cut = Equal(Op("abs", {*own}), type.max_finite);
  t.Give(Where(is_cut, finite, y));
}

// Also CastLike.
void Cast(Translator& t) {
  const DTypeInfo& to =
      InfoOf(t.Has(1) ? t.In(1).dtype : t.Type("to", v1::DTYPE_UNSPECIFIED));
  if (to.is_exponent_only()) t.Refuse("a cast to ", to.name, " has no formula");
  t.Ignore("round_mode");  // It is for that dtype alone.
  Term x = t.In(0);
  if (t.Int("saturate", 1) != 0 && to.is_float() && to.bits <= 8) {
    if (InfoOf(x.dtype).bits < 32) x = CastTo(x, v1::FLOAT32);
    x = Clamp(x, -to.max_finite, to.max_finite);
  }
  // A float that no integer of the dtype holds may become any.
  const std::optional<Term> own = to.is_integer() && InfoOf(x.dtype).is_float()
                                      ? t.Own(to.dtype)
                                      : std::nullopt;
  if (!own) return t.Give(Op("cast", {x}, {.dtype = to.dtype}));
  const Term fits =
      Binary("and",
             Binary("greater_equal", Op("trunc", {x}),
                    static_cast<double>(to.min_integer()), v1::BOOL),
             Less(x, static_cast<double>(to.max_integer() + 1)));
  t.Give(Where(fits, CastTo(Where(fits, x, 0), to.dtype), *own));
}

void Dropout(Translator& t) {
  t.Ignore("seed");
  const std::vector<double> ratio = t.Numbers(1, "ratio");
  const bool trains =
      t.opset < 7 ? t.Int("is_test", 0) == 0 : t.Has(2) && t.List(2).at(0) != 0;
  if (trains && ratio != std::vector{0.0}) t.Refuse("training has no formula");
  t.Give(t.In(0));
  // Earlier opsets leave the mask open.
  if (t.opset >= 12) t.Give(Broadcast(t.Number(1, v1::BOOL), t.ShapeOf(0)));
}

void Bernoulli(Translator& t) {
  t.Ignore("seed");
  const DType dtype = t.Type("dtype", t.In(0).dtype);
  const std::optional<Term> draws = t.Own(dtype);
  if (!draws) t.Refuse("it draws at random; give its output among the results");
  t.Give(Op("bernoulli", {t.In(0), *draws}, {.dtype = dtype}));
}

// Also Celu and Selu.
void Elu(Translator& t) {
  const Term x = t.In(0);
  const bool is_selu = t.node.type == "Selu";
  const double alpha = t.Float("alpha", is_selu ? 1.67326319217681885 : 1);
  const Term below = Binary("minimum", x, 0);
  const Term y =
      Op("relu", {x}) +
      alpha * Op("expm1", {t.node.type == "Celu" ? below / alpha : below});
  t.Give(is_selu ? y * t.Float("gamma", 1.05070102214813232) : y);
}

// Also PRelu, whose slopes had other shapes before opset 7.
void LeakyRelu(Translator& t) {
  if (t.Has(1) && t.opset < 7) t.Refuse("it has no formula before opset 7");
  const Term x = t.In(0);
  const auto slope = t.Has(1) ? TermOrNumber(t.In(1)) : t.Float("alpha", 0.01F);
  t.Give(Where(Less(x, 0), x * slope, x));
}

void ThresholdedRelu(Translator& t) {
  t.Give(Where(Less(t.Float("alpha", 1), t.In(0)), t.In(0), 0));
}

void Shrink(Translator& t) {
  const Term x = t.In(0);
  t.Give(Where(Less(t.Float("lambd", 0.5), Op("abs", {x})),
               x - Op("sign", {x}) * t.Float("bias", 0), 0));
}

// Also HardSwish.
void HardSigmoid(Translator& t) {
  const Term x = t.In(0);
  t.Give(t.node.type == "HardSwish"
             ? x * Clamp(x / 6 + 0.5, 0, 1)
             : Clamp(x * t.Float("alpha", 0.2F) + t.Float("beta", 0.5), 0, 1));
}

void Softsign(Translator& t) { t.Give(t.In(0) / (1 + Op("abs", {t.In(0)}))); }

void Mish(Translator& t) {
  t.Give(t.In(0) * Op("tanh", {Op("softplus", {t.In(0)})}));
}

// Also QuickGelu.
void Swish(Translator& t) {
  const double alpha = t.Float("alpha", t.node.type == "Swish" ? 1 : 1.702F);
  t.Give(t.In(0) * Op("sigmoid", {t.In(0) * alpha}));
}

void Gelu(Translator& t) {
  const bool exact = t.Choice("approximate", "none tanh") == "none";
  t.Give(Op(exact ? "gelu" : "gelu_tanh", {t.In(0)}));
}

// Also FastGelu.
void BiasGelu(Translator& t) {
  const bool exact = t.node.type == "BiasGelu";
  t.Give(Op(exact ? "gelu" : "gelu_tanh", {t.Plus(t.In(0), 1)}));
}

}  // namespace tensorwell::onnx_graph::translate
