#ifndef TENSORWELL_CORE_FILL_DERIVED_PER_TILE_H_
#define TENSORWELL_CORE_FILL_DERIVED_PER_TILE_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/fill/derived/conversion.h"
#include "core/fill/strategy.h"

namespace tensorwell {

// An operand with one number for each tile of the tensor that is being filled,
// as the scales of a quantised tensor are.
class PerTile {
 public:
  // The numbers for some elements, and how many elements in a row each serves.
  struct Numbers {
    size_t size = 0;
    BlockArray<int> repeats;
    BlockArray<double> values;  // 64-bit integers are rounded here.
    alignas(64) std::byte raw[kBlockSize * sizeof(double)];
  };

  // `tile` has an extent of 1 or more for each axis of the spec. Refuses an
  // operand that has neither one element nor one for each tile, and charges the
  // spec for reading it.
  static absl::StatusOr<PerTile> Create(const Operand& operand, ShapeView tile,
                                        const FillContext& context);

  const DTypeInfo& type() const { return loader_.type(); }
  void Read(const Block& block, Numbers& numbers) const;

 private:
  struct Axis {
    int64_t extent;  // Of the tensor.
    int64_t tile;
    int64_t stride;  // Of the operand.
  };

  PerTile(const CompiledSpec& operand, std::vector<Axis> axes);

  FillerPtr elements_;
  DoubleLoader loader_;
  std::vector<Axis> axes_;  // Innermost first. There is at least one.
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_DERIVED_PER_TILE_H_
