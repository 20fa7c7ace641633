#ifndef TENSORWELL_CORE_FILL_MATRIX_FRAME_H_
#define TENSORWELL_CORE_FILL_MATRIX_FRAME_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "absl/types/span.h"
#include "core/random/word_source.h"

namespace tensorwell {

// The reflection x - vector * (factor * dot(vector, x)) of the last rows of x,
// as many as `vector` has.
struct Reflection {
  absl::Span<const double> vector;
  double factor;
  size_t column;  // The one that it adds to a frame.
};

// A matrix Q with orthonormal columns, uniform among all such, kept as a
// product of reflections (Stewart, 1980). Every sum runs down a column, in
// order, so the bits of a product do not depend on the number of lanes.
//
// Matrices are row-major. A complex one has two rows of doubles for each of its
// own: the real parts, then the imaginary ones. Its columns are then real
// vectors, on which a complex reflection along v acts as two real ones, along v
// and along i*v.
class Frame {
 public:
  // `parts` is 2 for a complex frame, else 1. Reads at most `rows` * `rank` *
  // `parts` normal values of `draw`, from index `first` * `parts` on. Once
  // `cancelled` is true, products are left unfinished.
  Frame(const WordSource& words, uint32_t draw, int64_t first, int64_t rows,
        int64_t rank, int parts, std::function<bool()> cancelled);

  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  // Q diag(scales), for one scale per column of Q.
  std::vector<double> Scaled(absl::Span<const double> scales) const;

  // Q times the conjugate transpose of B, which has as many columns as Q.
  std::vector<double> TimesAdjointOf(absl::Span<const double> b) const;

 private:
  // A number of size 1, by which a column is multiplied.
  struct Phase {
    double real;
    double imaginary = 0;
  };

  // These two add a column in the direction of `x`, and keep using its memory.
  void AddRealColumn(absl::Span<double> x);
  void AddComplexColumn(absl::Span<double> x, absl::Span<double> spare);

  int64_t rows_;
  size_t parts_;
  std::function<bool()> cancelled_;
  std::vector<double> vectors_;
  std::vector<Reflection> reflections_;  // In the order of their columns.
  std::vector<Phase> phases_;            // One per column.
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_MATRIX_FRAME_H_
