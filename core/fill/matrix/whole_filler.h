#ifndef TENSORWELL_CORE_FILL_MATRIX_WHOLE_FILLER_H_
#define TENSORWELL_CORE_FILL_MATRIX_WHOLE_FILLER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "core/fill/filler.h"
#include "core/fill/matrix/matrix_shape.h"
#include "core/fill/strategy.h"

namespace tensorwell {

// A filler of matrices that can only be made whole. It keeps the last few of
// which a part was asked for, so chunks and threads that read one matrix make
// it once.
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
  struct Kept {
    int64_t first = 0;
    std::once_flag made;
    std::vector<std::byte> bytes;
  };

  // Writes the non-empty matrix that starts at tensor index `first`.
  virtual void Make(int64_t first, std::byte* out) const = 0;

  // The entry for that matrix, which may have yet to be made.
  std::shared_ptr<Kept> Keep(int64_t first) const;

  int64_t elements_;
  int element_size_;
  int64_t capacity_;
  std::function<bool()> cancelled_;
  mutable std::mutex mutex_;
  // Guarded by it. The most recently used is last.
  mutable std::vector<std::shared_ptr<Kept>> kept_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_MATRIX_WHOLE_FILLER_H_
