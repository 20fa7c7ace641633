// Elimination of small matrices, one per SIMD lane.
#ifndef TENSORWELL_CORE_DET_LANES_H_
#define TENSORWELL_CORE_DET_LANES_H_

#include <cstddef>
#include <cstdint>

#include "core/dense/padded_matrix.h"
#include "core/det/scaled.h"
#include "core/det/verdict.h"

namespace tensorwell::det {

inline constexpr int64_t kMaxLaneOrder = 32;

// What partial pivoting gave for each matrix of a block.
template <typename T>
struct alignas(64) LaneResults {
  // The determinant, as the fields of a Scaled<T>.
  T mantissa[kMostAnswers];
  int64_t exponent[kMostAnswers];
  int64_t verdict[kMostAnswers];  // A Verdict.
};

// Between these powers of two, a Scaled<T> and its modulus are normal doubles.
inline constexpr int64_t kLeastPlainExponent = -1022;
inline constexpr int64_t kMostPlainExponent = 1021;

// LU with partial pivoting, and the screen, for blocks of matrices of one order
// from 1 to kMaxLaneOrder.
template <typename T>
class LaneSolver {
 public:
  explicit LaneSolver(int64_t order);

  // So many matrices fill the widest vectors, and stay in the cache.
  int64_t block_size() const;

  // Takes up to block_size() row-major matrices of T, which need no alignment.
  // Only the answers for plain results are of use, and `are_all_normal` says
  // whether all are plain.
  void Eliminate(const std::byte* matrices, int64_t count, Answers<T>& answers);

  // These three are about matrix `m` of the last block.
  Verdict verdict(int64_t m) const {
    return static_cast<Verdict>(results_.verdict[m]);
  }
  Scaled<T> det(int64_t m) const {
    return {results_.mantissa[m], results_.exponent[m]};
  }
  bool IsPlain(int64_t m) const {
    return verdict(m) == Verdict::kCleared &&
           results_.exponent[m] >= kLeastPlainExponent &&
           results_.exponent[m] <= kMostPlainExponent;
  }

 private:
  int64_t order_;
  PaddedMatrix<double> scratch_;  // One row, too large for a stack.
  LaneResults<T> results_;
};

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_LANES_H_
