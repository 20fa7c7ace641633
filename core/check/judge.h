// What a check compares with. A Judge knows true values and bounds, and a
// Report, which knows neither, sums up its findings.
#ifndef TENSORWELL_CORE_CHECK_JUDGE_H_
#define TENSORWELL_CORE_CHECK_JUDGE_H_

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/fill/compile.h"
#include "tensorwell/v1/check.pb.h"

namespace tensorwell::check {

enum class Outcome : uint8_t { kRight, kWrong, kNoBound };

inline bool Contains(absl::Span<const Outcome> outcomes, Outcome outcome) {
  return !outcomes.empty() &&
         std::memchr(outcomes.data(), static_cast<int>(outcome),
                     outcomes.size()) != nullptr;
}

// One element beside its true value. A long double holds any 64-bit integer,
// and any sum of products of doubles to more than their precision.
struct Comparison {
  bool IsWorseThan(const Comparison& other) const {
    return std::tie(excess, error, other.index) >
           std::tie(other.excess, other.error, index);
  }

  int64_t index = -1;  // Row-major, in the tensor.
  // The real part, and the imaginary one if the dtype has it.
  std::array<long double, 2> actual = {};
  std::array<long double, 2> exact = {};
  long double bound = 0;
  // Neither is NaN: they are infinite where no distance can be given.
  long double error = 0;
  long double excess = -1;  // The error as a multiple of the bound.
};

// What is summed up over elements, in any order.
struct Tally {
  void Consider(const Comparison& comparison) {
    if (comparison.IsWorseThan(worst)) worst = comparison;
  }

  // Counts what a judged element shows, from which Report tells a weak verdict.
  // `half_passes`: whether half its true value would have passed.
  void Weigh(double actual, double exact, bool half_passes) {
    if (!std::isfinite(actual) || !std::isfinite(exact)) {
      ++notes[v1::CheckNote::NOT_FINITE];
    } else if (exact != 0) {
      ++(half_passes ? notes[v1::CheckNote::WIDE_BOUND] : telling);
    }
  }

  void Merge(const Tally& other) {
    Consider(other.worst);
    telling += other.telling;
    for (size_t kind = 0; kind < notes.size(); ++kind) {
      notes[kind] += other.notes[kind];
    }
  }

  Comparison worst;
  // Elements of which half the true value would have been wrong.
  int64_t telling = 0;
  // Elements, by kind of note. Report counts those of NO_BOUND itself. A wrong
  // one counts under every option that would let it pass, and Report names the
  // strictest that lets all pass.
  std::array<int64_t, v1::CheckNote::Kind_ARRAYSIZE> notes = {};
};

struct Findings {
  std::vector<Outcome> outcomes;  // One for each element that was examined.
  Tally tally;
};

// What a judge charges for matrices that are made whole: any time that sends
// the work to the pool of long tasks.
inline constexpr double kSecondsOfGrain = 1;

// Safe on many threads.
class Judge {
 public:
  virtual ~Judge() = default;

  // Examines the elements of `runs`, which ascend. `actual` has them back to
  // back. Once the call is cancelled, the findings mean nothing.
  virtual absl::StatusOr<Findings> Examine(absl::Span<const Run> runs,
                                           const std::byte* actual) const = 0;

  // What passes, to follow "allowed: ". Such as "up to 2 ulps".
  virtual std::string Rule() const = 0;

  // How many elements to examine at a time, if they come in rows of that
  // length.
  virtual int64_t StripeElements(int64_t row_length) const = 0;

  // The most memory and, roughly, the time that examining so many takes.
  virtual int64_t WorkingBytes(int64_t count) const = 0;
  virtual double SecondsFor(int64_t count) const = 0;
};

// The judge of a tensor of `shape` and `type` that should be that of
// `expected`, which must outlive it.
absl::StatusOr<std::unique_ptr<Judge>> JudgeAgainstSpec(
    ShapeView shape, const DTypeInfo& type, const CompiledSpec& expected,
    const v1::CheckOptions& options);

}  // namespace tensorwell::check

#endif  // TENSORWELL_CORE_CHECK_JUDGE_H_
