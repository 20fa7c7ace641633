#include "core/plan/realistic/quantized_group.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tensorwell::realistic {
namespace {

using Part = QuantizedGroup::Part;

// The root mean square of the 16 values of float4_e2m1fn, and the largest.
constexpr double kFp4Spread = 2.926;
constexpr double kFp4Max = 6;
// Under a global scale, the scales of blocks fill the top of float8_e4m3fn.
constexpr double kBlockScaleMax = 448;
constexpr double kBlockScaleTypical = 320;
// Scales lie within this share of the typical one. Fewer than kManyElements are
// kept closer, since their errors would not average out.
constexpr double kScaleVariation = 0.4;
constexpr double kFewScalesVariation = 0.15;
constexpr int64_t kManyElements = 64;
// The root mean square of a value that is log-uniform from 1 to 4.
constexpr double kTwoOctavesSpread = 2.326;
// Activations have a deviation near 1. Floats lose nothing by more headroom.
constexpr double kIntegerActivationMax = 6;
constexpr double kFloatActivationMax = 16;

bool HasManyElements(const v1::ModelTensor& tensor) {
  return ElementCount(tensor.shape()).value_or(0) >= kManyElements;
}

struct CodeRange {
  double low;
  double high;

  // The upper of the two middle codes: 0 if they are signed, 8 for 0 to 15.
  double middle() const { return (low + high + 1) / 2; }
  double deviation() const {
    return std::sqrt(((high - low + 1) * (high - low + 1) - 1) / 12);
  }
};

// A packed zero point is as wide as a code. A scheme may also give one a byte.
bool PacksCodes(const QuantizedGroup& group, const v1::ModelTensor& tensor) {
  return group.is_packed &&
         (&tensor == group.codes || InfoOf(tensor.dtype()).bits > 8 ||
          tensor.use().quantized().bits() > 0);
}

// The codes that `tensor`, of an integer dtype, can hold for the group.
CodeRange RangeOf(const QuantizedGroup& group, const v1::ModelTensor& tensor) {
  const DTypeInfo& type = InfoOf(tensor.dtype());
  // Wider codes would gain nothing, and their scales would underflow.
  const double count =
      std::ldexp(1.0, group.bits > 0 ? group.bits : std::min(type.bits, 12));
  const bool is_signed =
      type.kind == DTypeInfo::kSigned && !PacksCodes(group, tensor);
  return is_signed ? CodeRange{-count / 2, count / 2 - 1}
                   : CodeRange{0, count - 1};
}

// Fills `tensor` with codes that are uniform over `range`.
Spec CodesIn(CodeRange range, const QuantizedGroup& group,
             const v1::ModelTensor& tensor, const StreamKey& stream) {
  const DTypeInfo& type = InfoOf(tensor.dtype());
  if (!PacksCodes(group, tensor) || group.bits == type.bits) {
    return UniformSpec(stream, type.dtype, tensor.shape(), range.low,
                       range.high);
  }
  if (range.high - range.low + 1 == std::ldexp(1.0, group.bits))
    return Drawn(stream, type.dtype, tensor.shape());
  const DTypeInfo& piece = InfoOf(group.bits == 8 ? v1::UINT8 : v1::UINT4);
  Shape shape(tensor.shape().begin(), tensor.shape().end());
  if (!shape.empty()) shape.back() *= type.bits / piece.bits;
  if (group.bits == piece.bits) {
    return PackedInto(
        UniformSpec(stream, piece.dtype, shape, range.low, range.high),
        type.dtype);
  }
  // No dtype has two bits, so such codes are drawn in pairs.
  Spec pairs = Drawn(stream, piece.dtype, shape);
  const auto allowed = [&](int code) {
    return code >= range.low && code <= range.high;
  };
  for (int pair = 0; pair < 16; ++pair) {
    pairs.mutable_categorical()->add_weights(
        allowed(pair % 4) && allowed(pair / 4) ? 1 : 0);
  }
  return PackedInto(std::move(pairs), type.dtype);
}

bool ZerosVary(const QuantizedGroup& group) {
  return group.zeros != nullptr && group.zeros_vary &&
         HasManyElements(*group.zeros);
}

// How the codes are drawn, and the scale under which they stand for the target.
struct Coding {
  CodeRange range;  // Of integer codes.
  double std;       // Of float codes.
  double scale;
};

// Integer codes lie evenly about their zero point. A mean that is off by half a
// code would add up over a whole row, and swamp the layer's output.
Coding IntegerCoding(const QuantizedGroup& group, const Target& target) {
  const CodeRange all = RangeOf(group, *group.codes);
  if (ZerosVary(group) && target.distribution == Target::kNormal) {
    return {all, 0, target.spread / all.deviation()};
  }
  const double zero = group.zeros != nullptr ? all.middle() : group.zero;
  const double reach = target.distribution == Target::kNormal
                           ? std::numbers::sqrt3 * target.spread
                           : target.spread;
  double scale = group.scale;
  if (group.scales != nullptr) {
    const double room = target.centre > reach
                            ? all.high - zero
                            : std::min(all.high - zero, zero - all.low);
    scale = (std::abs(target.centre) + reach) / (std::max(room, 1.0) + 0.5);
  }
  const double centre = zero + std::round(target.centre / scale);
  const double most = std::min(all.high - centre, centre - all.low);
  const double half = std::max(1.0, std::min(std::floor(reach / scale), most));
  return {{std::clamp(centre - half, all.low, all.high),
           std::clamp(centre + half, all.low, all.high)},
          0,
          scale};
}

Coding CodingOf(const QuantizedGroup& group, const Target& target) {
  if (group.is_fp4) return {{}, kFp4Spread, target.spread / kFp4Spread};
  const DTypeInfo& type = InfoOf(group.codes->dtype());
  if (!type.is_float()) return IntegerCoding(group, target);
  if (group.scales == nullptr)
    return {{}, target.spread / group.scale, group.scale};
  // Few values then reach the largest code.
  const double scale = (std::abs(target.centre) + 3.5 * target.spread) /
                       std::min(type.max_finite, kBlockScaleMax);
  return {{}, target.spread / scale, scale};
}

Spec CodesSpec(const QuantizedGroup& group, const Target& target,
               const StreamKey& stream) {
  const v1::ModelTensor& tensor = *group.codes;
  if (group.is_fp4) return Drawn(stream, tensor.dtype(), tensor.shape());
  const Coding coding = CodingOf(group, target);
  if (!InfoOf(tensor.dtype()).is_float())
    return CodesIn(coding.range, group, tensor, stream);
  Target codes = target;
  codes.centre /= coding.scale;
  codes.spread = coding.std;
  return codes.AsFloats(stream, tensor.dtype(), tensor.shape());
}

Spec ScalesSpec(const QuantizedGroup& group, double typical,
                const StreamKey& stream) {
  const v1::ModelTensor& tensor = *group.scales;
  const DTypeInfo& type = InfoOf(tensor.dtype());
  if (group.scales_are_powers_of_two || type.is_exponent_only() ||
      !type.is_float()) {
    const bool varies = ElementCount(tensor.shape()).value_or(0) > 1;
    Spec scales = LogUniformSpec(
        stream, v1::FLOAT32, tensor.shape(),
        varies ? typical / kTwoOctavesSpread : typical,
        varies ? 4 * typical / kTwoOctavesSpread : 1.01 * typical);
    Spec powers = Converted(std::move(scales), v1::FLOAT8_E8M0FNU);
    return type.is_float() ? Converted(std::move(powers), type.dtype)
                           : PackedInto(std::move(powers), type.dtype);
  }
  const double variation =
      HasManyElements(tensor) ? kScaleVariation : kFewScalesVariation;
  return UniformSpec(stream, type.dtype, tensor.shape(),
                     typical * (1 - variation), typical * (1 + variation));
}

Spec ZerosSpec(const QuantizedGroup& group, const StreamKey& stream) {
  const v1::ModelTensor& tensor = *group.zeros;
  const bool codes_are_floats =
      group.is_fp4 || InfoOf(group.codes->dtype()).is_float();
  if (codes_are_floats) return ConstantSpec(tensor.dtype(), tensor.shape(), 0);
  if (InfoOf(tensor.dtype()).is_float()) {
    const double middle = RangeOf(group, *group.codes).middle();
    return ConstantSpec(tensor.dtype(), tensor.shape(),
                        ZerosVary(group) ? middle - 0.5 : middle);
  }
  const double high =
      RangeOf(group, tensor).middle() - (group.zeros_are_less_one ? 1 : 0);
  return CodesIn({ZerosVary(group) ? high - 1 : high, high}, group, tensor,
                 stream);
}

Spec GroupIndexSpec(const QuantizedGroup& group, const v1::ModelTensor& tensor,
                    const StreamKey& stream) {
  Spec places = CountingSpec(v1::INT32, tensor.shape());
  if (group.groups_are_shuffled) {
    // Engines fuse layers that read one input, and need one order for them all.
    places = Drawn({stream.seed, "g_idx"}, v1::INT32, tensor.shape());
    places.mutable_permutation();
  }
  // The nearest integer to this is the place over the size, rounded down.
  const auto size = static_cast<double>(group.group_size);
  return Converted(
      Rescaled(std::move(places), (size - 1) / 2, 1 / size, v1::FLOAT64),
      tensor.dtype());
}

Spec ShapeSpec(const QuantizedGroup& group, const v1::ModelTensor& tensor) {
  Spec spec = Drawn({}, tensor.dtype(), tensor.shape());
  v1::Tensor& extents = *spec.mutable_convert()->mutable_of()->mutable_tensor();
  extents.add_shape(std::ssize(group.float_shape));
  extents.mutable_ints()->Assign(group.float_shape.begin(),
                                 group.float_shape.end());
  return spec;
}

// Engines that fuse layers need equal global scales, so these are not drawn.
Spec GlobalScaleSpec(const QuantizedGroup& group, const v1::ModelTensor& tensor,
                     double scale) {
  return ConstantSpec(tensor.dtype(), tensor.shape(),
                      group.global_scales_divide ? 1 / scale : scale);
}

}  // namespace

bool HasUnpackableShape(const v1::ModelTensor& tensor) {
  int64_t product = 1;
  for (const int64_t extent : tensor.shape())
    product *= std::max<int64_t>(extent, 1);
  return product <= int64_t{1} << 56;
}

Spec QuantizedPartSpec(const QuantizedGroup& group, Part part,
                       const v1::ModelTensor& tensor, const Target& target,
                       const StreamKey& stream) {
  switch (part) {
    case Part::kCodes:
      return CodesSpec(group, target, stream);
    case Part::kScales:
      return ScalesSpec(group,
                        group.global_scale != nullptr
                            ? kBlockScaleTypical
                            : CodingOf(group, target).scale,
                        stream);
    case Part::kZeros:
      return ZerosSpec(group, stream);
    case Part::kGlobalScale:
      return GlobalScaleSpec(
          group, tensor, CodingOf(group, target).scale / kBlockScaleTypical);
    case Part::kGroupIndex:
      return GroupIndexSpec(group, tensor, stream);
    case Part::kShape:
      return ShapeSpec(group, tensor);
    case Part::kInputScale:
      if (group.is_fp4)
        return GlobalScaleSpec(
            group, tensor, kFloatActivationMax / (kFp4Max * kBlockScaleMax));
      return ActivationScaleSpec(
          tensor, group.is_packed ? v1::INT8 : group.codes->dtype());
    case Part::kInputZero:
      break;
  }
  return ActivationZeroSpec(tensor);
}

Spec ActivationScaleSpec(const v1::ModelTensor& tensor, DType codes) {
  const DTypeInfo& type = InfoOf(codes);
  return ConstantSpec(
      tensor.dtype(), tensor.shape(),
      type.is_float()
          ? kFloatActivationMax / std::min(type.max_finite, kBlockScaleMax)
          : kIntegerActivationMax / std::ldexp(1.0, type.bits - 1));
}

Spec ActivationZeroSpec(const v1::ModelTensor& tensor) {
  const DTypeInfo& type = InfoOf(tensor.dtype());
  return ConstantSpec(
      type.dtype, tensor.shape(),
      type.kind == DTypeInfo::kUnsigned ? std::ldexp(1.0, type.bits - 1) : 0);
}

}  // namespace tensorwell::realistic
