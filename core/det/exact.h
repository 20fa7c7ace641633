#ifndef TENSORWELL_CORE_DET_EXACT_H_
#define TENSORWELL_CORE_DET_EXACT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "core/det/cancellation.h"
#include "core/det/integer_matrix.h"
#include "core/det/scaled_double.h"
#include "core/tensor/dtype.h"

namespace tensorwell::det {

// True determinants of matrices of one dtype and order, each rounded once. It
// keeps its memory from one matrix to the next.
class ExactSolver {
 public:
  ExactSolver(const DTypeInfo& type, int64_t order, double max_work,
              Cancelled cancelled)
      : matrix_(type, order), max_work_(max_work), cancelled_(cancelled) {}

  // `decimal` receives the digits. It must be null for a float dtype.
  absl::StatusOr<Answer> Det(const std::byte* elements, std::string* decimal);

 private:
  absl::int128 WrappedDet();

  IntegerMatrix matrix_;
  double max_work_;
  Cancelled cancelled_;
  std::vector<absl::uint128> wrapped_;
};

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_EXACT_H_
