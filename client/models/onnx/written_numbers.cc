#include "client/models/onnx/written_numbers.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/tensor/element.h"

namespace tensorwell::onnx_graph {
namespace {

// What a few operations in float32 may err by.
constexpr double kFloat32Error = 0x1p-22;

// Their reciprocals count too.
// clang-format off
constexpr double kNamedConstants[] = {
    std::numbers::pi, 2 * std::numbers::pi, std::numbers::pi / 2, std::numbers::pi / 180,
    std::numbers::ln2, std::numbers::ln10,
    255, 127.5,  // The range of a pixel, and its half.
    3, 6,        // Of the hard sigmoid.
    // GELU, its approximations and its derivative: the last two are the roots of pi / 2 and 2 pi.
    std::numbers::sqrt2, 1.702, 0.044715, 0.035677408136300125, 1.2533141373155003, 2.5066282746310002};
// clang-format on

// `magnitude` is above 0.
double RoundToDigits(double magnitude, int digits, double base) {
  const double exponent = std::floor(std::log(magnitude) / std::log(base));
  const double unit = std::pow(base, exponent + 1 - digits);
  return std::round(magnitude / unit) * unit;
}

// The dtype that a number seems to have been through.
const DTypeInfo& NarrowestDType(double number, const DTypeInfo& type) {
  for (const DType narrow : {v1::BFLOAT16, v1::FLOAT16}) {
    if (type.bits > 16 && RoundToFloat(number, InfoOf(narrow)) == number)
      return InfoOf(narrow);
  }
  return InfoOf(type.dtype);
}

}  // namespace

bool IsShortDecimal(double number) {
  if (number == 0 || !std::isfinite(number)) return true;
  const double magnitude = std::abs(number);
  return std::abs(RoundToDigits(magnitude, 4, 10) - magnitude) <=
         kFloat32Error * magnitude;
}

bool IsCoarse(double number, const DTypeInfo& type) {
  return NarrowestDType(number, type).bits <= 16;
}

bool IsFamiliar(double number, const DTypeInfo& type,
                const std::set<double>& widths) {
  const double magnitude = std::abs(number);
  if (!(magnitude > 0 && magnitude < 0x1p15) ||
      RoundToDigits(magnitude, 3, 2) == magnitude ||
      (type.bits > 16 && magnitude == std::trunc(magnitude)))
    return true;
  const DTypeInfo& narrowest = NarrowestDType(number, type);
  const bool is_coarse = IsCoarse(number, type);
  const int exponent = std::max(std::ilogb(magnitude), narrowest.min_exponent);
  const double tolerance =
      std::max(std::ldexp(0.5, exponent - narrowest.mantissa_bits),
               kFloat32Error * magnitude);
  const auto is_near = [&](double written) {
    return std::abs(written - magnitude) <= tolerance;
  };
  if (is_near(RoundToDigits(magnitude, is_coarse ? 1 : 4, 10)) ||
      std::ranges::any_of(kNamedConstants, [&](double constant) {
        return is_near(constant) || is_near(1 / constant);
      }))
    return true;
  // Attention may scale queries and keys each by width^(-1/4).
  for (const double power : {1, -1, 2, -2, -4}) {
    const auto is_root_of = [&](double written) {
      return is_near(std::pow(written, 1 / power));
    };
    const double raised = std::pow(magnitude, power);
    const auto above = widths.lower_bound(raised);
    if ((above != widths.end() && is_root_of(*above)) ||
        (above != widths.begin() && is_root_of(*std::prev(above))))
      return true;
    // A usual width, such as 96 or 5376, has five significant bits at most.
    if (!is_coarse && (is_root_of(RoundToDigits(raised, 5, 2)) ||
                       is_root_of(RoundToDigits(raised, 3, 10))))
      return true;
  }
  return false;
}

}  // namespace tensorwell::onnx_graph
