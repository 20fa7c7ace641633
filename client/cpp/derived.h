// Specs made from specs or tensors: docs/inputs.md.
//
//   client.Fill(derived::Convert(narrow_spec, v1::FLOAT64));
//   client.Fill(derived::Dequantize(values_spec, scales_tensor, {128, 128}));
#ifndef TENSORWELL_CLIENT_CPP_DERIVED_H_
#define TENSORWELL_CLIENT_CPP_DERIVED_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "client/cpp/tensor.h"
#include "tensorwell/v1/spec.pb.h"

namespace tensorwell::derived {

// A spec or a tensor, as it stands. A tensor's elements are copied.
class Operand {
 public:
  // NOLINTBEGIN(google-explicit-constructor): the conversions are the point.
  Operand(v1::TensorSpec spec);
  Operand(const TensorView& tensor);
  Operand(const Tensor& tensor) : Operand(tensor.view()) {}
  // NOLINTEND(google-explicit-constructor)

  v1::Operand Release() && { return std::move(message_); }

 private:
  v1::Operand message_;
};

// Each builds the spec of the strategy with its name, which the engine checks
// when it is used. An empty list or an unspecified dtype keeps the default.

v1::TensorSpec Convert(Operand of, DType dtype);

v1::TensorSpec Dequantize(Operand values, Operand scales, ShapeView block = {},
                          std::optional<Operand> zeros = std::nullopt);

v1::TensorSpec Pack(Operand of, DType dtype = v1::DTYPE_UNSPECIFIED,
                    int64_t axis = -1);

struct Arrangement {
  Shape padded = {};
  Shape view = {};
  Shape axes = {};
};
v1::TensorSpec Rearrange(Operand of, const Arrangement& arrangement);

v1::TensorSpec Record(std::vector<Operand> fields);

// A spec of the same shape and dtype that fits in a request, for Describe: each
// given operand of over 2^20 elements becomes a constant.
v1::TensorSpec WithoutLargeOperands(v1::TensorSpec spec);

struct RaggedOptions {
  std::optional<int64_t> width = {};
  std::optional<int64_t> page = {};
  std::optional<int64_t> pages = {};
  std::optional<int64_t> pad = {};
};
v1::TensorSpec Ragged(Operand lengths, v1::Ragged::Part part,
                      const RaggedOptions& options = {});

struct ProductOptions {
  bool transpose_b = false;
  bool absolute = false;
  DType dtype = v1::DTYPE_UNSPECIFIED;
};
v1::TensorSpec Product(Operand a, Operand b,
                       const ProductOptions& options = {});

}  // namespace tensorwell::derived

#endif  // TENSORWELL_CLIENT_CPP_DERIVED_H_
