// product: each sum is known just well enough to tell how it rounds.
#include "core/fill/product/product.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <utility>

#include "core/base/status.h"
#include "core/fill/derived/conversion.h"
#include "core/fill/derived/derivation.h"
#include "core/fill/product/multiplier.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace product {
namespace {

// The least magnitude that rounds to an infinity, if that is a finite double.
double OverflowThreshold(const DTypeInfo& type) {
  if (!type.has_infinity || type.bits == 64) {
    return std::numeric_limits<double>::infinity();
  }
  return type.max_finite +
         std::ldexp(1, std::ilogb(type.max_finite) - type.mantissa_bits - 1);
}

// Settles a sum if both ends of its estimate round to the same element.
class Rounding final : public SumConsumer {
 public:
  Rounding(const Tile& tile, const DTypeInfo& type, std::byte* out)
      : tile_(tile),
        type_(type),
        overflow_(OverflowThreshold(type)),
        out_(out) {}

  void Offer(int64_t row, absl::Span<const Estimate> estimates,
             absl::Span<uint8_t> open) override {
    BlockArray<double> lower;
    BlockArray<double> upper;
    const bool to_doubles = type_.is_float() && type_.bits == 64;
    for (size_t k = 0; k < estimates.size(); ++k) {
      const auto [high, low, error] = estimates[k];
      if (to_doubles) {
        // The outer additions are the rounding itself.
        lower[k] = high + (low - 2 * error);
        upper[k] = high + (low + 2 * error);
      } else {
        // The slack covers `low`, and the rounding of the two ends.
        const double slack = error == 0 && low == 0
                                 ? 0
                                 : error + (error + std::abs(high)) * 0x1p-50;
        lower[k] = high - slack;
        upper[k] = high + slack;
      }
    }
    BlockArray<uint64_t> ends[2];
    auto* from_lower = reinterpret_cast<std::byte*>(ends[0].data());
    auto* from_upper = reinterpret_cast<std::byte*>(ends[1].data());
    Store(lower.first(estimates.size()), from_lower);
    Store(upper.first(estimates.size()), from_upper);
    const auto keep = type_.size == 1   ? KeepEqual<uint8_t>
                      : type_.size == 2 ? KeepEqual<uint16_t>
                      : type_.size == 4 ? KeepEqual<uint32_t>
                                        : KeepEqual<uint64_t>;
    keep(from_lower, from_upper, open, ElementAt(row, 0));
  }

  void Take(int64_t row, int64_t column, const LeadingBits& sum) override {
    if (type_.is_float()) {
      double value = sum.ToRoundTo(type_);
      return Store({&value, 1}, ElementAt(row, column));
    }
    StoreBits(
        absl::Int128Low64(std::clamp(sum.NearestInteger(), type_.min_integer(),
                                     type_.max_integer())),
        type_, ElementAt(row, column));
  }

 private:
  template <typename Bits>
  static void KeepEqual(const std::byte* from_lower,
                        const std::byte* from_upper, absl::Span<uint8_t> open,
                        std::byte* out) {
    for (size_t k = 0; k < open.size(); ++k) {
      const size_t at = k * sizeof(Bits);
      if (open[k] != 0 &&
          std::memcmp(from_lower + at, from_upper + at, sizeof(Bits)) == 0) {
        std::memcpy(out + at, from_lower + at, sizeof(Bits));
        open[k] = 0;
      }
    }
  }

  std::byte* ElementAt(int64_t row, int64_t column) const {
    return out_ + tile_.PlaceOf(row, column) * type_.size;
  }

  // As `convert` does, except that an overflow gives an infinity if it can.
  void Store(absl::Span<double> values, std::byte* out) const {
    const double overflow = overflow_;
    for (double& value : values) {
      if (std::abs(value) >= overflow) {
        value = std::copysign(HUGE_VAL, value);
      }
    }
    StoreConverted(values, type_, out);
  }

  const Tile& tile_;
  const DTypeInfo& type_;
  const double overflow_;
  std::byte* const out_;
};

class ProductFiller final : public Filler {
 public:
  ProductFiller(Multiplier multiplier, const DTypeInfo& type)
      : multiplier_(std::move(multiplier)), type_(type) {}

  void Fill(absl::Span<const Run> runs, std::byte* out) const override {
    multiplier_.ForEachTile(runs, [&](const Tile& tile, TileSums& sums) {
      Rounding rounding(tile, type_, out);
      sums.Settle(tile, /*with_magnitudes=*/false, rounding);
    });
  }

  std::optional<int64_t> StripeElements(int64_t row_length) const override {
    return multiplier_.StripeElements(row_length);
  }
  std::optional<int64_t> WorkingBytes(int64_t count) const override {
    return multiplier_.WorkingBytes(count);
  }

  const Multiplier& multiplier() const { return multiplier_; }

 private:
  const Multiplier multiplier_;
  const DTypeInfo& type_;
};

// Charges the spec as if no element of an operand served twice, which is so
// for an element that is asked for alone.
void ChargeForFactors(const CompiledSpec& a, const CompiledSpec& b,
                      int64_t depth, CompiledSpec& compiled) {
  constexpr double kSecondsPerTile = 3e-6;
  const auto k = static_cast<double>(depth);
  compiled.terms = k * (1 + a.terms + b.terms);
  compiled.cost.per_element += k * (a.cost.per_element + b.cost.per_element);
  compiled.cost.per_run +=
      kSecondsPerTile + a.cost.per_run + k * b.cost.per_run;
  compiled.fan_in = a.fan_in + b.fan_in;
  // An operand that is made whole is slow to read. Any grain above 1 sends
  // the work to the pool of long tasks.
  if (a.grain_size > 1 || b.grain_size > 1) compiled.grain_size = 2;
}

// A tile takes 512 or 1024 elements from each of many rows of an operand, and
// then comes back for the next. Where one matrix that is made whole fills a
// long row, as after flattening a batch, each of those passes needs it again.
// `rows` is the most that a pass covers.
void ExpectPasses(const Operand& operand, int64_t rows) {
  constexpr int64_t kRowOfFewPasses = 4096;
  constexpr int64_t kAlwaysKept = 4;
  const CompiledSpec& tensor = operand.tensor;
  const int64_t row = tensor.shape.back();
  if (std::min(row, tensor.cached_stretch) <= kRowOfFewPasses) return;
  operand.ExpectJumpsWithin(std::min(rows, tensor.elements / row) * row /
                            kAlwaysKept);
}

}  // namespace

const Multiplier* MultiplierOf(const CompiledSpec& spec) {
  const auto* filler = dynamic_cast<const ProductFiller*>(spec.filler.get());
  return filler == nullptr ? nullptr : &filler->multiplier();
}

}  // namespace product

absl::Status InferProductDType(absl::Span<const Operand> operands,
                               v1::TensorSpec& spec) {
  if (spec.dtype() == v1::DTYPE_UNSPECIFIED &&
      std::ranges::none_of(operands, [](const Operand& operand) {
        return operand.tensor.type->is_float();
      })) {
    spec.set_dtype(v1::INT64);
  }
  return absl::OkStatus();
}

absl::StatusOr<FillerPtr> CompileProduct(const FillContext& context) {
  TW_ASSIGN_OR_RETURN(const Operand* a, RequiredOperand(context, "a"));
  TW_ASSIGN_OR_RETURN(const Operand* b, RequiredOperand(context, "b"));
  TW_RETURN_IF_ERROR(CheckOperandsAreReal(context));
  const v1::Product& params = context.spec().product();
  TW_ASSIGN_OR_RETURN(auto geometry,
                      product::Geometry::Of(a->tensor.shape, b->tensor.shape,
                                            params.transpose_b()));
  TW_RETURN_IF_ERROR(SetDerivedShape(context, geometry.shape()));
  CompiledSpec& compiled = context.compiled;
  product::ChargeForFactors(a->tensor, b->tensor, geometry.depth(), compiled);
  TW_RETURN_IF_ERROR(compiled.CheckTerms(
      std::min<int64_t>(compiled.elements, 1), context.options.max_terms));
  const Shape& shape = compiled.shape;
  // Rows of `a` share a tile as long as they meet the same matrix of `b`.
  const Shape b_strides = geometry.StridesOfB();
  int64_t rows = 1;
  for (size_t axis = shape.size() - 1; axis-- > 0;) {
    if (compiled.elements == 0 || b_strides[axis] != 0) break;
    rows *= shape[axis];
  }
  product::ExpectPasses(*a, rows);
  product::ExpectPasses(*b, b->tensor.shape.end()[-2]);
  compiled.cached_stretch =
      std::min(a->CachedStretchOf(shape, geometry.StridesOfA()),
               b->CachedStretchOf(shape, b_strides));
  product::Multiplier multiplier(std::move(geometry), a->tensor, b->tensor,
                                 params.absolute(), context.options);
  compiled.working_bytes = multiplier.WorkingBytes(
      std::min(compiled.elements, multiplier.tile_elements()));
  return std::make_shared<product::ProductFiller>(std::move(multiplier),
                                                  context.type());
}

}  // namespace tensorwell
