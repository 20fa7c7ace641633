// The loops that kernels share. None touches memory past `count` values.
//
// Highway compiles a kernel's file once for each instruction set. The unusual
// include guard lets this header in again each time.
#if defined(TENSORWELL_CORE_SIMD_LOOPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TENSORWELL_CORE_SIMD_LOOPS_INL_H_
#undef TENSORWELL_CORE_SIMD_LOOPS_INL_H_
#else
#define TENSORWELL_CORE_SIMD_LOOPS_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace tensorwell::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A copy of an array's last `count` values that is safe to load as a whole
// vector. The lanes past `count` repeat the last value.
template <typename T, size_t kLanes>
struct Padded {
  Padded(const T* rest, size_t count) {
    for (size_t k = 0; k < kLanes; ++k)
      values[k] = rest[std::min(k, count - 1)];
  }
  T values[kLanes];
};

// out[i] = function(in[i]...), on vectors with as many lanes as D. `out` may be
// one of the inputs.
template <class D, typename Out, class Function, typename... In>
HWY_INLINE void Map(D d, size_t count, Out* out, Function function,
                    const In*... in) {
  constexpr size_t kLanes = hn::MaxLanes(D());
  const hn::Rebind<Out, decltype(d)> d_out;
  size_t i = 0;
  const auto at = [&](size_t first) HWY_ATTR __attribute__((always_inline)) {
    return function(hn::LoadU(hn::Rebind<In, D>(), in + first)...);
  };
  // Two vectors at a time give the processor independent work.
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    const auto first = at(i);
    const auto second = at(i + kLanes);
    hn::StoreU(first, d_out, out + i);
    hn::StoreU(second, d_out, out + i + kLanes);
  }
  for (; i < count; i += kLanes) {
    Out last[kLanes];
    hn::StoreU(
        function(hn::LoadU(hn::Rebind<In, D>(),
                           Padded<In, kLanes>(in + i, count - i).values)...),
        d_out, last);
    std::copy_n(last, std::min(kLanes, count - i), out + i);
  }
}

// Lists the positions at which `predicate` holds and returns their number. It
// is fastest when they are few.
template <class D, class Predicate>
HWY_INLINE size_t Where(D d, const hn::TFromD<D>* in, size_t count,
                        int* positions, Predicate predicate) {
  constexpr size_t kLanes = hn::MaxLanes(D());
  const auto test = [&](const hn::TFromD<D>* values) HWY_ATTR {
    uint64_t bits = 0;
    hn::StoreMaskBits(d, predicate(hn::LoadU(d, values)),
                      reinterpret_cast<uint8_t*>(&bits));
    return bits;
  };
  size_t found = 0;
  for (size_t base = 0; base < count; base += 64) {
    uint64_t hits = 0;
    if (const size_t rest = count - base; rest >= 64) {
#pragma GCC unroll 16
      for (size_t k = 0; k < 64; k += kLanes) hits |= test(in + base + k) << k;
    } else {
      const Padded<hn::TFromD<D>, 64> padded(in + base, rest);
      for (size_t k = 0; k < rest; k += kLanes) {
        hits |= test(padded.values + k) << k;
      }
      hits &= (uint64_t{1} << rest) - 1;
    }
    for (; hits != 0; hits &= hits - 1) {
      positions[found++] = static_cast<int>(base) + std::countr_zero(hits);
    }
  }
  return found;
}

// Where, for a predicate that usually holds nowhere: a quicker first pass only
// asks whether it holds at all.
template <class D, class Predicate>
HWY_INLINE size_t WhereRarely(D d, const hn::TFromD<D>* in, size_t count,
                              int* positions, Predicate predicate) {
  constexpr size_t kLanes = hn::MaxLanes(D());
  if (count % (4 * kLanes) == 0) {
    auto any = hn::FirstN(d, 0);
    for (const auto* at = in; at < in + count; at += 4 * kLanes) {
      const auto test = [&](size_t k) HWY_ATTR {
        return predicate(hn::LoadU(d, at + k * kLanes));
      };
      any = hn::Or(any,
                   hn::Or(hn::Or(test(0), test(1)), hn::Or(test(2), test(3))));
    }
    if (hn::AllFalse(d, any)) return 0;
  }
  return Where(d, in, count, positions, predicate);
}

// Clamps `value` to [min, max], and keeps the sign of a zero: -0 stays -0 when
// min is +0. Min and Max do that only on x86, where they return their second
// operand if the two compare equal.
template <class V>
HWY_INLINE V KeepWithin(V value, V min, V max) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  return hn::Min(max, hn::Max(min, value));
#else
  value = hn::IfThenElse(hn::Lt(value, min), min, value);
  return hn::IfThenElse(hn::Gt(value, max), max, value);
#endif
}

}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
