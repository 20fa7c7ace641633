// Built once per instruction set, with TENSORWELL_PRODUCT as the one symbol
// that stays global. See CMakeLists.txt.
#include <Eigen/Core>

#include "core/dense/matrix_view.h"

namespace tensorwell {
namespace {

auto Transposed(const MatrixView& view) {
  return Eigen::Map<Eigen::MatrixXd, Eigen::Unaligned, Eigen::OuterStride<>>(
      view.data, view.columns, view.rows, Eigen::OuterStride<>(view.stride));
}

}  // namespace

extern "C" void TENSORWELL_PRODUCT(const MatrixView& a, const MatrixView& b,
                                   const MatrixView& c) {
  Transposed(c).noalias() -= Transposed(b) * Transposed(a);
}

}  // namespace tensorwell
