// The two loops that kernels share. Neither touches memory past `count` values.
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

// The last few values of an array, made up to a vector by repeating the last.
template <typename T, size_t kLanes>
struct Padded {
  Padded(const T* rest, size_t count) {
    for (size_t k = 0; k < kLanes; ++k) values[k] = rest[std::min(k, count - 1)];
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
  for (; i + kLanes <= count; i += kLanes) {
    hn::StoreU(function(hn::LoadU(hn::Rebind<In, D>(), in + i)...), d_out,
               out + i);
  }
  if (i == count) return;
  Out last[kLanes];
  hn::StoreU(function(hn::LoadU(hn::Rebind<In, D>(),
                                Padded<In, kLanes>(in + i, count - i).values)...),
             d_out, last);
  std::copy_n(last, count - i, out + i);
}

// Lists the positions at which `predicate` holds and returns their number. It is
// fastest when they are few.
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

// Min and Max order +0 and -0 differently on different targets; this does not.
template <class V>
HWY_INLINE V KeepWithin(V value, V min, V max) {
  value = hn::IfThenElse(hn::Lt(value, min), min, value);
  return hn::IfThenElse(hn::Gt(value, max), max, value);
}

}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
