// Values and scales are drawn apart, and `dequantize` says what they mean.
// docs/spec/quantized.md fixes every spec.
#include "core/plan/quantized_plan.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "core/base/float_environment.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/plan/listed_plan.h"
#include "core/plan/spec_builders.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

constexpr int64_t kWholeRow = 0;

struct Scheme {
  v1::QuantizedPlan::Scheme scheme;
  // Floats are normal, and integers uniform over the dtype. Unsigned ones have
  // zero points.
  DType values;
  // The standard deviation of a value less its zero point.
  double spread;
  DType scales;
  bool has_global_scale;
  int64_t block_rows;
  int64_t block_columns;
};

// clang-format off
constexpr Scheme kSchemes[] = {
    {v1::QuantizedPlan::MXFP4,      v1::FLOAT4_E2M1FN, 2.5,  v1::FLOAT8_E8M0FNU, false, 1,   32},
    {v1::QuantizedPlan::MXFP8,      v1::FLOAT8_E4M3FN, 160,  v1::FLOAT8_E8M0FNU, false, 1,   32},
    {v1::QuantizedPlan::NVFP4,      v1::FLOAT4_E2M1FN, 2.5,  v1::FLOAT8_E4M3FN,  true,  1,   16},
    {v1::QuantizedPlan::FP8_BLOCK,  v1::FLOAT8_E4M3FN, 160,  v1::FLOAT32,        false, 128, 128},
    {v1::QuantizedPlan::FP8_GROUP,  v1::FLOAT8_E4M3FN, 160,  v1::FLOAT32,        false, 1,   128},
    {v1::QuantizedPlan::INT8_ROW,   v1::INT8,          74,   v1::FLOAT32,        false, 1,   kWholeRow},
    {v1::QuantizedPlan::INT4_GROUP, v1::UINT4,         5.15, v1::FLOAT16,        false, 1,   128},
};
// clang-format on

// The largest scale over the smallest. A kernel that takes the wrong scale then
// gives a wrong answer.
constexpr double kScaleRatio = 16;
// The plan measures up to this many scales, so that a tensor with few of them
// has the deviation that was asked for too.
constexpr int64_t kMeasuredScales = 4096;
// Times a value of 8 bits, a float32 scale of so many is exact in float32.
constexpr int kScaleBits = 16;
// Within these, no product leaves the normal range of float32.
constexpr double kLeastStd = 1e-20;
constexpr double kMostStd = 1e20;
constexpr size_t kMaxStreamNameBytes = size_t{64} << 10;

int64_t RoundedUp(int64_t extent, int64_t multiple) {
  return extent + (multiple - extent % multiple) % multiple;
}

// Scale (r, c) of a tile of 128 x 4 lies at (r % 32) * 16 + r / 32 * 4 + c, and
// tiles follow each other row by row.
Spec Tiled(Spec scales) {
  Shape padded(scales.shape().begin(), scales.shape().end());
  const auto batch_axes = std::ssize(padded) - 2;
  const int64_t rows = padded[batch_axes] = RoundedUp(padded[batch_axes], 128);
  const int64_t columns = padded.back() = RoundedUp(padded.back(), 4);
  Shape view(padded.begin(), padded.begin() + batch_axes);
  view.insert(view.end(), {rows / 128, 4, 32, columns / 4, 4});
  Shape axes(batch_axes);
  std::iota(axes.begin(), axes.end(), 0);
  for (const int axis : {0, 3, 2, 1, 4}) axes.push_back(batch_axes + axis);

  Spec spec = Drawn({}, scales.dtype(), {});
  for (const int64_t axis : axes) spec.add_shape(view[axis]);
  v1::Rearrange& rearrange = *spec.mutable_rearrange();
  *rearrange.mutable_of()->mutable_spec() = std::move(scales);
  rearrange.mutable_padded()->Assign(padded.begin(), padded.end());
  rearrange.mutable_view()->Assign(view.begin(), view.end());
  rearrange.mutable_axes()->Assign(axes.begin(), axes.end());
  return spec;
}

class QuantizedPlanner {
 public:
  // `request` has passed CheckQuantized.
  QuantizedPlanner(const v1::QuantizedPlan& request, const Scheme& scheme)
      : request_(request),
        scheme_(scheme),
        std_(request.has_std() ? request.std() : 1),
        shape_(request.shape().begin(), request.shape().end()),
        grid_(shape_) {
    if (scheme.block_rows > 1) block_.push_back(scheme.block_rows);
    block_.push_back(scheme.block_columns == kWholeRow ? shape_.back()
                                                       : scheme.block_columns);
    for (size_t k = 0; k < block_.size(); ++k) {
      int64_t& extent = grid_[grid_.size() - block_.size() + k];
      extent = (extent - 1) / block_[k] + 1;
    }
  }

  absl::StatusOr<std::unique_ptr<ListedPlan>> Build() const {
    TW_ASSIGN_OR_RETURN(const Scaling scaling, DrawScaling());
    const DTypeInfo& type = InfoOf(scheme_.values);
    // safetensors and PyTorch have no unpacked 4-bit integers.
    const DType unpacked = type.dtype == v1::UINT4 ? v1::UINT8 : type.dtype;
    const Spec values = Values(unpacked, scaling.spread);
    auto plan = std::make_unique<ListedPlan>();
    plan->Add("values", values, "the quantised values");
    plan->Add("scales", scaling.scales,
              "one per block of " + FormatShape(block_));

    Spec dequantized = Dequantized(
        values,
        scheme_.has_global_scale
            ? Dequantized(scaling.scales, scaling.global_scale, v1::FLOAT32)
            : scaling.scales,
        v1::FLOAT32);
    dequantized.mutable_dequantize()->mutable_block()->Assign(block_.begin(),
                                                              block_.end());
    if (type.kind == DTypeInfo::kUnsigned) {
      // The middle half of the range.
      Spec zeros = Drawn(StreamOf("zeros"), unpacked, grid_);
      zeros.mutable_uniform()->set_low(std::ldexp(0.25, type.bits));
      zeros.mutable_uniform()->set_high(std::ldexp(0.75, type.bits));
      plan->Add("zeros", zeros, "one per block of " + FormatShape(block_));
      *dequantized.mutable_dequantize()->mutable_zeros()->mutable_spec() =
          zeros;
    }
    if (scheme_.has_global_scale) {
      plan->Add("global_scale", scaling.global_scale, "a factor of all scales");
    }
    if (type.bits == 4) {
      plan->Add("packed",
                PackedInto(Values(type.dtype, scaling.spread), v1::UINT8),
                "the values, two to a byte");
    }
    if (request_.tiled_scales()) {
      plan->Add("tiled_scales", Tiled(scaling.scales),
                "the scales in tiles of 128 x 4");
    }
    plan->Add("dequantized", dequantized, "what the others stand for");
    return plan;
  }

 private:
  struct Scaling {
    double spread;  // Of float values.
    Spec scales;
    Spec global_scale = {};
  };

  StreamKey StreamOf(absl::string_view part) const {
    return {request_.seed(),
            absl::StrCat(request_.name(), request_.name().empty() ? "" : ".",
                         part)};
  }

  Spec Values(DType dtype, double spread) const {
    const DTypeInfo& type = InfoOf(scheme_.values);
    if (type.is_float()) {
      return NormalSpec(StreamOf("values"), dtype, shape_, 0, spread);
    }
    return UniformSpec(StreamOf("values"), dtype, shape_,
                       static_cast<double>(type.min_integer()),
                       static_cast<double>(type.max_integer()));
  }

  Spec ScalesFrom(double low, DType dtype) const {
    Spec spec = LogUniformSpec(StreamOf("scales"), dtype, grid_, low,
                               low * kScaleRatio);
    spec.mutable_log_uniform()->set_inclusive(true);
    return spec;
  }

  // The root mean square of the first scales, if the smallest possible is 1.
  absl::StatusOr<double> MeasureScales() const {
    const DTypeInfo& type = InfoOf(scheme_.scales);
    TW_ASSIGN_OR_RETURN(const CompiledSpec scales,
                        Compile(ScalesFrom(1, type.dtype)));
    const Run run = {0, std::min(scales.elements, kMeasuredScales)};
    std::vector<std::byte> raw(run.count * type.size);
    std::vector<double> values(run.count);
    scales.filler->Fill({&run, 1}, raw.data());
    LoadDoubles(raw.data(), type, absl::MakeSpan(values));
    double squares = 0;
    for (const double value : values) squares += value * value;
    return std::sqrt(squares / static_cast<double>(run.count));
  }

  absl::StatusOr<Scaling> DrawScaling() const {
    TW_ASSIGN_OR_RETURN(const double typical, MeasureScales());
    const DTypeInfo& type = InfoOf(scheme_.scales);
    // The smallest scale that would give the deviation.
    const double low = std_ / (scheme_.spread * typical);
    if (type.is_exponent_only()) {
      // The values make up for what the nearest power of two misses.
      const double power =
          std::ldexp(1.0, std::ilogb(low * std::numbers::sqrt2));
      return Scaling{scheme_.spread * (low / power),
                     ScalesFrom(power, type.dtype)};
    }
    if (scheme_.has_global_scale) {
      const double stored = type.max_finite / kScaleRatio;
      const double unit = LastScaleBit(low / stored);
      return Scaling{scheme_.spread, ScalesFrom(stored, type.dtype),
                     ConstantSpec(v1::FLOAT32, {},
                                  std::floor(low / stored / unit) * unit)};
    }
    if (type.mantissa_bits >= kScaleBits) {
      const double unit = LastScaleBit(low * kScaleRatio);
      return Scaling{
          scheme_.spread,
          Dequantized(ScalesFrom(std::floor(low / unit), v1::UINT16),
                      ConstantSpec(v1::FLOAT32, {}, unit), v1::FLOAT32)};
    }
    if (low < kScaleRatio * type.min_positive() ||
        low * kScaleRatio > type.max_finite) {
      return Invalid("std (", FormatDouble(std_), ") needs scales that ",
                     type.name, " cannot hold; keep it from 1e-4 to 1e4");
    }
    return Scaling{scheme_.spread, ScalesFrom(low, type.dtype)};
  }

  // The worth of the last of the leading kScaleBits bits of `value`.
  static double LastScaleBit(double value) {
    return std::ldexp(1.0, std::ilogb(value) + 1 - kScaleBits);
  }

  const v1::QuantizedPlan& request_;
  const Scheme& scheme_;
  double std_;
  Shape shape_;
  Shape grid_;  // The shape of the scales.
  Shape block_;
};

absl::Status CheckQuantizedShape(const v1::QuantizedPlan& request,
                                 const Scheme& scheme) {
  const ShapeView shape = request.shape();
  TW_ASSIGN_OR_RETURN(const int64_t elements, ElementCount(shape));
  const size_t least_rank =
      scheme.block_rows > 1 || request.tiled_scales() ? 2 : 1;
  // The upper limit leaves room for padding.
  if (shape.size() < least_rank || elements == 0 ||
      elements > int64_t{1} << 60) {
    return Invalid("shape ", FormatShape(shape), " must have ",
                   least_rank == 1 ? "an axis" : "two axes",
                   " or more, and from 1 to 2^60 elements");
  }
  if (InfoOf(scheme.values).bits == 4 && shape.back() % 2 != 0) {
    return Invalid(
        "4-bit values are packed in pairs, so the last extent of shape ",
        FormatShape(shape), " must be even");
  }
  return absl::OkStatus();
}

absl::Status CheckQuantized(const v1::QuantizedPlan& request,
                            const Scheme& scheme) {
  if (request.has_std() &&
      !(request.std() >= kLeastStd && request.std() <= kMostStd)) {
    return Invalid("std (", FormatDouble(request.std()), ") must be from ",
                   FormatDouble(kLeastStd), " to ", FormatDouble(kMostStd));
  }
  if (const DTypeInfo& type = InfoOf(scheme.scales);
      request.tiled_scales() && type.size != 1) {
    return Invalid("tiled_scales is for scales of one byte, but those of ",
                   v1::QuantizedPlan::Scheme_Name(scheme.scheme), " are ",
                   type.name);
  }
  if (request.name().size() > kMaxStreamNameBytes) {
    return OverLimit("a name may have ", kMaxStreamNameBytes, " bytes at most");
  }
  return CheckQuantizedShape(request, scheme);
}

absl::StatusOr<std::unique_ptr<const Plan>> BuildQuantized(
    const v1::QuantizedPlan& request, const CompileOptions& options) {
  const Scheme* scheme =
      std::ranges::find(kSchemes, request.scheme(), &Scheme::scheme);
  if (scheme == std::end(kSchemes)) {
    std::string names;
    for (const Scheme& row : kSchemes) {
      absl::StrAppend(&names, names.empty() ? "" : ", ",
                      v1::QuantizedPlan::Scheme_Name(row.scheme));
    }
    return Invalid("scheme is required: one of ", names);
  }
  TW_RETURN_IF_ERROR(CheckQuantized(request, *scheme));
  TW_ASSIGN_OR_RETURN(auto plan, QuantizedPlanner(request, *scheme).Build());
  TW_RETURN_IF_ERROR(plan->CheckSpecs(options));
  return plan;
}

}  // namespace

absl::StatusOr<std::unique_ptr<const Plan>> PlanQuantized(
    const v1::QuantizedPlan& quantized, const CompileOptions& options) {
  const DefaultFloatEnvironment environment;
  auto plan = BuildQuantized(quantized, options);
  TW_RETURN_IF_ERROR(InContext("quantized", plan.status()));
  return plan;
}

}  // namespace tensorwell
