#include "core/formula/operators/elementwise.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/formula/operators/indexing.h"
#include "core/formula/operators/operator.h"
#include "core/formula/refusal.h"
#include "core/tensor/element.h"

namespace tensorwell::formula {
namespace {

const Function& FindFunction(absl::string_view name) {
  const absl::Span<const Function> all = AllFunctions();
  return *std::ranges::find(all, name, &Function::name);
}

Function WithoutError(Function function) {
  function.error = nullptr;
  return function;
}

// A function with no error of its own, from one on doubles.
template <typename Scalar>
Function Exactly(Function::Course course, Scalar scalar) {
  return {"", 1, course, Function::kLikeArguments,
          [scalar](const Arguments& in, double* out) {
            std::transform(in.a, in.a + in.count, out, scalar);
          }};
}

Expr ApplyFunction(const Function& function, absl::Span<const Expr> args) {
  const Traits& a = args.front().traits;
  const Traits& b = args.back().traits;
  Traits traits = Traits::Either(a, b);
  if (function.result == Function::kBool) {
    return Map(function, args, Traits::Of(InfoOf(v1::BOOL)));
  }
  if (function.result != Function::kReal && !traits.type->is_float()) {
    // Integers are exact, and take their dtype's range at the end of the node.
    if (function.error != nullptr) {
      traits.held_by = 0;
      if (!traits.type->is_integer()) traits.type = &InfoOf(v1::INT64);
    }
    return Map(WithoutError(function), args, traits);
  }
  if (function.error == nullptr) {
    traits.is_whole |= function.result == Function::kWhole;
    return Map(function, args, traits);
  }
  const bool scales = function.name == "mul" || function.name == "div";
  const bool is_whole =
      traits.is_whole && function.result == Function::kLikeArguments;
  traits = traits.Computed();
  traits.is_whole = is_whole;
  traits.is_float8 = scales && a.is_float8 != b.is_float8;
  return AfterOperation(Map(function, args, traits));
}

Expr AsBool(const Expr& x) { return x.With(Traits::Of(InfoOf(v1::BOOL))); }
Expr Not(const Expr& truth) { return AsBool(truth.graph->Number(1) - truth); }

// As two inequalities, each of which sees a tie that is within reach.
Expr Equal(const Expr& a, const Expr& b) {
  return AsBool(Apply("less_equal", a, b) * Apply("greater_equal", a, b));
}

Expr TruthOf(const Expr& x) {
  if (x.traits.type->kind == DTypeInfo::kBool) return x;
  return Not(Equal(x, x.graph->Number(0)));
}

// `whole`, in the range of an integer dtype by two's complement.
Expr Wrapped(const Expr& whole, const DTypeInfo& type) {
  const auto least = static_cast<double>(type.min_integer());
  const double count = std::ldexp(1, type.bits);
  Function wrap = Exactly(Function::kSum, [=](double x) {
    CheckExactInteger(x);  // Or else the low bits, which stay, may be lost.
    if (count < 0x1p53 || x < least) {
      x -= count * std::floor((x - least) / count);
    }
    CheckExactInteger(x);
    return x;
  });
  wrap.result = Function::kInteger;
  return Map(wrap, {whole}, Traits::Of(type));
}

// The same bits, as another dtype of the same width.
Expr BitCast(const Expr& x, const DTypeInfo* to) {
  const DTypeInfo& from = *x.traits.type;
  if (to == nullptr || !to->is_real() || to->bits != from.bits ||
      to->bits > 32 || to->is_float() == from.is_float()) {
    Refuse(
        "it turns a float of up to 32 bits into an integer dtype of as "
        "many, or back");
  }
  if (from.is_float()) {
    const auto encode = [&from](double value) {
      return static_cast<double>(EncodeFloat(value, from));
    };
    return Cast(Map(Exactly(Function::kStepped, encode), {x},
                    Traits::Of(InfoOf(v1::INT64))),
                *to);
  }
  const auto decode = [to](double whole) {
    if (!(std::abs(whole) < 0x1p53)) return double{NAN};
    const auto bits = static_cast<uint64_t>(std::llround(whole));
    return DecodeFloat(bits & ((uint64_t{1} << to->bits) - 1), *to);
  };
  return Map(Exactly(Function::kStepped, decode), {x}, Traits::Of(*to));
}

// For a value that a kernel may compute in either of two ways.
Expr WithErrorsOf(const Expr& x, const Expr& other) {
  Function first = Identity();
  first.arity = 2;
  return Map(first, {x, other}, x.traits);
}

Expr Power(const Expr& base, const Expr& exponent) {
  if (exponent.traits.literal == 2) return base * base;
  if (!base.is_float() && !exponent.is_float()) {
    return Apply(
        "trunc",
        Map(WithoutError(FindFunction("pow")), {base, exponent},
            {.type = Traits::Either(base.traits, exponent.traits).type}));
  }
  const Expr power = Apply("pow", base, exponent);
  if (!exponent.is_float() || !exponent.primitive().rounded) return power;
  // A negative base gives NaN, unless rounding makes the exponent whole. That
  // is then a choice in doubt between NaNs, which leaves the element unjudged.
  const Expr is_whole = Equal(exponent, Apply("round", exponent));
  return Where(AsBool(Apply("is_nan", power) * is_whole), power, power);
}

// The function `name`, which is the "floor" or "trunc" of a / b. A kernel may
// take that `whole_part` of a quotient that it has rounded.
Expr WholeQuotient(absl::string_view name, absl::string_view whole_part,
                   const Expr& a, const Expr& b) {
  const Expr whole = Apply(name, a, b);
  if (!whole.is_float()) return whole;
  const DTypeInfo& type = *whole.traits.type;
  const Expr quotient =
      Map(WithoutError(FindFunction("div")), {a, b}, {.type = &type});
  const Format* const format = a.graph->precision().StoredFormat(type);
  return WithErrorsOf(whole, Apply(whole_part, MayRound(quotient, format)));
}

// The function `name`, which is a - b * `quotient`(a, b). Where rounding can
// move `a` by many times `b`, two probes of the remainder may land on one value
// by chance. Those of the quotient cannot.
Expr Remainder(absl::string_view name, absl::string_view quotient,
               const Expr& a, const Expr& b) {
  const Expr rest = Apply(name, a, b);
  if (!a.primitive().rounded && !b.primitive().rounded) return rest;
  return WithErrorsOf(rest, b * Apply(quotient, a, b));
}

}  // namespace

Expr Apply(absl::string_view function, const Expr& x) {
  return ApplyFunction(FindFunction(function), {x});
}

Expr Apply(absl::string_view function, const Expr& a, const Expr& b) {
  return ApplyFunction(FindFunction(function), {a, b});
}

Expr HeldNumber(Graph& graph, double value) {
  return AfterOperation(MayRound(graph.Number(value), &kFloat32));
}

Expr MayRound(const Expr& x, const Format* format, double times) {
  if (format == nullptr || x.traits.IsHeldBy(format) || !x.is_float() ||
      (x.graph->precision().is_float64 && format == &kFloat32)) {
    return x;
  }
  Traits traits = x.traits;
  traits.held_by = format->bit | kFloat32.bit;
  if (format != &kFloat32) traits.held_by |= kTf32.bit;
  return Map(RoundingTo(*format, times / x.graph->precision().scale(),
                        !x.primitive().rounded),
             {x}, traits);
}

Expr MayFlush(const Expr& x, double least_normal) {
  const Function flush = Identity([=](const Arguments& in, double* out) {
    std::transform(in.a, in.a + in.count, out, [&](double a) {
      return std::abs(a) < least_normal ? std::abs(a) / kFloat32.rounding() : 0;
    });
  });
  return Map(flush, {x}, x.traits);
}

Expr Rounded(const Expr& x, const DTypeInfo& type) {
  const auto round = [&type](double value) {
    return RoundToFloat(value, type);
  };
  return Map(Exactly(Function::kStepped, round), {x}, Traits::Of(type));
}

Expr Cast(const Expr& x, const DTypeInfo& type) {
  if (!type.is_real()) Refuse("a formula has no ", type.name);
  if (type.kind == DTypeInfo::kBool) return TruthOf(x);
  if (type.is_integer()) {
    if (!x.is_float()) return Wrapped(x, type);
    // Rounding clears floor(x) + 1 of the slight error that any sum is given.
    return Wrapped(Apply(x.traits.is_whole ? "round" : "trunc", x), type);
  }
  if (type.bits <= 8) return Rounded(x, type);
  Traits traits = x.traits;
  traits.type = &type;
  traits.literal = std::nullopt;
  return x.With(traits);
}

std::vector<Operator> ElementwiseOperators() {
  const auto binary = [](absl::string_view name, auto build) -> Operator {
    return {name, {2}, "", [=](const Call& c) { return build(c[0], c[1]); }};
  };
  const auto division = [&](absl::string_view name, auto build,
                            absl::string_view by) {
    return binary(name, std::bind_front(build, name, by));
  };
  std::vector<Operator> rows = {
      {"constant",
       {0},
       "value",
       [](const Call& c) { return HeldNumber(c.graph, c.node.value()); }},
      {"cast",
       {1},
       "",
       [](const Call& c) {
         if (c.node.dtype() == v1::DTYPE_UNSPECIFIED)
           Refuse("it needs a dtype");
         return c[0];
       },
       true},
      {"bitcast",
       {1},
       "",
       [](const Call& c) { return BitCast(c[0], FindDType(c.node.dtype())); }},
      {"not", {1}, "", [](const Call& c) { return Not(TruthOf(c[0])); }},
      binary("with_errors_of", WithErrorsOf),
      binary("pow", Power),
      division("floor_divide", WholeQuotient, "floor"),
      division("trunc_divide", WholeQuotient, "trunc"),
      division("mod", Remainder, "floor_divide"),
      division("fmod", Remainder, "trunc_divide"),
      binary("equal", Equal),
      binary("not_equal",
             [](const Expr& a, const Expr& b) { return Not(Equal(a, b)); }),
      binary("and",
             [](const Expr& a, const Expr& b) {
               return AsBool(TruthOf(a) * TruthOf(b));
             }),
      binary("or",
             [](const Expr& a, const Expr& b) {
               return Not(Not(TruthOf(a)) * Not(TruthOf(b)));
             }),
      binary("xor",
             [](const Expr& a, const Expr& b) {
               return AsBool(Apply("abs", TruthOf(a) - TruthOf(b)));
             }),
  };
  // A row above goes before the function of its name.
  for (const Function& function : AllFunctions()) {
    rows.push_back({function.name, {function.arity}, "", [](const Call& c) {
                      return ApplyFunction(FindFunction(c.node.op()), c.args);
                    }});
  }
  return rows;
}

}  // namespace tensorwell::formula
