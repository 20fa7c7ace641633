#ifndef TENSORWELL_CORE_DET_INTEGER_MATRIX_H_
#define TENSORWELL_CORE_DET_INTEGER_MATRIX_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/tensor/dtype.h"

namespace tensorwell::det {

// What the time of an exact determinant depends on.
struct ExactSize {
  int64_t order;
  int64_t entry_bits;  // Of the widest entry.
  int64_t det_bits;    // The determinant's magnitude is below 2^det_bits.
};

// A matrix of any dtype as integers, without rounding. Floats have a power of
// two taken out of each row and column.
class IntegerMatrix {
 public:
  // magnitude * 2^shift, with its sign.
  struct Entry {
    uint64_t magnitude;
    int32_t shift;
    bool negative;
  };

  IntegerMatrix(const DTypeInfo& type, int64_t order)
      : type_(type), size_{order, 0, 0}, entries_(order * order) {}

  // False, leaving nothing of use, if an element is NaN or infinite.
  bool Load(const std::byte* elements);

  int64_t order() const { return size_.order; }
  const ExactSize& size() const { return size_; }
  const Entry& at(int64_t i, int64_t j) const {
    return entries_[i * order() + j];
  }
  // The input's determinant is that of the integers times 2^exponent().
  int64_t exponent() const { return exponent_; }

 private:
  void LoadIntegers(const std::byte* elements);
  bool LoadFloats(const std::byte* elements);
  void TakeOutPowerOfTwo(int64_t first, int64_t step);
  void Measure();

  const DTypeInfo& type_;
  ExactSize size_;
  std::vector<Entry> entries_;
  int64_t exponent_ = 0;
};

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_INTEGER_MATRIX_H_
