#include "core/det/screen.h"

#include <algorithm>
#include <array>
#include <complex>
#include <numeric>

#include "core/det/blocks.h"
#include "core/det/lu_kernels.h"

namespace tensorwell::det {

template <typename T>
Screen<T>::Screen(int64_t order)
    : probes_(order, kProbes), solutions_(order, kProbes) {
  for (int64_t i = 0; i < order; ++i) {
    for (int k = 0; k < kProbes; ++k) probes_.view()[i][k] = ProbeEntry(i, k);
  }
}

// The exchanges of rows are left out, since they would only shuffle the probes.
template <typename T>
bool Screen<T>::Clears(const Lu<T>& lu, const double* column_sums,
                       double growth) {
  const MatrixViewOf<T>& x = solutions_.view();
  std::copy(probes_.view()[0], probes_.view()[x.rows], x.data);
  if constexpr (kIsComplex<T>) {
    SolveLower(lu.matrix.view(), x);
    SolveUpper(lu.matrix.view(), x);
  } else {
    SolveForOneLine(lu.matrix.view(), x);
  }
  std::array<double, kProbes> squares = {};
  for (int64_t j = 0; j < x.rows; ++j) {
    for (int k = 0; k < kProbes; ++k) {
      squares[k] += std::norm(column_sums[j] * x[j][k]);
    }
  }
  const double most = kMostEstimate / std::max(growth, 1.0);
  return std::reduce(squares.begin(), squares.end()) < kProbes * most * most;
}

template class Screen<double>;
template class Screen<Complex>;

}  // namespace tensorwell::det
