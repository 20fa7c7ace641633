#ifndef TENSORWELL_CORE_FILL_MATRIX_FRAME_H_
#define TENSORWELL_CORE_FILL_MATRIX_FRAME_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "absl/types/span.h"
#include "core/random/word_source.h"

namespace tensorwell {

// The reflection x - vector * (factor * dot(vector, x)) of the last rows of x.
struct Reflection {
  absl::Span<const double> vector;
  double factor;
  // Of the column that the reflection adds to a frame.
  double sign;
};

// A matrix Q with orthonormal columns, uniform among all such, kept as a
// product of reflections (Stewart, 1980). Every sum runs down a column, in
// order, so the bits of a product do not depend on the number of lanes.
// Matrices are row-major.
class Frame {
 public:
  // Reads at most `rows` * `rank` normal values of `draw`, from index `first`
  // on. Once `cancelled` is true, products are left unfinished.
  Frame(const WordSource& words, uint32_t draw, int64_t first, int64_t rows,
        int64_t rank, std::function<bool()> cancelled);

  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  // Q diag(scales), for one scale per column of Q.
  std::vector<double> Scaled(absl::Span<const double> scales) const;

  // Q B^T, for a B with as many columns as Q.
  std::vector<double> TimesTransposeOf(absl::Span<const double> b) const;

 private:
  int64_t rows_;
  std::function<bool()> cancelled_;
  std::vector<double> vectors_;
  std::vector<Reflection> reflections_;  // Number j leaves j rows alone.
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_MATRIX_FRAME_H_
