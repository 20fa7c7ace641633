#include "core/formula/deviations.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/formula/deviations.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tensorwell::formula::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The runs of one element, or as many of them as fit a vector.
constexpr hn::CappedTag<float, kSamples> kRuns;
constexpr size_t kRunLanes = hn::MaxLanes(kRuns);
using Runs = hn::Vec<decltype(kRuns)>;

constexpr hn::CappedTag<double, kSamples> kDoubles;
constexpr size_t kDoubleLanes = hn::MaxLanes(kDoubles);
constexpr hn::Rebind<float, decltype(kDoubles)> kNarrowed;

HWY_INLINE Runs LoadRuns(const Deviations& element, size_t first) {
  return hn::LoadU(kRuns, element.samples + first);
}

void StandardDeviationsKernel(const Deviations* const* elements, size_t count,
                              double* out) {
  for (size_t i = 0; i < count; ++i) {
    if (i > 0 && elements[i] == elements[i - 1]) {  // A broadcast.
      out[i] = out[i - 1];
      continue;
    }
    auto squares = hn::Zero(kDoubles);
    for (size_t s = 0; s < kSamples; s += kDoubleLanes) {
      const auto wide = hn::PromoteTo(
          kDoubles, hn::LoadU(kNarrowed, elements[i]->samples + s));
      squares = hn::Add(squares, hn::Mul(wide, wide));
    }
    out[i] = hn::GetLane(hn::SumOfLanes(kDoubles, squares));
  }
  const auto share = hn::Set(kDoubles, 1.0 / kSamples);
  for (size_t i = 0; i < count; i += kDoubleLanes) {
    hn::StoreU(hn::Sqrt(hn::Mul(hn::LoadU(kDoubles, out + i), share)), kDoubles,
               out + i);
  }
}

// An Influence, as two floats for each element.
struct Factors {
  Factors(const Influence& influence, size_t count) {
    const auto one = hn::Set(kDoubles, 1);
    const auto least = hn::Set(kDoubles, 0x1p-126);
    for (size_t i = 0; i < count; i += kDoubleLanes) {
      const auto inverse =
          influence.run == nullptr
              ? one
              : hn::Div(one,
                        hn::Max(hn::LoadU(kDoubles, influence.run + i), least));
      hn::StoreU(hn::DemoteTo(kNarrowed, inverse), kNarrowed, per_run + i);
      hn::StoreU(
          hn::DemoteTo(kNarrowed, hn::LoadU(kDoubles, influence.rise + i)),
          kNarrowed, rise + i);
    }
  }

  HWY_INLINE Runs Apply(size_t i, Runs deviation) const {
    return hn::Mul(hn::Mul(deviation, hn::Set(kRuns, per_run[i])),
                   hn::Set(kRuns, rise[i]));
  }

  float per_run[kBlock];
  float rise[kBlock];
};

void PropagateKernel(const Influence& first, const Influence* second,
                     double cross, size_t count, Deviations* out) {
  const Factors of_first(first, count);
  if (second == nullptr) {
    for (size_t i = 0; i < count; ++i) {
      for (size_t s = 0; s < kSamples; s += kRunLanes) {
        hn::StoreU(of_first.Apply(i, LoadRuns(*first.deviations[i], s)), kRuns,
                   out[i].samples + s);
      }
    }
    return;
  }
  const Factors of_second(*second, count);
  const Runs both = hn::Set(kRuns, static_cast<float>(cross));
  for (size_t s = 0; s < kSamples; s += kRunLanes) {
    const Runs signs = LoadRuns(*second->signs, s);
    for (size_t i = 0; i < count; ++i) {
      const Runs a = LoadRuns(*first.deviations[i], s);
      const Runs b = hn::Mul(LoadRuns(*second->deviations[i], s), signs);
      const Runs linear = hn::Add(of_first.Apply(i, a), of_second.Apply(i, b));
      hn::StoreU(hn::MulAdd(hn::Mul(both, a), b, linear), kRuns,
                 out[i].samples + s);
    }
  }
}

// An error as a float with the sign of `exact`: 0 beside what is not finite,
// and otherwise no less than a flush to zero loses.
template <class V>
HWY_INLINE auto SignedError(const Noise& noise, V exact, V error) {
  const V infinity = hn::Set(kDoubles, INFINITY);
  const V kept = hn::Min(hn::Max(error, hn::Set(kDoubles, 0x1p-126)),
                         hn::Set(kDoubles, noise.largest_error));
  const auto counts = hn::And(hn::Gt(error, hn::Zero(kDoubles)),
                              hn::Lt(hn::Abs(exact), infinity));
  return hn::DemoteTo(kNarrowed,
                      hn::IfThenElseZero(counts, hn::CopySign(kept, exact)));
}

void AddNoiseKernel(const Noise& noise, const double* exact, const double* most,
                    const double* lean, size_t count, Deviations* out) {
  constexpr hn::Rebind<uint32_t, decltype(kDoubles)> kKeys;
  uint32_t keys[kBlock];
  float sizes[kBlock];
  float leans[kBlock];
  for (size_t i = 0; i < count; i += kDoubleLanes) {
    const auto value = hn::LoadU(kDoubles, exact + i);
    const auto error = hn::LoadU(kDoubles, most + i);
    hn::StoreU(SignedError(noise, value, error), kNarrowed, sizes + i);
    if (lean != nullptr) {
      hn::StoreU(SignedError(noise, value, hn::LoadU(kDoubles, lean + i)),
                 kNarrowed, leans + i);
    }
    // Values err alike if they have one mantissa. The error takes part so that
    // zeros, as differences of unequal terms, do not.
    const auto size =
        hn::Add(hn::Abs(value), hn::Mul(error, hn::Set(kDoubles, 0x1p20)));
    auto key =
        hn::ShiftLeft<9>(hn::BitCast(kKeys, hn::DemoteTo(kNarrowed, size)));
    for (const uint32_t odd : {0x7feb352dU, 0x846ca68bU}) {
      key = hn::Mul(hn::Xor(key, hn::ShiftRight<15>(key)), hn::Set(kKeys, odd));
    }
    hn::StoreU(hn::Xor(key, hn::ShiftRight<16>(key)), kKeys, keys + i);
  }

  constexpr hn::RebindToUnsigned<decltype(kRuns)> kWords;
  constexpr hn::RebindToSigned<decltype(kRuns)> kSigned;
  for (size_t s = 0; s < kSamples; s += kRunLanes) {
    const auto multipliers = hn::LoadU(kWords, noise.multipliers + s);
    const auto addends = hn::LoadU(kWords, noise.addends + s);
    const Runs signs = LoadRuns(noise.signs, s);
    for (size_t i = 0; i < count; ++i) {
      const auto word =
          hn::Add(hn::Mul(hn::Set(kWords, keys[i]), multipliers), addends);
      const Runs draw =
          hn::Mul(hn::ConvertTo(kRuns, hn::BitCast(kSigned, word)),
                  hn::Set(kRuns, 0x1p-31F));
      Runs sum =
          hn::MulAdd(draw, hn::Set(kRuns, sizes[i]), LoadRuns(out[i], s));
      if (lean != nullptr) {
        sum = hn::MulAdd(signs, hn::Set(kRuns, leans[i]), sum);
      }
      hn::StoreU(sum, kRuns, out[i].samples + s);
    }
  }
}

// The terms from `first` on, with zeros past their end.
HWY_INLINE auto LoadTerms(const double* terms, size_t first, size_t count) {
  if (first + kDoubleLanes <= count) return hn::LoadU(kDoubles, terms + first);
  double rest[kDoubleLanes] = {};
  std::copy(terms + std::min(first, count), terms + count, rest);
  return hn::LoadU(kDoubles, rest);
}

void SurveyKernel(const double* terms, size_t count, double absorbing,
                  LineSurvey& survey) {
  const auto zero = hn::Zero(kDoubles);
  const auto sum = [](auto lanes) HWY_ATTR {
    return hn::GetLane(hn::SumOfLanes(kDoubles, lanes));
  };
  double total = 0;
  double peak = 0;
  auto squares = zero;
  size_t repeats = 0;
  for (size_t i = 0; i < count; i += kDoubleLanes) {
    const auto x = LoadTerms(terms, i, count);
    total += sum(x);
    peak = std::max(peak, std::abs(total));
    squares = hn::Add(squares, hn::Mul(x, x));
    const auto repeated = hn::Eq(x, LoadTerms(terms, i + 1, count));
    repeats += hn::CountTrue(kDoubles, hn::AndNot(hn::Eq(x, zero), repeated));
  }
  const auto least = hn::Set(kDoubles, absorbing * peak);
  auto absorbed = zero;
  for (size_t i = 0; i < count; i += kDoubleLanes) {
    const auto x = LoadTerms(terms, i, count);
    absorbed =
        hn::Add(absorbed, hn::IfThenElseZero(hn::Lt(hn::Abs(x), least), x));
  }
  survey = {total, peak, sum(squares), static_cast<double>(repeats),
            sum(absorbed)};
}

void SumKernel(const Deviations* first, int64_t step, int64_t count,
               Deviations& out) {
  for (size_t s = 0; s < kSamples; s += kRunLanes) {
    Runs sum = hn::Zero(kRuns);
    for (int64_t k = 0; k < count; ++k) {
      sum = hn::Add(sum, LoadRuns(first[k * step], s));
    }
    hn::StoreU(sum, kRuns, out.samples + s);
  }
}

void LargestKernel(const Deviations* first, int64_t step, const float* behind,
                   int64_t count, Deviations& out) {
  for (size_t s = 0; s < kSamples; s += kRunLanes) {
    Runs largest = hn::Set(kRuns, -INFINITY);
    Runs unknown = hn::Zero(kRuns);  // Max would drop a NaN.
    for (int64_t k = 0; k < count; ++k) {
      const Runs deviation = LoadRuns(first[k * step], s);
      largest = hn::Max(largest, hn::Add(deviation, hn::Set(kRuns, behind[k])));
      unknown = hn::Add(unknown, hn::Mul(deviation, hn::Zero(kRuns)));
    }
    hn::StoreU(hn::Add(largest, unknown), kRuns, out.samples + s);
  }
}

// A patch of the product whose sums stay in registers, and a depth at which its
// rows stay in the L1 cache.
constexpr int64_t kPatchRows = 3;
constexpr int64_t kPatchColumns = 4;
constexpr int64_t kPatchDepth = 128;

// `panel` is [depth, kPatchColumns]. Only `rows` by `columns` sums are stored.
HWY_INLINE void AddPatch(Strided<const Deviations> a, const float* panel,
                         const Deviations& signs, int64_t rows, int64_t depth,
                         int64_t columns, Strided<Deviations> out) {
  const Deviations* row_starts[kPatchRows];
  for (int64_t i = 0; i < kPatchRows; ++i) {
    row_starts[i] = &a.at(std::min(i, rows - 1), 0);
  }
  for (size_t s = 0; s < kSamples; s += kRunLanes) {
    Runs sums[kPatchRows * kPatchColumns];
#pragma GCC unroll 12
    for (Runs& sum : sums) sum = hn::Zero(kRuns);
    for (int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 12
      for (int64_t n = 0; n < kPatchRows * kPatchColumns; ++n) {
        sums[n] = hn::MulAdd(
            LoadRuns(row_starts[n % kPatchRows][k * a.column_step], s),
            hn::Set(kRuns, panel[k * kPatchColumns + n / kPatchRows]), sums[n]);
      }
    }
#pragma GCC unroll 12
    for (int64_t n = 0; n < kPatchRows * kPatchColumns; ++n) {
      if (n % kPatchRows >= rows || n / kPatchRows >= columns) continue;
      Deviations& element = out.at(n % kPatchRows, n / kPatchRows);
      hn::StoreU(hn::MulAdd(sums[n], LoadRuns(signs, s), LoadRuns(element, s)),
                 kRuns, element.samples + s);
    }
  }
}

void AddProductKernel(Strided<const Deviations> a, Strided<const double> b,
                      const Deviations& signs, int64_t rows, int64_t depth,
                      int64_t columns, Strided<Deviations> out) {
  constexpr int64_t kWidth = 64 * kPatchColumns;
  std::vector<float> panels(std::min(depth, kPatchDepth) *
                            std::min(columns + kPatchColumns, kWidth));
  for (int64_t left = 0; left < columns; left += kWidth) {
    const int64_t width = std::min(kWidth, columns - left);
    for (int64_t front = 0; front < depth; front += kPatchDepth) {
      const int64_t deep = std::min(kPatchDepth, depth - front);
      for (int64_t k = 0; k < deep; ++k) {
        for (int64_t j = 0; j < width; ++j) {
          const double factor = b.at(front + k, left + j);
          const int64_t lane = j % kPatchColumns;
          panels[(j - lane) * deep + k * kPatchColumns + lane] =
              std::isfinite(factor) ? static_cast<float>(factor) : 0;
        }
      }
      for (int64_t i = 0; i < rows; i += kPatchRows) {
        for (int64_t j = 0; j < width; j += kPatchColumns) {
          AddPatch({&a.at(i, front), a.row_step, a.column_step},
                   &panels[j * deep], signs, rows - i, deep, width - j,
                   {&out.at(i, left + j), out.row_step, out.column_step});
        }
      }
    }
  }
}

}  // namespace
}  // namespace tensorwell::formula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell::formula {
namespace {

HWY_EXPORT(StandardDeviationsKernel);
HWY_EXPORT(PropagateKernel);
HWY_EXPORT(AddNoiseKernel);
HWY_EXPORT(SurveyKernel);
HWY_EXPORT(SumKernel);
HWY_EXPORT(LargestKernel);
HWY_EXPORT(AddProductKernel);

}  // namespace

Deviations Deviations::All(float value) {
  Deviations all;
  std::ranges::fill(all.samples, value);
  return all;
}

Deviations Deviations::Signs(uint64_t seed) {
  Deviations signs;
  seed = NextWord(seed);
  for (size_t s = 0; s < kSamples; ++s) {
    signs.samples[s] = s % 2 == 0 ? 1 : -1;
    std::swap(signs.samples[s], signs.samples[NextWord(seed) % (s + 1)]);
  }
  return signs;
}

void Deviations::Add(double factor, const Deviations& other,
                     const Deviations& signs) {
  for (size_t s = 0; s < kSamples; ++s) {
    samples[s] +=
        static_cast<float>(factor * other.samples[s]) * signs.samples[s];
  }
}

Noise::Noise(uint64_t seed, bool is_float64)
    : signs(Deviations::Signs(~seed)),
      largest_error(is_float64 ? HUGE_VAL : 0x1p120) {
  seed = NextWord(seed);
  for (size_t s = 0; s < kSamples; ++s) {
    const uint64_t word = NextWord(seed);
    multipliers[s] = static_cast<uint32_t>(word) | 1;
    addends[s] = static_cast<uint32_t>(word >> 32);
  }
}

void Noise::Add(const double* exact, const double* most, const double* lean,
                size_t count, Deviations* out) const {
  HWY_DYNAMIC_DISPATCH(AddNoiseKernel)(*this, exact, most, lean, count, out);
}

void StandardDeviations(const Deviations* const* elements, size_t count,
                        double* out) {
  HWY_DYNAMIC_DISPATCH(StandardDeviationsKernel)(elements, count, out);
}

void Propagate(const Influence& first, const Influence* second, double cross,
               size_t count, Deviations* out) {
  HWY_DYNAMIC_DISPATCH(PropagateKernel)(first, second, cross, count, out);
}

LineSurvey SurveyLine(const double* terms, size_t count, double absorbing) {
  LineSurvey survey;
  HWY_DYNAMIC_DISPATCH(SurveyKernel)(terms, count, absorbing, survey);
  return survey;
}

Deviations SumOf(const Deviations* first, int64_t step, int64_t count) {
  Deviations sum;
  HWY_DYNAMIC_DISPATCH(SumKernel)(first, step, count, sum);
  return sum;
}

Deviations LargestOf(const Deviations* first, int64_t step, const float* behind,
                     int64_t count) {
  Deviations largest;
  HWY_DYNAMIC_DISPATCH(LargestKernel)(first, step, behind, count, largest);
  return largest;
}

void AddProduct(Strided<const Deviations> a, Strided<const double> b,
                const Deviations& signs, int64_t rows, int64_t depth,
                int64_t columns, Strided<Deviations> out) {
  HWY_DYNAMIC_DISPATCH(AddProductKernel)
  (a, b, signs, rows, depth, columns, out);
}

}  // namespace tensorwell::formula
#endif  // HWY_ONCE
