#ifndef TENSORWELL_CORE_FILL_MATRIX_WHOLE_FILLER_H_
#define TENSORWELL_CORE_FILL_MATRIX_WHOLE_FILLER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "core/fill/filler.h"
#include "core/fill/matrix/matrix_shape.h"
#include "core/fill/matrix_cache.h"
#include "core/fill/strategy.h"

namespace tensorwell {

// A filler of matrices that can only be made whole.
class WholeMatrixFiller : public Filler {
 public:
  void Fill(absl::Span<const Run> runs, std::byte* out) const final;

 protected:
  // Sets the spec's `grain_size`, `cached_stretch` and `working_bytes`. Make
  // holds at most `scratch_per_element` bytes for each element of a matrix.
  WholeMatrixFiller(const FillContext& context, MatrixShape shape,
                    int scratch_per_element);

  // True once nobody wants the matrix, so that Make may leave it unfinished.
  bool cancelled() const { return cancelled_ && cancelled_(); }

 private:
  // Writes the non-empty matrix that starts at tensor index `first`.
  virtual void Make(int64_t first, std::byte* out) const = 0;

  int64_t elements_;
  int element_size_;
  std::shared_ptr<MatrixCache> cache_;
  std::function<bool()> cancelled_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_MATRIX_WHOLE_FILLER_H_
