#include "client/models/onnx/written_numbers.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tensorwell::onnx_graph {
namespace {

// What a few operations in float32 may err by.
constexpr double kFloat32Error = 0x1p-22;

// clang-format off
constexpr double kNamedConstants[] = {
    std::numbers::pi, 2 * std::numbers::pi, std::numbers::pi / 2, std::numbers::pi / 180,
    std::numbers::ln2, std::numbers::ln10,
    255, 127.5,                              // The range of a pixel, and its half.
    1.702, 0.044715, 0.035677408136300125};  // The approximations of GELU.
// clang-format on

// `magnitude` is above 0.
double RoundToDigits(double magnitude, int digits, double base) {
  const double exponent = std::floor(std::log(magnitude) / std::log(base));
  const double unit = std::pow(base, exponent + 1 - digits);
  return std::round(magnitude / unit) * unit;
}

}  // namespace

bool IsShortDecimal(double number) {
  if (number == 0 || !std::isfinite(number)) return true;
  const double magnitude = std::abs(number);
  return std::abs(RoundToDigits(magnitude, 4, 10) - magnitude) <=
         kFloat32Error * magnitude;
}

bool IsWritten(double number) {
  return IsShortDecimal(number) || IsShortDecimal(number * number) ||
         IsShortDecimal(1 / (number * number));
}

bool IsFamiliar(double number, const DTypeInfo& type) {
  const double magnitude = std::abs(number);
  if (IsWritten(number) || IsShortDecimal(1 / number) || magnitude >= 0x1p15)
    return true;
  const int exponent = std::max(std::ilogb(magnitude), type.min_exponent);
  const double tolerance =
      std::max(std::ldexp(0.5, exponent - type.mantissa_bits),
               kFloat32Error * magnitude);
  // Attention may scale queries and keys each by width^(-1/4).
  for (const double power : {1, -1, 2, -2, -4}) {
    const auto is_root_of = [&](double written) {
      return std::abs(std::pow(written, 1 / power) - magnitude) <= tolerance;
    };
    const double raised = std::pow(magnitude, power);
    // A width, such as 96 or 5376, has five significant bits at most.
    if (is_root_of(RoundToDigits(raised, 5, 2)) ||
        (std::abs(power) == 1 && is_root_of(RoundToDigits(raised, 2, 10))) ||
        std::ranges::any_of(kNamedConstants, is_root_of)) {
      return true;
    }
  }
  return false;
}

}  // namespace tensorwell::onnx_graph
