// The tensors that a strategy reads.
#ifndef TENSORWELL_CORE_FILL_OPERAND_H_
#define TENSORWELL_CORE_FILL_OPERAND_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/fill/compile.h"
#include "core/fill/walk.h"
#include "core/random/block.h"
#include "core/tensor/operand_field.h"

namespace tensorwell {

// An operand, ready to be read in runs, whether it was given or is generated.
struct Operand {
  // Loads or compiles what `field` of `params` holds, and writes a spec back
  // resolved. Nothing if the field is absent.
  static absl::StatusOr<std::optional<Operand>> Open(
      const OperandField& field, google::protobuf::Message& params,
      const CompileOptions& options);

  // Prepares it to be read back and forth in a stretch of so many elements,
  // without making the same large matrices over and over.
  void ExpectJumpsWithin(int64_t stretch) const;

  // The `cached_stretch` that it leaves a tensor of `shape`, in which a step
  // along each axis moves `strides` in the operand.
  int64_t CachedStretchOf(ShapeView shape, ShapeView strides) const;

  std::string name;
  // Its shape, type, filler and cost. A given one has no `resolved`.
  CompiledSpec tensor;
  // Of a given one, the elements that came: all, unless it is a window.
  std::optional<Run> given;
};

// An operand's values as doubles, broadcast to the tensor that is being filled.
class BroadcastOperand {
 public:
  // Also tells `outer` what reading the operand costs, and of its window.
  static absl::StatusOr<BroadcastOperand> Create(const Operand& operand,
                                                 CompiledSpec& outer);

  // Writes the operand's value for each element of `block`.
  void Read(const Block& block, double* out) const;

 private:
  // `strides` are the BroadcastStrides from the operand to `shape`.
  BroadcastOperand(const CompiledSpec& operand, ShapeView shape,
                   ShapeView strides);

  FillerPtr elements_;
  const DTypeInfo& type_;
  std::vector<WalkedAxis> axes_;  // The first has stride 0 or 1.
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_OPERAND_H_
