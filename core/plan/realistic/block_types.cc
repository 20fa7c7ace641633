// A tensor in blocks is a `record` of the fields that the table of ggml's types
// lists for it.
#include "core/plan/realistic/block_types.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/tensor/element.h"
#include "core/tensor/ggml_type.h"

namespace tensorwell::realistic {
namespace {

// Scales are log-uniform from some `low` to 4 times that. Their mean square is
// (4^2 - 1) / (2 ln 4) times the square of `low`.
constexpr double kBlockScaleRatio = 4;
constexpr double kBlockScaleMeanSquare = 15 / (4 * std::numbers::ln2);

bool IsBlockScale(const BlockField& field) {
  return field.kind == BlockField::kScale ||
         field.kind == BlockField::kSignedScale ||
         field.kind == BlockField::kFloat8Scales ||
         field.kind == BlockField::kScaleNibble;
}

DType DTypeOfScale(const BlockField& field) {
  if (field.kind == BlockField::kFloat8Scales) return v1::FLOAT8_E4M3FN;
  if (field.bytes == 1) return v1::FLOAT8_E8M0FNU;
  return field.bytes == 2 ? v1::FLOAT16 : v1::FLOAT32;
}

class BlockPlanner {
 public:
  // `bytes` is the shape of the record.
  BlockPlanner(const GgmlType& type, Shape bytes, double std,
               const StreamKey& stream)
      : type_(type),
        bytes_(std::move(bytes)),
        std_(std),
        stream_(stream),
        scale_(*std::ranges::find_if(type.fields, IsBlockScale)),
        stored_(InfoOf(DTypeOfScale(scale_))),
        lowest_scale_(std /
                      std::sqrt(type.mean_square * kBlockScaleMeanSquare)) {
    // Small weights lie below such scales. Most of their codes are then 0.
    const double shortfall = lowest_scale_ / stored_.min_positive();
    if (scale_.kind == BlockField::kFloat8Scales && shortfall > 0 &&
        shortfall < 1) {
      share_of_codes_ = shortfall * shortfall;
      lowest_scale_ = stored_.min_positive();
    }
  }

  absl::StatusOr<Spec> Build() const {
    TW_RETURN_IF_ERROR(CheckScalesFit());
    Spec spec = Drawn({}, v1::UINT8, bytes_);
    for (size_t i = 0; i < type_.fields.size(); ++i) {
      *spec.mutable_record()->add_fields()->mutable_spec() = Field(i);
    }
    return spec;
  }

 private:
  absl::Status CheckScalesFit() const {
    double widest = 1;
    for (const BlockField& field : type_.fields) {
      if (field.kind == BlockField::kOffset) widest = std::abs(field.parameter);
    }
    // A scale of half the least positive value would round to 0.
    if (lowest_scale_ > stored_.min_positive() / 2 &&
        lowest_scale_ * kBlockScaleRatio * widest <= stored_.max_finite) {
      return absl::OkStatus();
    }
    return Invalid("a deviation of ", FormatDouble(std_), " in ", type_.name,
                   " needs scales that ", stored_.name, " cannot hold");
  }

  Spec Field(size_t index) const {
    const BlockField& field = type_.fields[index];
    const StreamKey stream = stream_.Part(absl::StrCat(index));
    switch (field.kind) {
      case BlockField::kScale:
      case BlockField::kSignedScale:
      case BlockField::kFloat8Scales:
        return Scale();
      case BlockField::kScaleNibble:
        return ScaleNibble(stream, static_cast<int>(field.parameter));
      case BlockField::kOffset:
        return Product(Scale(), ConstantSpec(v1::FLOAT32, {}, field.parameter));
      case BlockField::kAnyBits:
        return share_of_codes_ < 1 ? SparseNibbles(stream, field.bytes)
                                   : AnyBits(stream, field.bytes);
      case BlockField::kTernary:
        return Nibbles(stream, field.bytes, {1, 1, 1, 0, 1, 1, 1, 0, 1, 1, 1});
      case BlockField::kRepeat:
        return Field(index - 1);
      case BlockField::kTwinNibbles:
        return TwinNibbles(stream, field.bytes);
      case BlockField::kInt8:
        return UniformSpec(stream, v1::INT8, PerBlock(field.bytes), -INT8_MAX,
                           INT8_MAX);
      case BlockField::kBalancedInt8:
        return BalancedInt8(stream, field);
      case BlockField::kZero:
        break;
    }
    return ConstantSpec(v1::UINT8, PerBlock(field.bytes), 0);
  }

  // The shape of `count` elements for each block.
  Shape PerBlock(int64_t count) const {
    Shape shape = bytes_;
    shape.back() = count;
    return shape;
  }

  // In the dtype of the scale.
  Spec Product(Spec values, Spec factors) const {
    return Dequantized(std::move(values), std::move(factors), stored_.dtype);
  }

  // In float32, so that the bounds need not be values of the scale's dtype.
  Spec Magnitudes(double low) const {
    return LogUniformSpec(stream_.Part("scale"), v1::FLOAT32,
                          PerBlock(scale_.bytes / stored_.size), low,
                          low * kBlockScaleRatio);
  }

  Spec Scale() const {
    if (scale_.kind != BlockField::kSignedScale)
      return Converted(Magnitudes(lowest_scale_), stored_.dtype);
    // (coin - 1/2) * (2 * magnitude). A narrow dtype for the half keeps that on
    // the fast path of `dequantize`.
    Spec spec =
        Product(UniformSpec(stream_.Part("sign"), v1::UINT8, PerBlock(1), 0, 1),
                Magnitudes(2 * lowest_scale_));
    *spec.mutable_dequantize()->mutable_zeros()->mutable_spec() =
        ConstantSpec(v1::FLOAT8_E4M3FN, {}, 0.5);
    return spec;
  }

  // All blocks have one such scale; those of their sub-blocks vary.
  Spec ScaleNibble(const StreamKey& stream, int place) const {
    const uint64_t bits =
        EncodeFloat(std_ / std::sqrt(type_.mean_square), stored_);
    const auto low = static_cast<double>((bits >> 4 * place & 0xf) << 12);
    return UniformSpec(stream, v1::UINT16, PerBlock(1), low, low + 0xfff);
  }

  // Each half of a byte is k with a chance in proportion to `weights[k]`.
  Spec Nibbles(const StreamKey& stream, int bytes,
               const std::vector<double>& weights) const {
    Spec nibbles = Drawn(stream, v1::UINT4, PerBlock(int64_t{2} * bytes));
    nibbles.mutable_categorical()->mutable_weights()->Assign(weights.begin(),
                                                             weights.end());
    return PackedInto(std::move(nibbles), v1::UINT8);
  }

  Spec SparseNibbles(const StreamKey& stream, int bytes) const {
    std::vector<double> weights(16, share_of_codes_ / 16);
    weights[0] += 1 - share_of_codes_;
    return Nibbles(stream, bytes, weights);
  }

  // A narrow element takes a whole word of the stream, so wide ones are faster.
  Spec AnyBits(const StreamKey& stream, int bytes) const {
    for (const DType dtype : {v1::UINT32, v1::UINT16}) {
      const int size = InfoOf(dtype).size;
      if (bytes % size == 0)
        return Drawn(stream, dtype, PerBlock(bytes / size));
    }
    return Drawn(stream, v1::UINT8, PerBlock(bytes));
  }

  Spec TwinNibbles(const StreamKey& stream, int bytes) const {
    Spec spec = UniformSpec(stream, v1::UINT8, PerBlock(bytes), 0, 0xff);
    spec.mutable_uniform()->set_step(0x11);
    return spec;
  }

  Spec BalancedInt8(const StreamKey& stream, const BlockField& field) const {
    const auto run = static_cast<int64_t>(field.parameter);
    Spec runs = Drawn(stream, v1::INT8, PerBlock(field.bytes / run));
    runs.add_shape(run);
    v1::FixedSum& codes = *runs.mutable_fixed_sum();
    codes.set_sum(0);
    codes.set_min(-INT8_MAX);
    codes.set_max(INT8_MAX);
    codes.set_per_row(true);

    Spec spec = Drawn({}, v1::INT8, PerBlock(field.bytes));
    *spec.mutable_rearrange()->mutable_view() = spec.shape();
    *spec.mutable_rearrange()->mutable_of()->mutable_spec() = std::move(runs);
    return spec;
  }

  const GgmlType& type_;
  Shape bytes_;
  double std_;
  const StreamKey& stream_;
  const BlockField& scale_;
  const DTypeInfo& stored_;  // The dtype of the scale.
  double lowest_scale_;
  double share_of_codes_ = 1;  // That are drawn, and not 0.
};

}  // namespace

absl::StatusOr<Spec> BlockTensorSpec(absl::string_view block_type,
                                     ShapeView shape, double std,
                                     const StreamKey& stream) {
  TW_ASSIGN_OR_RETURN(const GgmlType* type, BlockTypeNamed(block_type));
  TW_ASSIGN_OR_RETURN(Shape bytes, ShapeOfBlocks(*type, shape));
  return BlockPlanner(*type, std::move(bytes), std, stream).Build();
}

}  // namespace tensorwell::realistic
