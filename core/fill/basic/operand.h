#ifndef TENSORWELL_CORE_FILL_BASIC_OPERAND_H_
#define TENSORWELL_CORE_FILL_BASIC_OPERAND_H_

#include <cstdint>
#include <string>
#include <vector>

#include "core/fill/filler.h"
#include "core/random/block.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace tensorwell {

// A tensor of parameters, broadcast to the shape of the tensor being filled.
class Operand {
 public:
  // `strides` are the BroadcastStrides from the operand to `shape`.
  Operand(FillerPtr elements, const DTypeInfo& type, ShapeView shape,
          ShapeView strides);

  // Writes the operand's value for each element of `block`.
  void Read(const Block& block, double* out) const;

 private:
  struct Axis {
    int64_t extent;
    int64_t stride;
  };

  int64_t IndexFor(int64_t element) const;

  FillerPtr elements_;
  const DTypeInfo& type_;
  // Innermost first, merged where they can be. The first has stride 0 or 1.
  std::vector<Axis> axes_;
};

// A filler over the raw elements from index `first` on. All others are 0.
FillerPtr MakeStoredElements(std::string raw, int64_t first,
                             const DTypeInfo& type);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_BASIC_OPERAND_H_
