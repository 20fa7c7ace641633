#include "core/det/blocks.h"

#include <cstdint>

#include "core/det/lu_kernels.h"

namespace tensorwell::det {
namespace {

// Row `i` of `b` loses `factor` times row `k`.
template <typename T>
void SubtractRow(const MatrixViewOf<T>& b, int64_t i, T factor, int64_t k) {
  T* to = b[i];
  const T* from = b[k];
  for (int64_t j = 0; j < b.columns; ++j) to[j] -= Times(factor, from[j]);
}

}  // namespace

// One real product does it, with no operation wasted: the real part of an entry
// of `a` meets a row of `b`, and its imaginary part meets that row times i.
void SubtractProduct(const MatrixViewOf<Complex>& a,
                     const MatrixViewOf<Complex>& b,
                     const MatrixViewOf<Complex>& c) {
  const PaddedMatrix<Complex> storage(2 * b.rows, b.columns);
  const MatrixViewOf<Complex>& both = storage.view();
  for (int64_t k = 0; k < b.rows; ++k) {
    for (int64_t j = 0; j < b.columns; ++j) {
      const Complex entry = b[k][j];
      both[2 * k][j] = entry;
      both[2 * k + 1][j] = {-entry.imag(), entry.real()};
    }
  }
  SubtractProduct(a.Parts(), both.Parts(), c.Parts());
}

template <typename T>
void SolveLower(const MatrixViewOf<T>& factors, const MatrixViewOf<T>& b) {
  if constexpr (!kIsComplex<T>) {
    if (b.rows == kLeafWidth) return SolveLeaf(factors, b);
  }
  if (b.rows <= kLeafWidth) {
    for (int64_t i = 1; i < b.rows; ++i) {
      for (int64_t k = 0; k < i; ++k) SubtractRow(b, i, factors[i][k], k);
    }
    return;
  }
  const int64_t half = WholeLines(b.rows / 2);
  const int64_t rest = b.rows - half;
  const MatrixViewOf<T> top = b.Block(0, 0, half, b.columns);
  const MatrixViewOf<T> bottom = b.Block(half, 0, rest, b.columns);
  SolveLower(factors, top);
  SubtractProduct(factors.Block(half, 0, rest, half), top, bottom);
  SolveLower(factors.Corner(half), bottom);
}

template <typename T>
void SolveUpper(const MatrixViewOf<T>& factors, const MatrixViewOf<T>& b) {
  if (b.rows <= kLeafWidth) {
    for (int64_t i = b.rows - 1; i >= 0; --i) {
      for (int64_t k = i + 1; k < b.rows; ++k) {
        SubtractRow(b, i, factors[i][k], k);
      }
      for (int64_t j = 0; j < b.columns; ++j) {
        b[i][j] = Over(b[i][j], factors[i][i]);
      }
    }
    return;
  }
  const int64_t half = WholeLines(b.rows / 2);
  const int64_t rest = b.rows - half;
  const MatrixViewOf<T> top = b.Block(0, 0, half, b.columns);
  const MatrixViewOf<T> bottom = b.Block(half, 0, rest, b.columns);
  SolveUpper(factors.Corner(half), bottom);
  SubtractProduct(factors.Block(0, half, half, rest), bottom, top);
  SolveUpper(factors, top);
}

template void SolveLower(const MatrixView&, const MatrixView&);
template void SolveLower(const MatrixViewOf<Complex>&,
                         const MatrixViewOf<Complex>&);
template void SolveUpper(const MatrixView&, const MatrixView&);
template void SolveUpper(const MatrixViewOf<Complex>&,
                         const MatrixViewOf<Complex>&);

}  // namespace tensorwell::det
