#include "core/det/exact_work.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/str_format.h"
#include "core/base/details.h"
#include "core/base/text.h"

namespace tensorwell::det {
namespace {

// The factors below are nanoseconds, fitted to `tests/bench/det.py
// --exact-work`.
constexpr double kNanosecond = 1e-9;

double Words(int64_t bits) {
  return static_cast<double>(bits) / kPrimeBits + 1;
}

// Dixon's lifting: an inverse modulo one prime, two steps per word of the
// determinant, and the residues that Hadamard's bound leaves beyond the
// divisor.
double DivisorWork(const ExactSize& size) {
  const auto n = static_cast<double>(size.order);
  const double words = Words(size.det_bits);
  const double step =
      n * n * (2 + Words(size.entry_bits)) * 1.5 + n * words * 4;
  return (3 * n * n * n + 2 * words * step) * kNanosecond +
         ResidueWork(size, size.order);
}

}  // namespace

double ResidueWork(const ExactSize& size, int64_t bits) {
  const auto n = static_cast<double>(size.order);
  const double prime =
      0.3 * n * n * n + n * n * (30 + 2 * Words(size.entry_bits));
  return Words(bits) * prime * kNanosecond;
}

bool IsDivisorWorthwhile(const ExactSize& size) {
  return DivisorWork(size) < ResidueWork(size, size.det_bits);
}

double ExactWork(const ExactSize& size) {
  return std::min(DivisorWork(size), ResidueWork(size, size.det_bits));
}

int64_t ExactBytes(const ExactSize& size, int threads) {
  // Two copies as big integers, whose rows are as wide as the determinant in
  // all. Then one word of residues per word of the widest entry. Each further
  // thread has residues too, and FLINT's copy of them.
  const int64_t entries = size.order * size.order;
  return 2 * size.order * size.det_bits / 8 +
         entries * (160 + size.entry_bits / 8 + int64_t{16} * (threads - 1));
}

absl::Status CheckExactWork(int64_t order, double work, double limit) {
  if (work <= limit) return absl::OkStatus();
  return PastLimit("--max-exact-seconds", "det: the exact determinant of this ",
                   order, " x ", order, " matrix needs an estimated ",
                   absl::StrFormat("%.3g", work),
                   " seconds or more, past the limit of ", FormatDouble(limit),
                   "; turn exact off, or ");
}

}  // namespace tensorwell::det
