#include "core/det/flint_det.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/det/exact_work.h"

// Last, since FLINT 2 defines `ulong` as a macro.
#include <flint/flint.h>
#include <flint/fmpz.h>
#include <flint/fmpz_mat.h>
#include <flint/nmod_mat.h>
#include <flint/ulong_extras.h>

namespace tensorwell::det {
namespace {

// Up to here fmpz_mat_det is quick whatever the entries. Past it, it can
// neither be cancelled nor bounded, so its steps are called one by one.
constexpr int64_t kMaxDirectOrder = 16;

// Owns a FLINT object, and converts to the pointer that FLINT's functions take.
template <typename Struct, auto kInit, auto kClear>
class Owned {
 public:
  template <typename... Arguments>
  explicit Owned(Arguments... arguments) {
    kInit(&value_, arguments...);
  }
  ~Owned() { kClear(&value_); }

  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  operator Struct*() { return &value_; }  // NOLINT(google-explicit-constructor)
  Struct* operator->() { return &value_; }

 private:
  Struct value_;
};

using Integer = Owned<fmpz, fmpz_init_set_ui, fmpz_clear>;
using BigMatrix = Owned<fmpz_mat_struct, fmpz_mat_init, fmpz_mat_clear>;
using Residues = Owned<nmod_mat_struct, nmod_mat_init, nmod_mat_clear>;

// FLINT keeps a pool of integers per thread.
void CleanUpWhenThreadEnds() {
  struct Cleanup {
    ~Cleanup() { flint_cleanup(); }
  };
  thread_local const Cleanup cleanup;
}

uint64_t NextPrime(uint64_t after = uint64_t{1} << kPrimeBits) {
  return n_nextprime(after, /*proved=*/1);
}

// Destroys `residues`. The first `rank` of the rows returned are independent.
std::vector<slong> OrderRows(nmod_mat_t residues, slong& rank) {
  std::vector<slong> rows(residues->r);
  std::iota(rows.begin(), rows.end(), 0);
  rank = nmod_mat_lu(rows.data(), residues, /*rank_check=*/0);
  return rows;
}

// Whether column `columns[rank]` is a combination of the columns before it. The
// first `rank` rows and columns must cross in a regular matrix.
bool HasNullVector(const fmpz_mat_t a, const std::vector<slong>& rows,
                   const std::vector<slong>& columns, slong rank) {
  BigMatrix regular(rank, rank), target(rank, 1), weights(rank, 1);
  for (slong i = 0; i < rank; ++i) {
    for (slong j = 0; j < rank; ++j) {
      fmpz_set(fmpz_mat_entry(regular, i, j),
               fmpz_mat_entry(a, rows[i], columns[j]));
    }
    fmpz_neg(fmpz_mat_entry(target, i, 0),
             fmpz_mat_entry(a, rows[i], columns[rank]));
  }
  BigMatrix vector(a->r, 1), image(a->r, 1);
  fmpz* denominator = fmpz_mat_entry(vector, columns[rank], 0);
  if (fmpz_mat_solve(weights, denominator, regular, target) == 0) return false;
  for (slong j = 0; j < rank; ++j) {
    fmpz_set(fmpz_mat_entry(vector, columns[j], 0),
             fmpz_mat_entry(weights, j, 0));
  }
  fmpz_mat_mul(image, a, vector);
  return fmpz_mat_is_zero(image) != 0 && fmpz_mat_is_zero(vector) == 0;
}

// Sets `divisor` to a positive divisor of the determinant, or to 0 with proof
// that the determinant is 0. Given a singular matrix, fmpz_mat_det_divisor
// would try every prime up to the bound.
absl::Status FindDivisor(const fmpz_mat_t a, const Execution& execution,
                         fmpz_t divisor) {
  Residues residues(a->r, a->r, NextPrime());
  fmpz_mat_get_nmod_mat(residues, a);
  slong rank = 0;
  const std::vector<slong> rows = OrderRows(residues, rank);
  TW_RETURN_IF_ERROR(execution.CheckCancelled());
  if (rank == a->r) {
    fmpz_mat_det_divisor(divisor, a);
    return absl::OkStatus();
  }
  fmpz_mat_get_nmod_mat(residues, a);
  nmod_mat_transpose(residues, residues);
  const std::vector<slong> columns = OrderRows(residues, rank);
  fmpz_set_ui(divisor, HasNullVector(a, rows, columns, rank) ? 0 : 1);
  return absl::OkStatus();
}

// Primes whose product passes 2^bits, none of them a factor of `divisor`.
std::vector<uint64_t> PrimesFor(int64_t bits, const fmpz_t divisor) {
  std::vector<uint64_t> primes;
  for (uint64_t prime = NextPrime(); std::ssize(primes) * kPrimeBits < bits;
       prime = NextPrime(prime)) {
    if (fmpz_fdiv_ui(divisor, prime) != 0) primes.push_back(prime);
  }
  return primes;
}

// The residue of determinant / divisor.
uint64_t QuotientModulo(uint64_t prime, const fmpz_mat_t a,
                        const fmpz_t divisor) {
  CleanUpWhenThreadEnds();
  Residues residues(a->r, a->r, prime);
  fmpz_mat_get_nmod_mat(residues, a);
  return n_mulmod2_preinv(nmod_mat_det(residues),
                          n_invmod(fmpz_fdiv_ui(divisor, prime), prime), prime,
                          n_preinvert_limb(prime));
}

// Finds determinant / divisor modulo enough primes to prove it.
absl::Status ModularDet(const fmpz_mat_t a, const ExactSize& size,
                        double max_work, const Execution& execution,
                        fmpz_t det) {
  Integer divisor(1);
  if (IsDivisorWorthwhile(size)) {
    TW_RETURN_IF_ERROR(FindDivisor(a, execution, divisor));
  }
  fmpz_zero(det);
  if (fmpz_is_zero(divisor)) return absl::OkStatus();

  // The quotient's magnitude is below 2^bits.
  const int64_t bits =
      size.det_bits - static_cast<int64_t>(fmpz_bits(divisor)) + 1;
  TW_RETURN_IF_ERROR(
      CheckExactWork(size.order, ResidueWork(size, bits), max_work));
  const std::vector<uint64_t> primes = PrimesFor(bits + 2, divisor);
  std::vector<uint64_t> quotients(primes.size());
  std::atomic<bool> cancelled = false;
  execution.Run(std::ssize(primes), [&](int64_t k) {
    if (cancelled || execution.cancelled()) {
      cancelled = true;
    } else {
      quotients[k] = QuotientModulo(primes[k], a, divisor);
    }
  });
  if (cancelled) return CancelledDet();
  Integer modulus(1), combined(0);
  for (size_t k = 0; k < primes.size(); ++k) {
    TW_RETURN_IF_ERROR(execution.CheckCancelled());
    fmpz_CRT_ui(combined, det, modulus, quotients[k], primes[k], /*sign=*/1);
    fmpz_swap(det, combined);
    fmpz_mul_ui(modulus, modulus, primes[k]);
  }
  fmpz_mul(det, det, divisor);
  return absl::OkStatus();
}

LeadingBits LeadingBitsOf(const fmpz_t value) {
  const uint64_t shift = std::max<uint64_t>(fmpz_bits(value), 64) - 64;
  Integer leading(0);
  fmpz_abs(leading, value);
  fmpz_fdiv_q_2exp(leading, leading, shift);
  const uint64_t cut = fmpz_val2(value) < shift ? 1 : 0;
  return {fmpz_get_ui(leading) | cut, static_cast<int64_t>(shift),
          fmpz_sgn(value) < 0};
}

std::string DecimalOf(const fmpz_t value) {
  std::string digits(fmpz_sizeinbase(value, 10) + 2, '\0');
  fmpz_get_str(digits.data(), 10, value);
  digits.resize(std::strlen(digits.c_str()));
  return digits;
}

}  // namespace

absl::StatusOr<LeadingBits> FlintDet(const IntegerMatrix& matrix,
                                     double max_work,
                                     const Execution& execution,
                                     std::string* decimal) {
  CleanUpWhenThreadEnds();
  const int64_t order = matrix.order();
  BigMatrix a(order, order);
  for (int64_t i = 0; i < order; ++i) {
    for (int64_t j = 0; j < order; ++j) {
      const IntegerMatrix::Entry& entry = matrix.at(i, j);
      fmpz* integer = fmpz_mat_entry(a, i, j);
      fmpz_set_ui(integer, entry.magnitude);
      fmpz_mul_2exp(integer, integer, entry.shift);
      if (entry.negative) fmpz_neg(integer, integer);
    }
  }
  Integer det(0);
  if (order <= kMaxDirectOrder) {
    fmpz_mat_det(det, a);
  } else {
    TW_RETURN_IF_ERROR(ModularDet(a, matrix.size(), max_work, execution, det));
  }
  if (decimal != nullptr) *decimal = DecimalOf(det);
  return LeadingBitsOf(det);
}

}  // namespace tensorwell::det
