// Estimates of an exact determinant's memory, and of its time in seconds of a
// typical core.
#ifndef TENSORWELL_CORE_DET_EXACT_WORK_H_
#define TENSORWELL_CORE_DET_EXACT_WORK_H_

#include <cstdint>

#include "absl/status/status.h"
#include "core/det/integer_matrix.h"

namespace tensorwell::det {

// Residues are taken modulo the primes above 2^kPrimeBits, FLINT's fastest.
inline constexpr int kPrimeBits = 59;

// For `bits` bits of the determinant, from residues.
double ResidueWork(const ExactSize& size, int64_t bits);

// Whether to solve one linear system first. Its denominator is a divisor of the
// determinant, and nearly always most of it.
bool IsDivisorWorthwhile(const ExactSize& size);

// For the whole determinant. It never falls as a field of `size` grows.
double ExactWork(const ExactSize& size);

// The most that it holds, when up to `threads` share the primes.
int64_t ExactBytes(const ExactSize& size, int threads = 1);

absl::Status CheckExactWork(int64_t order, double work, double limit);

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_EXACT_WORK_H_
