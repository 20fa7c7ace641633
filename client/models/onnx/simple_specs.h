// Strategies that a graph leaves no choice about.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_SIMPLE_SPECS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_SIMPLE_SPECS_H_

#include <cmath>
#include <cstdint>

#include "core/tensor/number.h"
#include "tensorwell/v1/spec.pb.h"

namespace tensorwell::onnx_graph {

// With the sign of `x`.
inline double NearestPowerOfTwo(double x) {
  return std::copysign(std::exp2(std::round(std::log2(std::abs(x)))), x);
}

inline v1::TensorSpec ConstantSpec(double value) {
  v1::TensorSpec spec;
  spec.mutable_constant()->set_value(value);
  return spec;
}

// These two exclude `high`.
inline v1::TensorSpec IntegersSpec(int64_t low, int64_t high) {
  v1::TensorSpec spec;
  SetNumber(*spec.mutable_uniform(), "low", Number::Exact(low));
  SetNumber(*spec.mutable_uniform(), "high", Number::Exact(high));
  return spec;
}
inline v1::TensorSpec IntervalSpec(double low, double high) {
  v1::TensorSpec spec;
  spec.mutable_uniform()->set_low(low);
  spec.mutable_uniform()->set_high(high);
  return spec;
}

}  // namespace tensorwell::onnx_graph

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_SIMPLE_SPECS_H_
