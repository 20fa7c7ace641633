// Sampled rounding errors, and the kernels that carry them along.
#ifndef TENSORWELL_CORE_FORMULA_DEVIATIONS_H_
#define TENSORWELL_CORE_FORMULA_DEVIATIONS_H_

#include <cstddef>
#include <cstdint>
#include <limits>

namespace tensorwell::formula {

inline constexpr size_t kSamples = 16;

// SplitMix64, which takes no time to seed.
inline uint64_t NextWord(uint64_t& state) {
  uint64_t word = state += 0x9e3779b97f4a7c15;
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
}

// How far one element is from its true value in each of kSamples imagined runs
// of a correct kernel. One that is not finite means that the element could be
// anything, and makes the same true of all that is computed from it.
struct Deviations {
  static Deviations All(float value);
  static Deviations Unknown() {
    return All(std::numeric_limits<float>::quiet_NaN());
  }
  // 1 in half of the runs and -1 in the others, in an order that `seed` picks.
  static Deviations Signs(uint64_t seed);

  // Adds `factor` times `other`, with the sign that `signs` has in each run.
  void Add(double factor, const Deviations& other, const Deviations& signs);

  float samples[kSamples];
};

// The kernels below take this many elements at most. Arrays of doubles have
// room for this many, whatever the count.
inline constexpr size_t kBlock = 256;

// The root mean square of each element's deviations.
void StandardDeviations(const Deviations* const* elements, size_t count,
                        double* out);

// What an operand passes on to the result of an elementwise function: its
// deviations times rise / run. The quotient alone might not fit a float.
struct Influence {
  const Deviations* const* deviations;
  const double* rise;
  const double* run;  // Null for 1.
  const Deviations* signs;
};

// out = first + second + `cross` times the product of their deviations.
// `second` may be null.
void Propagate(const Influence& first, const Influence* second, double cross,
               size_t count, Deviations* out);

// The rounding errors of one operation.
class Noise {
 public:
  // An error may be past the range of a sample. In a float32 kernel the value
  // has then overflowed, and 1 / (1 + exp(200)) is still 0, so the error is cut
  // down. If the kernel `is_float64`, it becomes unknown.
  Noise(uint64_t seed, bool is_float64);

  // Adds errors that are spread evenly up to `most`, and are a function of
  // `exact`, so that equal values err alike. If `lean` is not null, also adds
  // that much with a sign that all positive elements share.
  void Add(const double* exact, const double* most, const double* lean,
           size_t count, Deviations* out) const;

  // A multiplicative hash for each run.
  uint32_t multipliers[kSamples];
  uint32_t addends[kSamples];
  Deviations signs;
  double largest_error;
};

// What the error of a sum depends on.
struct LineSurvey {
  double total = 0;
  double peak = 0;  // The largest magnitude among some of the partial sums.
  double squares = 0;
  double repeats = 0;  // Terms that equal the one before, zeros aside.
  // The sum of the terms below `absorbing` times the peak.
  double absorbed = 0;
};
LineSurvey SurveyLine(const double* terms, size_t count, double absorbing);

// The sum of `count` elements, `step` apart.
Deviations SumOf(const Deviations* first, int64_t step, int64_t count);

// In each run, the largest of `behind` plus the deviation.
Deviations LargestOf(const Deviations* first, int64_t step, const float* behind,
                     int64_t count);

// A matrix of elements of type T with any strides.
template <typename T>
struct Strided {
  T& at(int64_t row, int64_t column) const {
    return data[row * row_step + column * column_step];
  }
  Strided Transposed() const { return {data, column_step, row_step}; }

  T* data;
  int64_t row_step;
  int64_t column_step;
};

// out += signs * (a @ b), where `a` is [rows, depth] and `b` [depth, columns].
// What is not finite in `b` counts as 0.
void AddProduct(Strided<const Deviations> a, Strided<const double> b,
                const Deviations& signs, int64_t rows, int64_t depth,
                int64_t columns, Strided<Deviations> out);

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_DEVIATIONS_H_
