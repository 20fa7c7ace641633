// pack: consecutive narrow elements in one integer, the first in the low bits.
#include <algorithm>

#include "core/base/status.h"
#include "core/fill/derived/derivation.h"
#include "core/fill/derived/strategies.h"
#include "core/fill/runs.h"
#include "core/fill/store.h"
#include "core/tensor/nibbles.h"

namespace tensorwell {
namespace {

class PackFiller final : public DerivedFiller {
 public:
  // Elements that share an integer lie `stride` apart in `source`.
  PackFiller(const FillContext& context, const CompiledSpec& source,
             int64_t stride)
      : DerivedFiller(context),
        source_(source.filler),
        bits_(source.type->bits),
        per_integer_(type().bits / bits_),
        stride_(stride) {}

 private:
  void Derive(const Block& block, std::byte* out) const override {
    if (stride_ == 1 && type().bits >= 8) return PackNeighbours(block, out);
    BlockArray<uint64_t> integers;
    std::fill_n(integers.data(), block.size, 0);
    for (int place = 0; place < per_integer_; ++place) {
      RunList sources;
      ForEachRowPiece(block.runs, stride_, [&](RowPiece piece) {
        sources.Add(
            {(piece.row * per_integer_ + place) * stride_ + piece.column,
             piece.count});
      });
      BlockArray<std::byte> codes;
      sources.ReadFrom(*source_, codes.data());
      for (int k = 0; k < block.size; ++k) {
        integers[k] |= static_cast<uint64_t>(codes[k]) << (place * bits_);
      }
    }
    StoreIntegers(integers.first(block.size), type(), out);
  }

  // Integers are little-endian, so their width makes no difference here.
  void PackNeighbours(const Block& block, std::byte* out) const {
    RunList sources;
    for (const Run& run : block.runs) {
      sources.Add({run.first * per_integer_, run.count * per_integer_});
    }
    if (bits_ == 8) return sources.ReadFrom(*source_, out);
    alignas(64) std::byte codes[2 * sizeof(uint64_t) * kBlockSize];
    sources.ReadFrom(*source_, codes);
    PackNibbles({codes, static_cast<size_t>(block.size) * per_integer_}, out);
  }

  FillerPtr source_;
  int bits_;
  int per_integer_;
  int64_t stride_;
};

}  // namespace

absl::StatusOr<FillerPtr> CompilePack(const FillContext& context) {
  TW_ASSIGN_OR_RETURN(const Operand* of, RequiredOperand(context, "of"));
  const DTypeInfo& from = *of->tensor.type;
  if (from.size != 1) {
    return Invalid("`of` must have a dtype of 4 or 8 bits, not ", from.name,
                   "; for the bytes of wider elements, use record");
  }
  const int per_integer = context.type().bits / from.bits;
  if (per_integer == 0) {
    return Invalid(from.name, " does not fit in ", context.type().name);
  }

  v1::Pack& params = *context.spec().mutable_pack();
  if (!params.has_axis()) params.set_axis(-1);
  Shape shape = of->tensor.shape;
  const int64_t rank = std::ssize(shape);
  if (params.axis() < -rank || params.axis() >= rank) {
    return Invalid("shape ", FormatShape(shape), " has no axis ",
                   params.axis());
  }
  const int64_t axis = (params.axis() + rank) % rank;
  if (shape[axis] % per_integer != 0) {
    return Invalid(context.type().name, " holds ", per_integer, " elements of ",
                   from.name, ", so axis ", axis, " of shape ",
                   FormatShape(shape), " must be a multiple of ", per_integer,
                   "; rearrange can pad it");
  }
  const int64_t stride = Strides(shape)[axis];
  shape[axis] /= per_integer;
  TW_RETURN_IF_ERROR(SetDerivedShape(context, shape));
  ReadPattern pattern = {.fan_in = per_integer};
  if (stride > 1 && context.compiled.elements > 0) {
    pattern.run = stride;
    pattern.stretch = stride * per_integer;
  }
  TW_RETURN_IF_ERROR(ChargeFor(*of, pattern, context));
  return std::make_shared<PackFiller>(context, of->tensor, stride);
}

}  // namespace tensorwell
