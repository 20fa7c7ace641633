#include "core/formula/functions.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/formula/deviations.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/formula/functions.cc"
#include <hwy/foreach_target.h>
// These two follow the header that includes this file again.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tensorwell::formula::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<double> kD;
constexpr size_t kLanes = hn::MaxLanes(kD);
using V = hn::Vec<decltype(kD)>;

HWY_INLINE V Number(double value) { return hn::Set(kD, value); }
HWY_INLINE auto IsNumber(V x) { return hn::Eq(x, x); }
HWY_INLINE auto IsBounded(V x) { return hn::Lt(hn::Abs(x), Number(INFINITY)); }
HWY_INLINE V Truth(hn::Mask<decltype(kD)> mask) {
  return hn::IfThenElseZero(mask, Number(1));
}

template <class Body>
void Loop(const Arguments& in, double* out, Body body) {
  for (size_t i = 0; i < in.count; i += kLanes) {
    hn::StoreU(body(hn::LoadU(kD, in.a + i), hn::LoadU(kD, in.b + i),
                    hn::LoadU(kD, in.y + i)),
               kD, out + i);
  }
}

// A kernel from an expression in the vectors a, b and y.
#define TW_VECTORS(expression)                                                \
  [](const Arguments& in, double* out) HWY_ATTR {                             \
    Loop(in, out,                                                             \
         []([[maybe_unused]] V a, [[maybe_unused]] V b, [[maybe_unused]] V y) \
             HWY_ATTR -> V { return (expression); });                         \
  }

// A kernel from an expression in the doubles a and b.
#define TW_SCALARS(expression)                   \
  [](const Arguments& in, double* out) {         \
    for (size_t i = 0; i < in.count; ++i) {      \
      [[maybe_unused]] const double b = in.b[i]; \
      const double a = in.a[i];                  \
      out[i] = (expression);                     \
    }                                            \
  }

// Highway's functions hold only within a domain. The C library does the rest.
HWY_NOINLINE V EachLane(double (*function)(double), V x) {
  double lanes[kLanes];
  hn::StoreU(x, kD, lanes);
  for (double& lane : lanes) lane = function(lane);
  return hn::LoadU(kD, lanes);
}

HWY_INLINE V Exponential(V x) {
  return hn::AllTrue(kD, hn::Lt(x, Number(700)))
             ? hn::Exp(kD, hn::Max(x, Number(-800)))
             : EachLane(std::exp, x);
}

HWY_INLINE V Logarithm(V x) {
  return hn::AllTrue(kD, hn::And(hn::Gt(x, Number(0)), IsBounded(x)))
             ? hn::Log(kD, x)
             : EachLane(std::log, x);
}

HWY_INLINE V HyperbolicTangent(V x) {
  return hn::AllTrue(kD, IsBounded(x)) ? hn::Tanh(kD, x)
                                       : EachLane(std::tanh, x);
}

HWY_INLINE V UnlessNan(V a, V b, V result) {
  return hn::IfThenElse(hn::And(IsNumber(a), IsNumber(b)), result, a + b);
}

// A sum errs by a share of its terms, not of its result, since a kernel may
// have rounded those: x * r - mean * r is as good as (x - mean) * r. But
// arithmetic on masks is exact, and 1 - mask is often multiplied by 1e38.
HWY_INLINE V UnlessMasks(V a, V b, V error) {
  const auto is_mask = [](V x) HWY_ATTR { return hn::Eq(x * x, hn::Abs(x)); };
  return hn::IfThenZeroElse(hn::And(is_mask(a), is_mask(b)), error);
}

double Modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

int64_t Bits(double x) { return std::abs(x) < 0x1p62 ? std::llround(x) : 0; }

// The errors are those of a GPU's fast instructions, and of the usual ways to
// build a function from others: exp(x) is exp2(x * log2(e)), log1p(x) may be
// log(1 + x), and tanh may come from exp.
std::vector<Function> MakeFunctions() {
  using enum Function::Course;
  using enum Function::Result;
  using hn::Abs;
  const Function::Kernel of_terms =
      TW_VECTORS(UnlessMasks(a, b, Abs(a) + Abs(b)));
  const Function::Kernel relative = TW_VECTORS(Number(2) * Abs(y));
  const Function::Kernel absolute = TW_VECTORS(Number(2));
  const Function::Kernel mixed =
      TW_VECTORS(Number(2) * hn::Max(Abs(y), Number(1)));
  const Function::Kernel of_angle = TW_VECTORS(Number(2) + Abs(a));
  const Function::Kernel of_exponentials =
      TW_VECTORS((Number(2) + Abs(a)) * (Abs(y) + Number(1)));
  return {
      {"add", 2, kSum, kLikeArguments, TW_VECTORS(a + b), of_terms},
      {"sub", 2, kDifference, kLikeArguments, TW_VECTORS(a - b), of_terms},
      {"mul", 2, kProduct, kLikeArguments, TW_VECTORS(a * b),
       TW_VECTORS(UnlessMasks(a, b, Abs(y)))},
      {"div", 2, kSmooth, kReal, TW_VECTORS(a / b), relative},
      {"pow", 2, kSmooth, kReal, TW_SCALARS(std::pow(a, b)),
       TW_VECTORS((Number(2) + Abs(Logarithm(Abs(y)))) * Abs(y))},
      {"sqrt", 1, kSmooth, kReal, TW_VECTORS(hn::Sqrt(a)), relative},
      {"rsqrt", 1, kSmooth, kReal, TW_VECTORS(Number(1) / hn::Sqrt(a)),
       relative},
      {"exp", 1, kSmooth, kReal, TW_VECTORS(Exponential(a)),
       TW_VECTORS((Number(2) + Abs(a)) * y)},
      {"expm1", 1, kSmooth, kReal, TW_SCALARS(std::expm1(a)), of_exponentials},
      {"log", 1, kSmooth, kReal, TW_VECTORS(Logarithm(a)), mixed},
      {"log1p", 1, kSmooth, kReal, TW_SCALARS(std::log1p(a)), mixed},
      {"sin", 1, kSmooth, kReal, TW_SCALARS(std::sin(a)), of_angle},
      {"cos", 1, kSmooth, kReal, TW_SCALARS(std::cos(a)), of_angle},
      {"tan", 1, kSmooth, kReal, TW_SCALARS(std::tan(a)),
       TW_VECTORS((Number(2) + Abs(a)) * (Number(1) + y * y))},
      {"asin", 1, kSmooth, kReal, TW_SCALARS(std::asin(a)), mixed},
      {"acos", 1, kSmooth, kReal, TW_SCALARS(std::acos(a)), mixed},
      {"atan", 1, kSmooth, kReal, TW_SCALARS(std::atan(a)), mixed},
      {"atan2", 2, kKinked, kReal, TW_SCALARS(std::atan2(a, b)), mixed},
      {"sinh", 1, kSmooth, kReal, TW_SCALARS(std::sinh(a)), of_exponentials},
      {"cosh", 1, kSmooth, kReal, TW_SCALARS(std::cosh(a)), of_exponentials},
      {"tanh", 1, kSmooth, kReal, TW_VECTORS(HyperbolicTangent(a)), absolute},
      {"asinh", 1, kSmooth, kReal, TW_SCALARS(std::asinh(a)), mixed},
      {"acosh", 1, kSmooth, kReal, TW_SCALARS(std::acosh(a)), mixed},
      {"atanh", 1, kSmooth, kReal, TW_SCALARS(std::atanh(a)), mixed},
      {"erf", 1, kSmooth, kReal, TW_SCALARS(std::erf(a)), absolute},
      {"erfc", 1, kSmooth, kReal, TW_SCALARS(std::erfc(a)), absolute},
      {"sigmoid", 1, kSmooth, kReal,
       TW_VECTORS(Number(1) / (Number(1) + Exponential(hn::Neg(a)))), absolute},

      {"neg", 1, kSmooth, kLikeArguments, TW_VECTORS(hn::Neg(a))},
      {"abs", 1, kKinked, kLikeArguments, TW_VECTORS(Abs(a))},
      {"maximum", 2, kKinked, kLikeArguments,
       TW_VECTORS(UnlessNan(a, b, hn::Max(a, b)))},
      {"minimum", 2, kKinked, kLikeArguments,
       TW_VECTORS(UnlessNan(a, b, hn::Min(a, b)))},
      {"copysign", 2, kStepped, kLikeArguments, TW_VECTORS(hn::CopySign(a, b))},

      {"sign", 1, kStepped, kWhole,
       TW_SCALARS(a == 0 || std::isnan(a) ? a : std::copysign(1, a))},
      {"floor", 1, kStepped, kWhole, TW_VECTORS(hn::Floor(a))},
      {"ceil", 1, kStepped, kWhole, TW_VECTORS(hn::Ceil(a))},
      {"trunc", 1, kStepped, kWhole, TW_VECTORS(hn::Trunc(a))},
      {"round", 1, kStepped, kWhole, TW_VECTORS(hn::Round(a))},
      {"floor_divide", 2, kStepped, kWhole,
       TW_SCALARS(b == 0 ? a / b : std::round((a - Modulo(a, b)) / b))},
      {"trunc_divide", 2, kStepped, kWhole, TW_VECTORS(hn::Trunc(a / b))},
      {"mod", 2, kStepped, kLikeArguments, TW_SCALARS(Modulo(a, b)), of_terms},
      {"fmod", 2, kStepped, kLikeArguments, TW_SCALARS(std::fmod(a, b))},
      {"bitwise_and", 2, kStepped, kWhole,
       TW_SCALARS(static_cast<double>(Bits(a) & Bits(b)))},
      {"bitwise_or", 2, kStepped, kWhole,
       TW_SCALARS(static_cast<double>(Bits(a) | Bits(b)))},
      {"bitwise_xor", 2, kStepped, kWhole,
       TW_SCALARS(static_cast<double>(Bits(a) ^ Bits(b)))},

      {"less", 2, kStepped, kBool, TW_VECTORS(Truth(hn::Lt(a, b)))},
      {"less_equal", 2, kStepped, kBool, TW_VECTORS(Truth(hn::Le(a, b)))},
      {"greater", 2, kStepped, kBool, TW_VECTORS(Truth(hn::Gt(a, b)))},
      {"greater_equal", 2, kStepped, kBool, TW_VECTORS(Truth(hn::Ge(a, b)))},
      {"is_nan", 1, kStepped, kBool, TW_VECTORS(Truth(hn::Not(IsNumber(a))))},
      {"is_inf", 1, kStepped, kBool,
       TW_VECTORS(Truth(hn::Eq(Abs(a), Number(INFINITY))))},
  };
}

#undef TW_VECTORS
#undef TW_SCALARS

const std::vector<Function>* FunctionsOfTarget() {
  static const auto* const kFunctions = new auto(MakeFunctions());
  return kFunctions;
}

void RoundingErrorKernel(const Format& format, double times, bool is_exact,
                         const Arguments& in, double* out) {
  constexpr hn::RebindToUnsigned<decltype(kD)> kWords;
  const V share = Number(times * format.rounding());
  const V least_normal = Number(std::ldexp(1, format.min_exponent));
  const V lost_bits = hn::BitCast(
      kD, hn::Set(kWords, (uint64_t{1} << (52 - format.mantissa_bits)) - 1));
  for (size_t i = 0; i < in.count; i += kLanes) {
    const V size = hn::Abs(hn::LoadU(kD, in.a + i));
    const V error = hn::Min(size, share * hn::Max(size, least_normal));
    // A 1 is kept exact for the sake of masks.
    const auto stays = is_exact
                           ? hn::And(hn::Eq(size, hn::AndNot(lost_bits, size)),
                                     hn::Ge(size, least_normal))
                           : hn::Eq(size, Number(1));
    hn::StoreU(hn::IfThenZeroElse(stays, error * Number(0x1p24)), kD, out + i);
  }
}

// From `y` to `moved`. A step out of the function's domain counts as none.
HWY_INLINE V Change(V y, V moved) {
  return hn::IfThenZeroElse(hn::Or(hn::Eq(moved, y), hn::Not(IsNumber(moved))),
                            moved - y);
}

void RiseKernel(const Function& function, const Arguments& in, int argument,
                const double* run, double* rise) {
  double probe[kBlock];
  double below[kBlock];
  Arguments probed = in;
  const double* const x = std::exchange(argument == 0 ? probed.a : probed.b,
                                        static_cast<const double*>(probe));
  for (const double direction : {-1, 1}) {
    for (size_t i = 0; i < in.count; i += kLanes) {
      hn::StoreU(
          hn::LoadU(kD, x + i) + Number(direction) * hn::LoadU(kD, run + i), kD,
          probe + i);
    }
    double* const moved = direction < 0 ? below : rise;
    // Scalar kernels leave the rest of the last vector alone.
    hn::StoreU(Number(0), kD, moved + (in.count - 1) / kLanes * kLanes);
    function.value(probed, moved);
  }
  for (size_t i = 0; i < in.count; i += kLanes) {
    const V y = hn::LoadU(kD, in.y + i);
    const V up = Change(y, hn::LoadU(kD, rise + i));
    const V down = Change(y, hn::LoadU(kD, below + i));
    const V steeper =
        hn::IfThenElse(hn::Ge(hn::Abs(up), hn::Abs(down)), up, hn::Neg(down));
    hn::StoreU(UnlessNan(up, down, steeper), kD, rise + i);
  }
}

}  // namespace
}  // namespace tensorwell::formula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell::formula {
namespace {

HWY_EXPORT(FunctionsOfTarget);
HWY_EXPORT(RoundingErrorKernel);
HWY_EXPORT(RiseKernel);

}  // namespace

absl::Span<const Function> AllFunctions() {
  return *HWY_DYNAMIC_DISPATCH(FunctionsOfTarget)();
}

Function Identity(Function::Kernel error) {
  return {.name = "",
          .arity = 1,
          .course = Function::kSum,
          .result = Function::kLikeArguments,
          .value = [](const Arguments& in,
                      double* out) { std::copy_n(in.a, in.count, out); },
          .error = std::move(error)};
}

Function RoundingTo(const Format& format, double times, bool is_exact) {
  return Identity([=](const Arguments& in, double* out) {
    HWY_DYNAMIC_DISPATCH(RoundingErrorKernel)(format, times, is_exact, in, out);
  });
}

void Rise(const Function& function, const Arguments& arguments, int argument,
          const double* run, double* rise) {
  HWY_DYNAMIC_DISPATCH(RiseKernel)(function, arguments, argument, run, rise);
}

}  // namespace tensorwell::formula
#endif  // HWY_ONCE
