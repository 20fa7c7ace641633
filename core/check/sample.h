#ifndef TENSORWELL_CORE_CHECK_SAMPLE_H_
#define TENSORWELL_CORE_CHECK_SAMPLE_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/random/word_source.h"
#include "core/tensor/shape.h"

namespace tensorwell::check {

// The elements of a tensor that are checked: all, or those where some rows
// cross some columns. Such a grid needs few lines of a product's operands. Rows
// count through the whole batch.
class Sample {
 public:
  static constexpr int64_t kMostElements = int64_t{1} << 22;

  // About `wanted` elements of a valid shape, the same ones every time. 0: all.
  static absl::StatusOr<Sample> Of(ShapeView shape, int64_t wanted);

  int64_t size() const { return size_; }
  // How many of them lie in one row.
  int64_t row_length() const {
    return is_whole() ? width_ : std::ssize(columns_);
  }
  bool is_whole() const { return columns_.empty(); }
  int64_t held_bytes() const {
    return (std::ssize(rows_) + std::ssize(columns_)) *
           int64_t{sizeof(int64_t)};
  }

  // Visits those of the elements of `run` that are checked, in order.
  void ForEachRunIn(Run run, absl::FunctionRef<void(Run)> visit) const;

 private:
  int64_t size_ = 0;
  int64_t width_ = 1;  // Of the tensor.
  std::vector<int64_t> rows_;
  std::vector<int64_t> columns_;
};

}  // namespace tensorwell::check

#endif  // TENSORWELL_CORE_CHECK_SAMPLE_H_
