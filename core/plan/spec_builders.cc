#include "core/plan/spec_builders.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace tensorwell {

StreamKey StreamKey::Part(absl::string_view part) const {
  return {seed, absl::StrCat(name, ":", part)};
}

Spec Drawn(const StreamKey& stream, DType dtype, ShapeView shape) {
  Spec spec;
  spec.set_dtype(dtype);
  spec.mutable_shape()->Assign(shape.begin(), shape.end());
  spec.set_seed(stream.seed);
  spec.set_name(stream.name);
  return spec;
}

Spec NormalSpec(const StreamKey& stream, DType dtype, ShapeView shape,
                double mean, double std) {
  Spec spec = Drawn(stream, dtype, shape);
  if (mean != 0) spec.mutable_normal()->set_mean(mean);
  spec.mutable_normal()->set_std(std);
  return spec;
}

Spec UniformSpec(const StreamKey& stream, DType dtype, ShapeView shape,
                 double low, double high) {
  Spec spec = Drawn(stream, dtype, shape);
  spec.mutable_uniform()->set_low(low);
  spec.mutable_uniform()->set_high(high);
  spec.mutable_uniform()->set_inclusive(true);
  return spec;
}

Spec LogUniformSpec(const StreamKey& stream, DType dtype, ShapeView shape,
                    double low, double high) {
  Spec spec = Drawn(stream, dtype, shape);
  spec.mutable_log_uniform()->set_low(low);
  spec.mutable_log_uniform()->set_high(high);
  return spec;
}

Spec ConstantSpec(DType dtype, ShapeView shape, double value) {
  Spec spec = Drawn({}, dtype, shape);
  spec.mutable_constant()->set_value(value);
  return spec;
}

Spec CountingSpec(DType dtype, ShapeView shape) {
  Spec spec = Drawn({}, dtype, shape);
  spec.mutable_range();
  return spec;
}

Spec Dequantized(Spec values, Spec scales, DType dtype) {
  Spec spec = Drawn({}, dtype, values.shape());
  v1::Dequantize& dequantize = *spec.mutable_dequantize();
  *dequantize.mutable_values()->mutable_spec() = std::move(values);
  *dequantize.mutable_scales()->mutable_spec() = std::move(scales);
  return spec;
}

Spec Rescaled(Spec values, double zero, double scale, DType dtype) {
  Spec spec = Dequantized(std::move(values),
                          ConstantSpec(v1::FLOAT32, {}, scale), dtype);
  *spec.mutable_dequantize()->mutable_zeros()->mutable_spec() =
      ConstantSpec(v1::FLOAT32, {}, zero);
  return spec;
}

Spec Converted(Spec of, DType dtype) {
  if (of.dtype() == dtype) return of;
  Spec spec = Drawn({}, dtype, of.shape());
  *spec.mutable_convert()->mutable_of()->mutable_spec() = std::move(of);
  return spec;
}

Spec PackedInto(Spec of, DType dtype) {
  Spec spec = Drawn({}, dtype, of.shape());
  if (!spec.shape().empty()) {
    *spec.mutable_shape()->rbegin() /=
        std::max(InfoOf(dtype).bits / InfoOf(of.dtype()).bits, 1);
  }
  *spec.mutable_pack()->mutable_of()->mutable_spec() = std::move(of);
  return spec;
}

}  // namespace tensorwell
