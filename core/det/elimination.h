#ifndef TENSORWELL_CORE_DET_ELIMINATION_H_
#define TENSORWELL_CORE_DET_ELIMINATION_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/det/balance.h"
#include "core/det/execution.h"
#include "core/det/lu.h"
#include "core/det/scaled.h"
#include "core/det/screen.h"
#include "core/det/verdict.h"
#include "core/tensor/dtype.h"

namespace tensorwell::det {

// What to find out about a matrix besides its determinant.
struct Questions {
  bool rcond;
  bool condition;  // And the magnification, which cost more.
};

struct Assessment {
  double rcond = 0;
  double condition = 0;  // As in Sensitivity.
  // The determinant's relative error is about this many roundings.
  double magnification = 0;
};

// Determinants and conditions in float64, of one matrix at a time, of one dtype
// and one order above 0. It keeps its memory from one matrix to the next.
template <typename T>
class Elimination {
 public:
  Elimination(const DTypeInfo& type, int64_t order, const Execution& execution)
      : type_(type), order_(order), execution_(execution) {}

  // By partial pivoting if that is accepted, and otherwise as StableDet.
  absl::StatusOr<Scaled<T>> Det(const std::byte* matrix);

  // Whether the screen vouches for the determinant that was found last.
  bool IsCleared();

  // Whether the result of partial pivoting may stand.
  bool Accepts(Verdict verdict, const std::byte* matrix);

  // Reuses the factors if they were last made for the same matrix.
  absl::StatusOr<Assessment> Assess(const std::byte* matrix,
                                    const Questions& questions);

 private:
  // How the last determinant was found.
  enum class Method {
    kNotFinite,
    kZeros,  // Every permutation meets a zero entry.
    kTriangle,
    kPartialPivoting,
    kRookPivoting,
  };

  // By rook pivoting on the balanced matrix. That is slower, but safe from
  // growth, from the units of rows and columns and from the ends of the range.
  absl::StatusOr<Scaled<T>> StableDet(const std::byte* matrix);

  bool IsFactorised() const {
    return method_ == Method::kPartialPivoting ||
           method_ == Method::kRookPivoting;
  }

  Scaled<T> Found(const std::byte* matrix, Method method, Scaled<T> det);

  // Copies a matrix into lu_, and sets column_sums_ and norm_.
  const MatrixViewOf<T>& Load(const std::byte* matrix);
  // Sets growth_.
  Verdict JudgeFactors();

  absl::StatusOr<Assessment> Magnification(const std::byte* matrix);
  absl::StatusOr<double> StableRcond(const std::byte* matrix);

  const DTypeInfo& type_;
  int64_t order_;
  const Execution& execution_;
  std::optional<Lu<T>> lu_;
  std::optional<Screen<T>> screen_;
  PaddedMatrix<T> copy_;  // Of a small matrix.
  std::vector<double> column_sums_;
  double norm_ = 0;
  double growth_ = 0;

  // The matrix whose determinant was found last, while lu_ has its factors.
  const std::byte* solved_ = nullptr;
  Method method_ = Method::kNotFinite;
  Verdict verdict_ = Verdict::kUnstable;  // Of kPartialPivoting.
  bool is_singular_ = false;
  Scaling scaling_{0};  // Of kRookPivoting.
};

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_ELIMINATION_H_
