#include "core/fill/store.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/base/status.h"
#include "core/random/block.h"
#include "core/tensor/element.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/fill/store.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "core/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorwell::HWY_NAMESPACE {

using Doubles = hn::ScalableTag<double>;
using Floats = hn::ScalableTag<float>;
using Words = hn::ScalableTag<uint32_t>;

// Stores function(in[i]) as the unsigned type Narrow, keeping its low bits.
template <typename Narrow, class D, typename In, class Function>
HWY_INLINE void MapTruncated(D d, const In* in, size_t count, std::byte* out,
                             Function function) {
  Map(
      d, count, reinterpret_cast<Narrow*>(out),
      [function](auto value) HWY_ATTR {
        return hn::TruncateTo(hn::Rebind<Narrow, D>(), function(value));
      },
      in);
}

// Keeps the low `size` bytes of each value.
void NarrowIntegers(const uint64_t* values, size_t count, int size,
                    std::byte* out) {
  const hn::ScalableTag<uint64_t> d;
  const auto same = [](auto value) HWY_ATTR { return value; };
  if (size == 1) MapTruncated<uint8_t>(d, values, count, out, same);
  if (size == 2) MapTruncated<uint16_t>(d, values, count, out, same);
  if (size == 4) MapTruncated<uint32_t>(d, values, count, out, same);
  if (size == 8) std::memcpy(out, values, count * sizeof *values);
}

// Writes `one` for a flag of 1 and 0 for a flag of 0, in elements of `size`
// bytes.
void SelectOnes(const uint8_t* flags, size_t count, uint64_t one, int size,
                std::byte* out) {
  const auto select = [one](auto d, auto wide_flag) HWY_ATTR {
    using Lane = hn::TFromD<decltype(d)>;
    // 0 - flag has all bits set or none, so it masks `one`.
    return hn::And(hn::Sub(hn::Zero(d), wide_flag),
                   hn::Set(d, static_cast<Lane>(one)));
  };
  const Words d;
  const auto word = [=](auto flag)
                        HWY_ATTR { return select(d, hn::PromoteTo(d, flag)); };
  if (size == 1) MapTruncated<uint8_t>(d, flags, count, out, word);
  if (size == 2) MapTruncated<uint16_t>(d, flags, count, out, word);
  if (size == 4) Map(d, count, reinterpret_cast<uint32_t*>(out), word, flags);
  if (size == 8) {
    const hn::ScalableTag<uint64_t> wide;
    const hn::Rebind<uint32_t, decltype(wide)> half;
    Map(
        wide, count, reinterpret_cast<uint64_t*>(out),
        [=](auto flag) HWY_ATTR {
          return select(wide, hn::PromoteTo(wide, hn::PromoteTo(half, flag)));
        },
        flags);
  }
}

// Applies `map` to each value, and clamps the result to the allowed values.
void MapToDoubles(const double* values, size_t count, Affine map,
                  Allowed<double> allowed, double* out) {
  const Doubles d;
  Map(
      d, count, out,
      [=](auto x) HWY_ATTR {
        const auto sum =
            hn::Add(hn::Set(d, map.offset), hn::Mul(hn::Set(d, map.scale), x));
        return KeepWithin(hn::Mul(sum, hn::Set(d, map.unit)),
                          hn::Set(d, allowed.min), hn::Set(d, allowed.max));
      },
      values);
}

// The same for a float32 result. `widen` turns a vector of inputs into doubles.
// The unit is multiplied into the offset and the scale beforehand: it guards
// against leaving the range of a double, and a value that large or small is out
// of the range of float32 either way.
template <typename In, class Widen>
HWY_INLINE void MapToFloats(const In* values, size_t count, Affine map,
                            Allowed<double> allowed, float* out, Widen widen) {
  const Doubles d;
  const hn::Rebind<float, Doubles> df;
  const auto offset = hn::Set(d, map.offset * map.unit);
  const auto scale = hn::Set(d, map.scale * map.unit);
  const auto min = hn::Set(df, static_cast<float>(allowed.min));
  const auto max = hn::Set(df, static_cast<float>(allowed.max));
  Map(
      d, count, out,
      [&](auto x) HWY_ATTR {
        return KeepWithin(
            hn::DemoteTo(df, hn::Add(offset, hn::Mul(scale, widen(x)))), min,
            max);
      },
      values);
}

void DoublesToFloats(const double* values, size_t count, Affine map,
                     Allowed<double> allowed, float* out) {
  MapToFloats(values, count, map, allowed, out,
              [](auto x) HWY_ATTR { return x; });
}

void FloatsToFloats(const float* values, size_t count, Affine map,
                    Allowed<double> allowed, float* out) {
  if (!map.is_identity()) {
    return MapToFloats(values, count, map, allowed, out, [](auto x) HWY_ATTR {
      return hn::PromoteTo(Doubles(), x);
    });
  }
  const Floats d;
  const auto min = hn::Set(d, static_cast<float>(allowed.min));
  const auto max = hn::Set(d, static_cast<float>(allowed.max));
  Map(
      d, count, out, [&](auto x) HWY_ATTR { return KeepWithin(x, min, max); },
      values);
}

// Whether WordsToFloatsByHalves gives the same bits as arithmetic in doubles,
// as it does for intervals such as [0, 1) and [-1, 1). The scale must be a
// power of two, far from both ends of float32's range, and offset / scale - 1/2
// must be a multiple of 2^16 that is small enough for float32 to hold the sums.
HWY_INLINE bool SplitsExactly(double offset, double scale) {
  const double middle = offset / scale - 0.5;
  return std::bit_cast<uint64_t>(scale) << 12 == 0 && scale >= 0x1p-100 &&
         scale <= 0x1p80 && std::abs(middle) <= 0x1p38 &&
         (middle + 0.5) * scale == offset &&
         static_cast<double>(static_cast<int64_t>(middle) & ~0xFFFF) == middle;
}

// Computes offset + scale * (word - 2^31) without doubles, so that a vector
// holds twice as many elements. A float32 cannot hold a 32-bit word, so the
// word is split as high * 2^16 + low. Each half gives an exact float32 term,
// and only the sum of the two terms is rounded.
HWY_INLINE void WordsToFloatsByHalves(const uint32_t* words, size_t count,
                                      double offset, double scale,
                                      Allowed<double> allowed, float* out) {
  const Floats d;
  const auto set = [d](double x)
                       HWY_ATTR { return hn::Set(d, static_cast<float>(x)); };
  // An anchor is a power of two, so its mantissa bits are 0. Setting them to an
  // integer k adds k times the value of the last bit, which converts and scales
  // k in one step. That bit is worth 2^16 * scale in the high anchor, and scale
  // in the low one. The two offsets then take the anchors away again.
  const auto high_anchor = set(0x1p39 * scale);
  const auto low_anchor = set(0x1p23 * scale);
  const auto high_offset = set(offset - (0x1p39 + 0x1p31 + 0.5) * scale);
  const auto low_offset = set((0.5 - 0x1p23) * scale);
  const auto min = set(allowed.min);
  const auto max = set(allowed.max);
  Map(
      d, count, out,
      [&](auto word) HWY_ATTR {
        const auto high = hn::BitCast(d, hn::ShiftRight<16>(word));
        const auto low =
            hn::BitCast(d, hn::And(word, hn::Set(Words(), 0xFFFF)));
        return KeepWithin(
            hn::Add(hn::Add(hn::Or(high, high_anchor), high_offset),
                    hn::Add(hn::Or(low, low_anchor), low_offset)),
            min, max);
      },
      words);
}

// Applies `map` to word - 2^31, which is the word with its top bit flipped,
// read as a signed integer.
void WordsToFloats(const uint32_t* words, size_t count, Affine map,
                   Allowed<double> allowed, float* out) {
  const double offset = map.offset * map.unit;
  const double scale = map.scale * map.unit;
  if (SplitsExactly(offset, scale)) {
    return WordsToFloatsByHalves(words, count, offset, scale, allowed, out);
  }
  const hn::Rebind<int32_t, Doubles> di;
  MapToFloats(reinterpret_cast<const int32_t*>(words), count, map, allowed, out,
              [di](auto word) HWY_ATTR {
                return hn::PromoteTo(Doubles(),
                                     hn::Xor(word, hn::Set(di, INT32_MIN)));
              });
}

// bits / 2^dropped, rounded to the nearest integer, ties to even. Floats are
// narrowed with this, since Highway's own conversions round on some targets and
// truncate on others.
HWY_INLINE hn::Vec<Words> RoundOff(hn::Vec<Words> bits, int dropped) {
  const Words d;
  const auto odd = hn::And(hn::ShiftRightSame(bits, dropped), hn::Set(d, 1));
  return hn::ShiftRightSame(
      hn::Add(hn::Add(bits, hn::Set(d, (1U << (dropped - 1)) - 1)), odd),
      dropped);
}

// Rounds float32 values to a float dtype of at most 16 bits. The caller has
// clamped them to the dtype's finite range, so none is NaN and none can
// overflow.
void NarrowFloats(const float* values, size_t count, const DTypeInfo& type,
                  std::byte* out) {
  const Floats d;
  const Words du;
  if (IsUpperHalfOfFloat32(type)) {
    return MapTruncated<uint16_t>(d, values, count, out, [=](auto x) HWY_ATTR {
      return RoundOff(hn::BitCast(du, x), 16);
    });
  }
  if (type.is_exponent_only()) {
    // The code is float32's exponent field, plus 1 from half way to the next
    // power. As in EncodeFloat, only the smallest value has code 0.
    const auto smallest = hn::Set(d, static_cast<float>(type.min_finite()));
    return MapTruncated<uint8_t>(d, values, count, out, [=](auto x) HWY_ATTR {
      return hn::IfThenZeroElse(hn::RebindMask(du, hn::Eq(x, smallest)),
                                hn::ShiftRight<23>(hn::Add(
                                    hn::BitCast(du, x), hn::Set(du, 1 << 22))));
    });
  }
  const int dropped = 23 - type.mantissa_bits;
  const int sign_shift = 32 - type.bits;
  // The dtype's smallest normal number, as the bits of a float32.
  const auto smallest_normal = static_cast<uint32_t>(127 + type.min_exponent)
                               << 23;
  const auto encode = [=](auto x) HWY_ATTR {
    const auto size = hn::Abs(x);
    // A normal result: change the exponent's bias to the dtype's, and round off
    // the mantissa bits that the dtype lacks.
    const auto normal =
        RoundOff(hn::Sub(hn::BitCast(du, size),
                         hn::Set(du, smallest_normal - (1 << 23))),
                 dropped);
    // A subnormal result: `anchor` is the power of two whose last mantissa bit
    // is worth the dtype's smallest subnormal. Adding it rounds the value to a
    // multiple of that, and the sum's mantissa bits say which multiple.
    const auto anchor = hn::Set(du, smallest_normal + (dropped << 23));
    const auto subnormal =
        hn::Sub(hn::BitCast(du, hn::Add(size, hn::BitCast(d, anchor))), anchor);
    const auto is_subnormal = hn::RebindMask(
        du, hn::Lt(size, hn::BitCast(d, hn::Set(du, smallest_normal))));
    // x ^ |x| is the sign bit alone, which moves to the dtype's top bit.
    return hn::Or(
        hn::IfThenElse(is_subnormal, subnormal, normal),
        hn::ShiftRightSame(hn::BitCast(du, hn::Xor(x, size)), sign_shift));
  };
  if (type.size == 2) MapTruncated<uint16_t>(d, values, count, out, encode);
  if (type.size == 1) MapTruncated<uint8_t>(d, values, count, out, encode);
  if (type.non_finite == DTypeInfo::kNanNegativeZero) {
    // The code of -0 means NaN in this dtype, so it becomes +0.
    std::replace(out, out + count, std::byte{1} << (type.bits - 1),
                 std::byte{0});
  }
}

}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell {

HWY_EXPORT(NarrowIntegers);
HWY_EXPORT(SelectOnes);
HWY_EXPORT(MapToDoubles);
HWY_EXPORT(DoublesToFloats);
HWY_EXPORT(FloatsToFloats);
HWY_EXPORT(WordsToFloats);
HWY_EXPORT(NarrowFloats);

namespace {

// Stores the float32 values that `to_floats` makes, in a dtype of at most 32
// bits.
template <typename In, typename ToFloats>
void StoreThroughFloat32(absl::Span<const In> values, const Affine& map,
                         const Allowed<double>& allowed, const DTypeInfo& type,
                         std::byte* out, ToFloats to_floats) {
  if (type.dtype == v1::FLOAT32) {
    return to_floats(values.data(), values.size(), map, allowed,
                     reinterpret_cast<float*>(out));
  }
  for (size_t done = 0; done < values.size(); done += kBlockSize) {
    const absl::Span<const In> block = values.subspan(done, kBlockSize);
    BlockArray<float> floats;
    to_floats(block.data(), block.size(), map, allowed, floats.data());
    HWY_DYNAMIC_DISPATCH(NarrowFloats)
    (floats.data(), block.size(), type, out + done * type.size);
  }
}

}  // namespace

void StoreIntegers(absl::Span<const uint64_t> values, const DTypeInfo& type,
                   std::byte* out) {
  HWY_DYNAMIC_DISPATCH(NarrowIntegers)
  (values.data(), values.size(), type.size, out);
  if (type.bits < 8) {
    const auto mask = static_cast<std::byte>((1 << type.bits) - 1);
    for (std::byte& element : absl::MakeSpan(out, values.size()))
      element &= mask;
  }
}

void StoreFlags(absl::Span<const uint8_t> flags, uint64_t one,
                const DTypeInfo& type, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(SelectOnes)
  (flags.data(), flags.size(), one, type.size, out);
}

Affine Affine::FromMeanAndStd(double mean, double std) {
  if (mean == 0 && std == 1) return {};
  const double unit = std > 0x1p1000 ? 0x1p8 : 1;
  return {mean / unit + 0.0, std / unit, unit};
}

Rounder::Rounder(const DTypeInfo& type) : type_(&type) {
  if (type.is_float()) {
    floats_ = {type.min_finite(), type.max_finite};
  } else {
    integers_ = {type.min_integer(), type.max_integer()};
  }
}

Rounder::Rounder(const DTypeInfo& type, Allowed<double> allowed)
    : type_(&type), floats_(allowed) {}

Rounder::Rounder(const DTypeInfo& type, Allowed<absl::int128> allowed)
    : type_(&type), integers_(allowed) {}

absl::StatusOr<Rounder> Rounder::Within(const Interval& interval,
                                        const DTypeInfo& type) {
  if (type.is_float()) {
    TW_ASSIGN_OR_RETURN(const auto floats, AllowedFloats(interval, type));
    return Rounder(type, floats);
  }
  TW_ASSIGN_OR_RETURN(const auto integers, AllowedIntegers(interval, type));
  return Rounder(type, integers);
}

void Rounder::Store(absl::Span<const double> values, std::byte* out,
                    const Affine& map) const {
  if (type_->dtype == v1::FLOAT64) {
    return HWY_DYNAMIC_DISPATCH(MapToDoubles)(values.data(), values.size(), map,
                                              floats_,
                                              reinterpret_cast<double*>(out));
  }
  if (type_->is_float()) {
    return StoreThroughFloat32(values, map, floats_, *type_, out,
                               HWY_DYNAMIC_DISPATCH(DoublesToFloats));
  }
  for (size_t done = 0; done < values.size(); done += kBlockSize) {
    StoreAsIntegers(values.subspan(done, kBlockSize), out + done * type_->size,
                    map);
  }
}

void Rounder::Store(absl::Span<const float> values, std::byte* out,
                    const Affine& map) const {
  StoreThroughFloat32(values, map, floats_, *type_, out,
                      HWY_DYNAMIC_DISPATCH(FloatsToFloats));
}

void Rounder::StoreWords(absl::Span<const uint32_t> words, std::byte* out,
                         const Affine& map) const {
  StoreThroughFloat32(words, map, floats_, *type_, out,
                      HWY_DYNAMIC_DISPATCH(WordsToFloats));
}

void Rounder::StoreAsIntegers(absl::Span<const double> values, std::byte* out,
                              const Affine& map) const {
  BlockArray<double> mapped;
  BlockArray<uint64_t> integers;
  HWY_DYNAMIC_DISPATCH(MapToDoubles)
  (values.data(), values.size(), map, {-0x1p64, 0x1p64}, mapped.data());
  for (size_t k = 0; k < values.size(); ++k) {
    const double x = mapped[k];
    // Doubles of 2^52 or more have no fraction bits. So such an x is an integer
    // already, and adding 2^52 to a smaller one rounds it, ties to even.
    const double shift = std::copysign(0x1p52, x);
    const absl::int128 nearest = std::abs(x) < 0x1p52
                                     ? static_cast<int64_t>((x + shift) - shift)
                                     : static_cast<absl::int128>(x);
    integers[k] =
        absl::Int128Low64(std::clamp(nearest, integers_.min, integers_.max));
  }
  StoreIntegers(integers.first(values.size()), *type_, out);
}

}  // namespace tensorwell
#endif
