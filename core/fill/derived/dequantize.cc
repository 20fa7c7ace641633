// dequantize: (value - zero) * scale, computed exactly and rounded once.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/fill/derived/conversion.h"
#include "core/fill/derived/derivation.h"
#include "core/fill/derived/dyadic.h"
#include "core/fill/derived/per_tile.h"
#include "core/fill/derived/strategies.h"

namespace tensorwell {
namespace {

int SignificantBits(const DTypeInfo& type) {
  return type.is_float() ? type.mantissa_bits + 1 : type.bits;
}

// The most significant bits in the difference of elements of two dtypes.
int BitsOfDifference(const DTypeInfo& a, const DTypeInfo& b) {
  const auto above_highest = [](const DTypeInfo& type) {
    return type.is_float() ? std::ilogb(type.max_finite) + 1 : type.bits;
  };
  const auto lowest = [](const DTypeInfo& type) {
    return type.is_float() ? std::ilogb(type.min_positive()) : 0;
  };
  return std::max(above_highest(a), above_highest(b)) + 1 -
         std::min(lowest(a), lowest(b));
}

// One element of an operand.
struct Term {
  Dyadic exact() const { return Dyadic::Of(element, type); }

  double value;
  const std::byte* element;
  const DTypeInfo& type;
};

// A double that rounds to `type` as (value - zero) * scale does.
double DequantizeExactly(Term value, Term zero, Term scale,
                         const DTypeInfo& type) {
  // IEEE arithmetic settles infinities, NaN and the sign of a zero.
  const double rough = (value.value - zero.value) * scale.value;
  if (!std::isfinite(value.value) || !std::isfinite(zero.value)) return rough;
  const bool scale_decides = scale.value == 0 || !std::isfinite(scale.value);
  const Dyadic result =
      ScaledDifference(value.exact(), zero.exact(),
                       scale_decides ? Dyadic{.magnitude = 1} : scale.exact());
  if (result.magnitude == 0) return rough;
  if (scale_decides) return result.negative ? -scale.value : scale.value;
  return result.ToRoundTo(type);
}

// Gives the number of one element after another.
class TermCursor {
 public:
  TermCursor(const PerTile& operand, const Block& block)
      : type_(operand.type()) {
    operand.Read(block, numbers_);
  }

  Term Next() {
    if (numbers_.repeats[at_] == 0) ++at_;
    --numbers_.repeats[at_];
    return {numbers_.values[at_], numbers_.raw + at_ * type_.size, type_};
  }

 private:
  const DTypeInfo& type_;
  size_t at_ = 0;
  PerTile::Numbers numbers_;
};

// Replaces each of `values` by combine(value, its number of `operand`).
template <typename Combine>
void CombineWith(const PerTile& operand, const Block& block, double* values,
                 Combine combine) {
  PerTile::Numbers numbers;
  operand.Read(block, numbers);
  for (size_t tile = 0; tile < numbers.size; ++tile) {
    const double number = numbers.values[tile];
    for (double* end = values + numbers.repeats[tile]; values < end; ++values) {
      *values = combine(*values, number);
    }
  }
}

class DequantizeFiller final : public DerivedFiller {
 public:
  DequantizeFiller(const FillContext& context, const CompiledSpec& values,
                   PerTile scales, std::optional<PerTile> zeros)
      : DerivedFiller(context),
        values_(values.filler),
        loader_(*values.type),
        scales_(std::move(scales)),
        zeros_(std::move(zeros)) {
    const int bits = zeros_ ? BitsOfDifference(*values.type, zeros_->type())
                            : SignificantBits(*values.type);
    doubles_are_exact_ = bits + SignificantBits(scales_.type()) <= DBL_MANT_DIG;
    if (!doubles_are_exact_) context.compiled.cost.per_element += 100e-9;
  }

 private:
  void Derive(const Block& block, std::byte* out) const override {
    alignas(64) std::byte raw[kBlockSize * sizeof(double)];
    BlockArray<double> values;
    values_->Fill(block.runs, raw);
    loader_.Load(raw, values.first(block.size));
    if (doubles_are_exact_) {
      if (zeros_) CombineWith(*zeros_, block, values.data(), std::minus());
      CombineWith(scales_, block, values.data(), std::multiplies());
    } else {
      CombineExactly(block, raw, values.data());
    }
    StoreConverted(values.first(block.size), type(), out);
  }

  void CombineExactly(const Block& block, const std::byte* raw,
                      double* values) const {
    static constexpr std::byte kZero = {};
    const Term no_zero = {0, &kZero, InfoOf(v1::UINT8)};
    const DTypeInfo& from = loader_.type();
    TermCursor scales(scales_, block);
    std::optional<TermCursor> zeros;
    if (zeros_) zeros.emplace(*zeros_, block);
    for (int k = 0; k < block.size; ++k) {
      values[k] = DequantizeExactly({values[k], raw + k * from.size, from},
                                    zeros ? zeros->Next() : no_zero,
                                    scales.Next(), type());
    }
  }

  FillerPtr values_;
  DoubleLoader loader_;
  PerTile scales_;
  std::optional<PerTile> zeros_;
  bool doubles_are_exact_;
};

// The extents of a block along every axis of the values.
absl::StatusOr<Shape> BlockExtents(ShapeView block, ShapeView shape) {
  if (block.size() > shape.size()) {
    return Invalid("block has ", block.size(), " extents, but values of shape ",
                   FormatShape(shape), " have only ", shape.size(), " axes");
  }
  if (std::ranges::any_of(block, [](int64_t extent) { return extent < 1; })) {
    return Invalid("the extents of block ", FormatShape(block),
                   " must be 1 or more");
  }
  Shape extents(shape.size() - block.size(), 1);
  extents.insert(extents.end(), block.begin(), block.end());
  return extents;
}

}  // namespace

absl::StatusOr<FillerPtr> CompileDequantize(const FillContext& context) {
  TW_ASSIGN_OR_RETURN(const Operand* values,
                      RequiredOperand(context, "values"));
  TW_ASSIGN_OR_RETURN(const Operand* scales,
                      RequiredOperand(context, "scales"));
  TW_RETURN_IF_ERROR(CheckOperandsAreReal(context));
  TW_RETURN_IF_ERROR(SetDerivedShape(context, values->tensor.shape));
  TW_RETURN_IF_ERROR(ChargeFor(*values, {}, context));
  TW_ASSIGN_OR_RETURN(
      const Shape tile,
      BlockExtents(context.spec().dequantize().block(), values->tensor.shape));
  TW_ASSIGN_OR_RETURN(PerTile per_tile_scales,
                      PerTile::Create(*scales, tile, context));
  std::optional<PerTile> per_tile_zeros;
  if (const Operand* zeros = FindOperand(context, "zeros")) {
    TW_ASSIGN_OR_RETURN(PerTile created,
                        PerTile::Create(*zeros, tile, context));
    per_tile_zeros.emplace(std::move(created));
  }
  return std::make_shared<DequantizeFiller>(context, values->tensor,
                                            std::move(per_tile_scales),
                                            std::move(per_tile_zeros));
}

}  // namespace tensorwell
