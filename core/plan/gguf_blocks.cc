#include "core/plan/gguf_blocks.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>

#include "core/base/float_environment.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/tensor/ggml_type.h"

namespace tensorwell {
namespace {

// Scales are log-uniform from some `low` to 4 times that. Their mean square is
// (4^2 - 1) / (2 ln 4) times the square of `low`.
constexpr double kBlockScaleRatio = 4;
constexpr double kBlockScaleMeanSquare = 15 / (4 * std::numbers::ln2);

bool IsBlockScale(const BlockField& field) {
  return field.kind == BlockField::kScale ||
         field.kind == BlockField::kSignedScale;
}

DType FloatOfBytes(int bytes) {
  if (bytes == 1) return v1::FLOAT8_E8M0FNU;
  return bytes == 2 ? v1::FLOAT16 : v1::FLOAT32;
}

class BlockPlanner {
 public:
  // `bytes` is the shape of the record.
  BlockPlanner(const BlockRequest& request, const GgmlType& type, Shape bytes)
      : request_(request),
        type_(type),
        bytes_(std::move(bytes)),
        scale_(*std::ranges::find_if(type.fields, IsBlockScale)),
        lowest_scale_(request.std /
                      std::sqrt(type.mean_square * kBlockScaleMeanSquare)) {}

  absl::StatusOr<v1::TensorSpec> Build() const {
    // Every block type reads zero bytes as zeros.
    if (request_.std == 0) return Zeros(type_.block_bytes);
    TW_RETURN_IF_ERROR(CheckScalesFit());
    v1::TensorSpec spec = PerBlock(v1::UINT8, type_.block_bytes);
    for (size_t i = 0; i < type_.fields.size(); ++i) {
      *spec.mutable_record()->add_fields()->mutable_spec() = Field(i);
    }
    return spec;
  }

 private:
  absl::Status CheckScalesFit() const {
    const DTypeInfo& stored = InfoOf(FloatOfBytes(scale_.bytes));
    double widest = 1;
    for (const BlockField& field : type_.fields) {
      if (field.kind != BlockField::kOffset) continue;
      widest = std::abs(field.parameter);
    }
    // A scale of half the least positive value would round to 0.
    if (lowest_scale_ > stored.min_positive() / 2 &&
        lowest_scale_ * kBlockScaleRatio * widest <= stored.max_finite) {
      return absl::OkStatus();
    }
    return Invalid("a std of ", FormatDouble(request_.std), " in ", type_.name,
                   " needs scales that ", stored.name,
                   " cannot hold; keep it from 1e-4 to 1e4");
  }

  v1::TensorSpec Field(size_t index) const {
    const BlockField& field = type_.fields[index];
    switch (field.kind) {
      case BlockField::kScale:
      case BlockField::kSignedScale:
        return Scale();
      case BlockField::kOffset:
        return Offset(field);
      case BlockField::kAnyBits:
        return AnyBits(index, field.bytes);
      case BlockField::kRepeat:
        return Field(index - 1);
      case BlockField::kTwinNibbles:
        return TwinNibbles(index, field.bytes);
      case BlockField::kInt8:
        return Int8(index, field.bytes);
      case BlockField::kBalancedInt8:
        return BalancedInt8(index, field);
      case BlockField::kZero:
        break;
    }
    return Zeros(field.bytes);
  }

  // `count` elements for each block.
  v1::TensorSpec PerBlock(DType dtype, int64_t count) const {
    v1::TensorSpec spec;
    spec.set_dtype(dtype);
    spec.mutable_shape()->Assign(bytes_.begin(), bytes_.end() - 1);
    spec.add_shape(count);
    return spec;
  }

  // The same, from the stream that `part` selects.
  v1::TensorSpec Drawn(const absl::AlphaNum& part, DType dtype,
                       int64_t count) const {
    v1::TensorSpec spec = PerBlock(dtype, count);
    spec.set_seed(request_.seed);
    spec.set_name(absl::StrCat(request_.name, "#", part));
    return spec;
  }

  static void SetScalar(double value, v1::Operand& operand) {
    operand.mutable_spec()->mutable_constant()->set_value(value);
  }

  v1::TensorSpec Zeros(int bytes) const {
    v1::TensorSpec spec = PerBlock(v1::UINT8, bytes);
    spec.mutable_constant();
    return spec;
  }

  // In float32, so that the bounds need not be values of the stored dtype.
  v1::TensorSpec Magnitude(double low) const {
    v1::TensorSpec spec = Drawn("scale", v1::FLOAT32, 1);
    spec.mutable_log_uniform()->set_low(low);
    spec.mutable_log_uniform()->set_high(low * kBlockScaleRatio);
    return spec;
  }

  v1::TensorSpec Scale() const {
    v1::TensorSpec spec = PerBlock(FloatOfBytes(scale_.bytes), 1);
    if (scale_.kind == BlockField::kScale) {
      *spec.mutable_convert()->mutable_of()->mutable_spec() =
          Magnitude(lowest_scale_);
      return spec;
    }
    // (coin - 1/2) * (2 * magnitude).
    v1::Dequantize& product = *spec.mutable_dequantize();
    v1::TensorSpec& coin = *product.mutable_values()->mutable_spec();
    coin = Drawn("sign", v1::UINT8, 1);
    coin.mutable_bernoulli();
    SetScalar(0.5, *product.mutable_zeros());
    product.mutable_zeros()->mutable_spec()->set_dtype(v1::FLOAT8_E4M3FN);
    *product.mutable_scales()->mutable_spec() = Magnitude(2 * lowest_scale_);
    return spec;
  }

  v1::TensorSpec Offset(const BlockField& field) const {
    v1::TensorSpec spec = PerBlock(FloatOfBytes(field.bytes), 1);
    *spec.mutable_dequantize()->mutable_values()->mutable_spec() = Scale();
    SetScalar(field.parameter, *spec.mutable_dequantize()->mutable_scales());
    return spec;
  }

  // An element of any size takes a word of the stream, so wide ones are faster.
  v1::TensorSpec AnyBits(size_t index, int bytes) const {
    for (const DType dtype : {v1::UINT32, v1::UINT16}) {
      const int size = InfoOf(dtype).size;
      if (bytes % size == 0) return Drawn(index, dtype, bytes / size);
    }
    return Drawn(index, v1::UINT8, bytes);
  }

  v1::TensorSpec TwinNibbles(size_t index, int bytes) const {
    v1::TensorSpec spec = Drawn(index, v1::UINT8, bytes);
    spec.mutable_uniform()->set_high(0xff);
    spec.mutable_uniform()->set_inclusive(true);
    spec.mutable_uniform()->set_step(0x11);
    return spec;
  }

  v1::TensorSpec Int8(size_t index, int bytes) const {
    v1::TensorSpec spec = Drawn(index, v1::INT8, bytes);
    spec.mutable_uniform()->set_low(-INT8_MAX);
    spec.mutable_uniform()->set_high(INT8_MAX);
    spec.mutable_uniform()->set_inclusive(true);
    return spec;
  }

  v1::TensorSpec BalancedInt8(size_t index, const BlockField& field) const {
    const auto run = static_cast<int64_t>(field.parameter);
    v1::TensorSpec runs = Drawn(index, v1::INT8, field.bytes / run);
    runs.add_shape(run);
    v1::FixedSum& codes = *runs.mutable_fixed_sum();
    codes.set_sum(0);
    codes.set_min(-INT8_MAX);
    codes.set_max(INT8_MAX);
    codes.set_per_row(true);

    v1::TensorSpec spec = PerBlock(v1::INT8, field.bytes);
    *spec.mutable_rearrange()->mutable_view() = spec.shape();
    *spec.mutable_rearrange()->mutable_of()->mutable_spec() = std::move(runs);
    return spec;
  }

  const BlockRequest& request_;
  const GgmlType& type_;
  Shape bytes_;
  const BlockField& scale_;
  double lowest_scale_;
};

}  // namespace

absl::StatusOr<v1::TensorSpec> SpecOfBlocks(const BlockRequest& request) {
  const DefaultFloatEnvironment environment;
  TW_ASSIGN_OR_RETURN(const GgmlType* type, BlockTypeNamed(request.block_type));
  if (type->fields.empty()) {
    std::string names;
    for (const GgmlType& row : AllGgmlTypes()) {
      if (row.fields.empty()) continue;
      absl::StrAppend(&names, names.empty() ? "" : ", ", row.name);
    }
    return Invalid("block type ", type->name, " cannot be filled, only ", names,
                   "; use a file of those, or keep the tensor by a rule");
  }
  TW_ASSIGN_OR_RETURN(Shape bytes, ShapeOfBlocks(*type, request.shape));
  return BlockPlanner(request, *type, std::move(bytes)).Build();
}

}  // namespace tensorwell
