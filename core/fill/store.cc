#include "core/fill/store.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/status.h"
#include "core/random/block.h"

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
  Map(d, count, reinterpret_cast<Narrow*>(out),
      [function](auto value) HWY_ATTR {
        return hn::TruncateTo(hn::Rebind<Narrow, D>(), function(value));
      },
      in);
}

void NarrowIntegers(const uint64_t* values, size_t count, int size,
                    std::byte* out) {
  const hn::ScalableTag<uint64_t> d;
  const auto same = [](auto value) HWY_ATTR { return value; };
  if (size == 1) MapTruncated<uint8_t>(d, values, count, out, same);
  if (size == 2) MapTruncated<uint16_t>(d, values, count, out, same);
  if (size == 4) MapTruncated<uint32_t>(d, values, count, out, same);
  if (size == 8) std::memcpy(out, values, count * sizeof *values);
}

void SelectOnes(const uint32_t* masks, size_t count, uint64_t one, int size,
                std::byte* out) {
  const Words d;
  const auto select = [=](auto mask) HWY_ATTR {
    return hn::And(mask, hn::Set(d, static_cast<uint32_t>(one)));
  };
  if (size == 1) MapTruncated<uint8_t>(d, masks, count, out, select);
  if (size == 2) MapTruncated<uint16_t>(d, masks, count, out, select);
  if (size == 4) Map(d, count, reinterpret_cast<uint32_t*>(out), select, masks);
  if (size == 8) {
    const hn::ScalableTag<int64_t> wide;
    Map(wide, count, reinterpret_cast<int64_t*>(out),
        [=](auto mask) HWY_ATTR {
          return hn::And(hn::PromoteTo(wide, mask),
                         hn::Set(wide, static_cast<int64_t>(one)));
        },
        reinterpret_cast<const int32_t*>(masks));
  }
}

HWY_INLINE hn::Vec<Doubles> Apply(Affine map, hn::Vec<Doubles> x) {
  const Doubles d;
  return hn::Mul(
      hn::Add(hn::Set(d, map.offset), hn::Mul(hn::Set(d, map.scale), x)),
      hn::Set(d, map.unit));
}

void MapToDoubles(const double* values, size_t count, Affine map,
                  Allowed<double> allowed, double* out) {
  const Doubles d;
  Map(d, count, out,
      [=](auto x) HWY_ATTR {
        return KeepWithin(Apply(map, x), hn::Set(d, allowed.min),
                          hn::Set(d, allowed.max));
      },
      values);
}

void MapDoublesToFloats(const double* values, size_t count, Affine map,
                        float* out) {
  Map(Doubles(), count, out,
      [=](auto x) HWY_ATTR {
        return hn::DemoteTo(hn::Rebind<float, Doubles>(), Apply(map, x));
      },
      values);
}

void MapFloatsToFloats(const float* values, size_t count, Affine map,
                       float* out) {
  Map(Doubles(), count, out,
      [=](auto x) HWY_ATTR {
        return hn::DemoteTo(hn::Rebind<float, Doubles>(),
                            Apply(map, hn::PromoteTo(Doubles(), x)));
      },
      values);
}

// bits / 2^dropped, to nearest even. Highway's own demotions round on some
// targets and truncate on others.
HWY_INLINE hn::Vec<Words> RoundOff(hn::Vec<Words> bits, int dropped) {
  const Words d;
  const auto odd = hn::And(hn::ShiftRightSame(bits, dropped), hn::Set(d, 1));
  return hn::ShiftRightSame(
      hn::Add(hn::Add(bits, hn::Set(d, (1U << (dropped - 1)) - 1)), odd),
      dropped);
}

// The bounds are values of the dtype, so rounding cannot leave them again.
void NarrowFloats(const float* values, size_t count, const DTypeInfo& type,
                  Allowed<double> allowed, std::byte* out) {
  const Floats d;
  const Words du;
  const auto min = static_cast<float>(allowed.min);
  const auto max = static_cast<float>(allowed.max);
  const auto keep = [=](auto x) HWY_ATTR {
    return KeepWithin(x, hn::Set(d, min), hn::Set(d, max));
  };
  if (type.dtype == v1::FLOAT32) {
    return Map(d, count, reinterpret_cast<float*>(out), keep, values);
  }
  if (type.dtype == v1::BFLOAT16) {
    return MapTruncated<uint16_t>(d, values, count, out, [=](auto x) HWY_ATTR {
      return RoundOff(hn::BitCast(du, keep(x)), 16);
    });
  }
  const int dropped = 23 - type.mantissa_bits;
  const int sign_shift = 32 - 8 * type.size;
  const auto smallest_normal = static_cast<uint32_t>(127 + type.min_exponent)
                               << 23;
  const auto encode = [=](auto value) HWY_ATTR {
    const auto x = keep(value);
    const auto size = hn::Abs(x);
    const auto normal = RoundOff(
        hn::Sub(hn::BitCast(du, size), hn::Set(du, smallest_normal - (1 << 23))),
        dropped);
    // The ulp of `anchor` is the smallest subnormal, so adding it rounds.
    const auto anchor = hn::Set(du, smallest_normal + (dropped << 23));
    const auto subnormal =
        hn::Sub(hn::BitCast(du, hn::Add(size, hn::BitCast(d, anchor))), anchor);
    const auto is_subnormal = hn::RebindMask(
        du, hn::Lt(size, hn::BitCast(d, hn::Set(du, smallest_normal))));
    return hn::Or(
        hn::IfThenElse(is_subnormal, subnormal, normal),
        hn::ShiftRightSame(hn::BitCast(du, hn::Xor(x, size)), sign_shift));
  };
  if (type.size == 2) MapTruncated<uint16_t>(d, values, count, out, encode);
  if (type.size == 1) MapTruncated<uint8_t>(d, values, count, out, encode);
}

}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell {

HWY_EXPORT(NarrowIntegers);
HWY_EXPORT(SelectOnes);
HWY_EXPORT(MapToDoubles);
HWY_EXPORT(MapDoublesToFloats);
HWY_EXPORT(MapFloatsToFloats);
HWY_EXPORT(NarrowFloats);

void StoreIntegers(absl::Span<const uint64_t> values, const DTypeInfo& type,
                   std::byte* out) {
  HWY_DYNAMIC_DISPATCH(NarrowIntegers)
  (values.data(), values.size(), type.size, out);
}

void StoreMasks(absl::Span<const uint32_t> masks, uint64_t one,
                const DTypeInfo& type, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(SelectOnes)
  (masks.data(), masks.size(), one, type.size, out);
}

Affine Affine::FromMeanAndStd(double mean, double std) {
  if (mean == 0 && std == 1) return {};
  const double unit = std > 0x1p1000 ? 0x1p8 : 1;
  return {mean / unit + 0.0, std / unit, unit};
}

Rounder::Rounder(const DTypeInfo& type) : type_(&type) {
  if (type.is_float()) {
    floats_ = {-type.max_finite, type.max_finite};
  } else {
    integers_ = {type.min_integer(), type.max_integer()};
  }
}

Rounder::Rounder(const DTypeInfo& type, Allowed<double> allowed)
    : type_(&type), floats_(allowed) {}

Rounder::Rounder(const DTypeInfo& type, Allowed<absl::int128> allowed)
    : type_(&type), integers_(allowed) {}

absl::StatusOr<Rounder> Rounder::Within(const Interval& interval, const DTypeInfo& type) {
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
  for (size_t done = 0; done < values.size(); done += kBlockSize) {
    const absl::Span<const double> block = values.subspan(done, kBlockSize);
    if (type_->is_float()) {
      BlockArray<float> floats;
      HWY_DYNAMIC_DISPATCH(MapDoublesToFloats)
      (block.data(), block.size(), map, floats.data());
      Store(floats.first(block.size()), out + done * type_->size);
    } else {
      StoreAsIntegers(block, out + done * type_->size, map);
    }
  }
}

void Rounder::Store(absl::Span<const float> values, std::byte* out,
                    const Affine& map) const {
  const bool identity = map.offset == 0 && std::signbit(map.offset) &&
                        map.scale == 1 && map.unit == 1;
  for (size_t done = 0; done < values.size(); done += kBlockSize) {
    const absl::Span<const float> block = values.subspan(done, kBlockSize);
    BlockArray<float> mapped;
    if (!identity) {
      HWY_DYNAMIC_DISPATCH(MapFloatsToFloats)
      (block.data(), block.size(), map, mapped.data());
    }
    HWY_DYNAMIC_DISPATCH(NarrowFloats)
    (identity ? block.data() : mapped.data(), block.size(), *type_, floats_,
     out + done * type_->size);
  }
}

void Rounder::StoreAsIntegers(absl::Span<const double> values, std::byte* out,
                              const Affine& map) const {
  BlockArray<double> mapped;
  BlockArray<uint64_t> integers;
  HWY_DYNAMIC_DISPATCH(MapToDoubles)
  (values.data(), values.size(), map, {-0x1p64, 0x1p64}, mapped.data());
  for (size_t k = 0; k < values.size(); ++k) {
    const double x = mapped[k];
    // A double of 2^52 or more is an integer already.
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
