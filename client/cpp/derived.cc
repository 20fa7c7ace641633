#include "client/cpp/derived.h"

#include "core/tensor/given_operands.h"
#include "core/tensor/wire.h"

namespace tensorwell::derived {

Operand::Operand(v1::TensorSpec spec) {
  *message_.mutable_spec() = std::move(spec);
}

Operand::Operand(const TensorView& tensor) {
  v1::Tensor& given = *message_.mutable_tensor();
  given.mutable_shape()->Assign(tensor.shape.begin(), tensor.shape.end());
  given.set_dtype(tensor.dtype);
  given.set_data(reinterpret_cast<const char*>(tensor.bytes.data()),
                 tensor.bytes.size());
}

v1::TensorSpec Convert(Operand of, DType dtype) {
  v1::TensorSpec spec;
  spec.set_dtype(dtype);
  *spec.mutable_convert()->mutable_of() = std::move(of).Release();
  return spec;
}

v1::TensorSpec Dequantize(Operand values, Operand scales, ShapeView block,
                          std::optional<Operand> zeros) {
  v1::TensorSpec spec;
  v1::Dequantize& params = *spec.mutable_dequantize();
  *params.mutable_values() = std::move(values).Release();
  *params.mutable_scales() = std::move(scales).Release();
  if (zeros) *params.mutable_zeros() = std::move(*zeros).Release();
  params.mutable_block()->Assign(block.begin(), block.end());
  return spec;
}

v1::TensorSpec Pack(Operand of, DType dtype, int64_t axis) {
  v1::TensorSpec spec;
  spec.set_dtype(dtype);
  *spec.mutable_pack()->mutable_of() = std::move(of).Release();
  spec.mutable_pack()->set_axis(axis);
  return spec;
}

v1::TensorSpec Rearrange(Operand of, const Arrangement& arrangement) {
  const auto& [padded, view, axes] = arrangement;
  v1::TensorSpec spec;
  v1::Rearrange& params = *spec.mutable_rearrange();
  *params.mutable_of() = std::move(of).Release();
  params.mutable_padded()->Assign(padded.begin(), padded.end());
  params.mutable_view()->Assign(view.begin(), view.end());
  params.mutable_axes()->Assign(axes.begin(), axes.end());
  return spec;
}

v1::TensorSpec Record(std::vector<Operand> fields) {
  v1::TensorSpec spec;
  v1::Record& params = *spec.mutable_record();
  for (Operand& field : fields)
    *params.add_fields() = std::move(field).Release();
  return spec;
}

v1::TensorSpec Ragged(Operand lengths, v1::Ragged::Part part,
                      const RaggedOptions& options) {
  v1::TensorSpec spec;
  v1::Ragged& params = *spec.mutable_ragged();
  *params.mutable_lengths() = std::move(lengths).Release();
  params.set_part(part);
  if (options.width) params.set_width(*options.width);
  if (options.page) params.set_page(*options.page);
  if (options.pages) params.set_pages(*options.pages);
  if (options.pad) params.set_pad(*options.pad);
  return spec;
}

v1::TensorSpec Product(Operand a, Operand b, const ProductOptions& options) {
  v1::TensorSpec spec;
  spec.set_dtype(options.dtype);
  v1::Product& product = *spec.mutable_product();
  *product.mutable_a() = std::move(a).Release();
  *product.mutable_b() = std::move(b).Release();
  product.set_transpose_b(options.transpose_b);
  product.set_absolute(options.absolute);
  return spec;
}

v1::TensorSpec WithoutLargeOperands(v1::TensorSpec spec) {
  for (const auto& [path, tensor, holder] : GivenOperandsIn(spec)) {
    if (holder == nullptr ||
        ElementCount(tensor->shape()).value_or(0) <= 1 << 20) {
      continue;
    }
    v1::TensorSpec constant;
    *constant.mutable_shape() = tensor->shape();
    constant.set_dtype(DTypeOf(*tensor).value_or(v1::DTYPE_UNSPECIFIED));
    constant.mutable_constant()->set_value(1);
    *holder->mutable_spec() = std::move(constant);
  }
  return spec;
}

}  // namespace tensorwell::derived
