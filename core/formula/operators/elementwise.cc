#include "core/formula/operators/elementwise.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/check/sum_model.h"
#include "core/formula/operators/moves.h"
#include "core/formula/operators/operator.h"
#include "core/formula/refusal.h"
#include "core/tensor/element.h"

namespace tensorwell::formula {
namespace {

// A function of one or two operands that have its shape.
class Elementwise final : public Primitive {
 public:
  Elementwise(Function function, double scale)
      : function_(std::move(function)), scale_(scale) {
    rounded = function_.error != nullptr;
  }

  Value Evaluate(const Box& box, absl::Span<const Value> values,
                 Workspace& workspace) const override {
    const Value out = workspace.New(box, rounded);
    const Value& a = values.front();
    const Value& b = values.back();
    const Noise noise(seed);
    const Deviations signs =
        operands.front() == operands.back()
            ? Deviations::All(1)
            : Deviations::Signs(seed_of_signs + function_.course);
    Block block = {};
    int64_t done = 0;
    const auto flush = [&] {
      const Arguments arguments = block.arguments();
      function_.value(arguments, block.y);
      std::copy_n(block.y, block.count, out.exact + done);
      if (rounded) {
        PassOn(values, signs, block, out.deviations + done);
        AddError(noise, block, out.deviations + done);
      }
      done += static_cast<int64_t>(std::exchange(block.count, 0));
    };
    ForEachRow<2>(box.extent, {a.strides, b.strides}, [&](Row<2> row) {
      while (row.length > 0) {
        const auto count = std::min<size_t>(row.length, kBlock - block.count);
        for (size_t n = 0; n < values.size(); ++n) {
          block.Append(n, values[n], row.first[n], row.step[n], count);
          row.first[n] += static_cast<int64_t>(count) * row.step[n];
        }
        row.length -= static_cast<int64_t>(count);
        block.count += count;
        if (block.count == kBlock) flush();
      }
    });
    if (block.count > 0) flush();
    return out;
  }

 private:
  struct Block {
    Arguments arguments() const { return {x[0], x[1], y, count}; }

    void Append(size_t n, const Value& value, int64_t first, int64_t step,
                size_t length) {
      const auto end = static_cast<int64_t>(length);
      if (step == 1) {
        std::copy_n(value.exact + first, length, x[n] + count);
      } else {
        for (int64_t k = 0; k < end; ++k) {
          x[n][count + k] = value.exact[first + k * step];
        }
      }
      if (value.deviations == nullptr) return;
      for (int64_t k = 0; k < end; ++k) {
        deviations[n][count + k] = value.deviations + first + k * step;
      }
    }

    size_t count;
    double x[2][kBlock];
    const Deviations* deviations[2][kBlock];
    double y[kBlock];
    double rise[2][kBlock];
    double run[2][kBlock];
    double scratch[2][kBlock];
  };

  // Writes what the operands' deviations do to the result.
  void PassOn(absl::Span<const Value> values, const Deviations& signs,
              Block& block, Deviations* out) const {
    Influence influences[2];
    int count = 0;
    for (const int n : {1 - signed_operand, signed_operand}) {
      if (n == function_.arity || values[n].deviations == nullptr) continue;
      influences[count++] = {block.deviations[n], block.rise[n],
                             Slope(n, block), &signs};
    }
    if (count == 0) {
      std::fill_n(out, block.count, Deviations{});
    } else {
      Propagate(influences[0], count == 2 ? &influences[1] : nullptr,
                function_.course == Function::kProduct ? scale_ : 0,
                block.count, out);
    }
  }

  // Sets the block's rise for operand `n`, and returns its run: null for 1.
  const double* Slope(int n, Block& block) const {
    double* const rise = block.rise[n];
    switch (function_.course) {
      case Function::kSum:
      case Function::kDifference:
        std::fill_n(rise, kBlock,
                    n == 1 && function_.course != Function::kSum ? -1 : 1);
        return nullptr;
      case Function::kProduct:
        for (size_t k = 0; k < block.count; ++k) {
          rise[k] = std::isfinite(block.x[1 - n][k]) ? block.x[1 - n][k] : 0;
        }
        return nullptr;
      case Function::kSmooth:
        return Secant(n, kUsualReach, block);
      case Function::kKinked:
        return Secant(n, check::kDeviations, block);
      case Function::kStepped:
        return Jump(n, block);
    }
    return nullptr;
  }

  // The slope over so many standard deviations. So a kink counts if a correct
  // kernel might reach it, though no sample does.
  const double* Secant(int n, double reach, Block& block) const {
    StandardDeviations(block.deviations[n], block.count, block.run[n]);
    for (double& run : block.run[n]) run *= reach;
    Rise(function_, block.arguments(), n, block.run[n], block.rise[n]);
    return block.run[n];
  }

  // A jump within the usual reach is as likely as not, and so about one
  // standard deviation of the result. One further off is rare, and twice its
  // height is allowed.
  const double* Jump(int n, Block& block) const {
    double* const reach = block.scratch[0];
    double* const near = block.scratch[1];
    StandardDeviations(block.deviations[n], block.count, block.run[n]);
    const auto probe = [&](double deviations, double* rise) {
      for (size_t k = 0; k < kBlock; ++k) {
        reach[k] = block.run[n][k] * deviations * scale_;
      }
      Rise(function_, block.arguments(), n, reach, rise);
    };
    probe(1, near);
    probe(check::kDeviations, block.rise[n]);
    for (size_t k = 0; k < block.count; ++k) {
      const double likely = 0.7 * near[k];
      const double rare = 2 / check::kDeviations * block.rise[n][k];
      block.rise[n][k] =
          (std::abs(likely) > std::abs(rare) ? likely : rare) / scale_;
    }
    return block.run[n];
  }

  void AddError(const Noise& noise, Block& block, Deviations* out) const {
    if (function_.error == nullptr) return;
    auto& most = block.scratch[0];
    function_.error(block.arguments(), most);
    for (double& error : most) error *= kFloat32.rounding();
    noise.Add(block.y, most, nullptr, block.count, out);
  }

  // About how many standard deviations the furthest of the samples is off.
  static constexpr double kUsualReach = 2;

  Function function_;
  double scale_;
};

const Function& FindFunction(absl::string_view name) {
  const absl::Span<const Function> all = AllFunctions();
  return *std::ranges::find(all, name, &Function::name);
}

// A function with no error of its own, from one on doubles.
template <typename Scalar>
Function Exactly(Function::Course course, Scalar scalar) {
  return {"", 1, course, Function::kLikeArguments,
          [scalar](const Arguments& in, double* out) {
            std::transform(in.a, in.a + in.count, out, scalar);
          }};
}

Expr ApplyFunction(Function function, absl::Span<const Expr> args) {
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
    function.error = nullptr;
    return Map(function, args, traits);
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

Expr Wrapped(const Expr& whole, const DTypeInfo& type) {
  const auto least = static_cast<double>(type.min_integer());
  const double count = std::ldexp(1, type.bits);
  const auto wrap = [=](double x) {
    if (count < 0x1p53 || x < least) {
      x -= count * std::floor((x - least) / count);
    }
    CheckExactInteger(x);
    return x;
  };
  return Map(Exactly(Function::kSum, wrap), {whole}, Traits::Of(type));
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
  Function first = Exactly(Function::kSum, std::identity());
  first.arity = 2;
  return Map(first, {x, other}, x.traits);
}

Expr Power(const Expr& base, const Expr& exponent) {
  if (exponent.traits.literal == 2) return base * base;
  if (base.is_float() || exponent.is_float()) {
    return Apply("pow", base, exponent);
  }
  Function power = FindFunction("pow");
  power.error = nullptr;
  return Apply(
      "trunc",
      Map(power, {base, exponent},
          {.type = Traits::Either(base.traits, exponent.traits).type}));
}

}  // namespace

Expr Map(const Function& function, absl::Span<const Expr> args,
         const Traits& traits) {
  const Shape shape = CommonShape(args.front().shape(), args.back().shape());
  std::vector<Expr> operands;
  for (const Expr& arg : args) operands.push_back(Broadcast(arg, shape));
  Graph& graph = *args.front().graph;
  return graph.Add(
      std::make_unique<Elementwise>(function, graph.precision().scale()), shape,
      operands, traits);
}

Expr Apply(absl::string_view function, const Expr& x) {
  return ApplyFunction(FindFunction(function), {x});
}

Expr Apply(absl::string_view function, const Expr& a, const Expr& b) {
  return ApplyFunction(FindFunction(function), {a, b});
}

Expr NumberBeside(const Expr& beside, double value) {
  return AfterOperation(MayRound(beside.graph->Number(value), &kFloat32));
}

Expr MayRound(const Expr& x, const Format* format, double times) {
  if (format == nullptr || (x.traits.held_by & format->bit) != 0 ||
      !x.is_float() ||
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
  Function flush = Exactly(Function::kSum, std::identity());
  flush.error = [least_normal, unit = kFloat32.rounding()](const Arguments& in,
                                                           double* out) {
    std::transform(in.a, in.a + in.count, out, [&](double a) {
      return std::abs(a) < least_normal ? std::abs(a) / unit : 0;
    });
  };
  return Map(flush, {x}, x.traits);
}

Expr Cast(const Expr& x, const DTypeInfo& type) {
  if (!type.is_real()) Refuse("a formula has no ", type.name);
  if (type.kind == DTypeInfo::kBool) return TruthOf(x);
  if (type.is_integer()) {
    if (!x.is_float()) return Wrapped(x, type);
    // Rounding clears floor(x) + 1 of the slight error that any sum is given.
    return Wrapped(Apply(x.traits.is_whole ? "round" : "trunc", x), type);
  }
  if (type.bits <= 8) {
    const auto round = [&type](double value) {
      return RoundToFloat(value, type);
    };
    return Map(Exactly(Function::kStepped, round), {x}, Traits::Of(type));
  }
  Traits traits = x.traits;
  traits.type = &type;
  traits.literal = std::nullopt;
  return x.With(traits);
}

std::vector<Operator> ElementwiseOperators() {
  std::vector<Operator> rows = {
      {"constant",
       {0},
       "value",
       [](const Call& c) {
         const Expr number = c.graph.Number(c.node.value());
         return NumberBeside(number, c.node.value());
       }},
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
      {"with_errors_of",
       {2},
       "",
       [](const Call& c) { return WithErrorsOf(c[0], c[1]); }},
      {"pow", {2}, "", [](const Call& c) { return Power(c[0], c[1]); }},
      {"equal", {2}, "", [](const Call& c) { return Equal(c[0], c[1]); }},
      {"not_equal",
       {2},
       "",
       [](const Call& c) { return Not(Equal(c[0], c[1])); }},
      {"not", {1}, "", [](const Call& c) { return Not(TruthOf(c[0])); }},
      {"and",
       {2},
       "",
       [](const Call& c) { return AsBool(TruthOf(c[0]) * TruthOf(c[1])); }},
      {"or",
       {2},
       "",
       [](const Call& c) {
         return Not(Not(TruthOf(c[0])) * Not(TruthOf(c[1])));
       }},
      {"xor",
       {2},
       "",
       [](const Call& c) {
         return AsBool(Apply("abs", TruthOf(c[0]) - TruthOf(c[1])));
       }},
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
