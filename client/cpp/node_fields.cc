#include "client/cpp/node_fields.h"

#include <string>

namespace tensorwell::ops {

v1::FormulaNode Fields::ToNode(absl::string_view op) const {
  v1::FormulaNode node;
  node.set_op(std::string(op));
  node.set_dtype(dtype);
  node.mutable_axes()->Add(axes.begin(), axes.end());
  node.set_keep_dims(keep_dims);
  node.mutable_shape()->Add(shape.begin(), shape.end());
  node.mutable_starts()->Add(starts.begin(), starts.end());
  node.mutable_stops()->Add(stops.begin(), stops.end());
  node.mutable_strides()->Add(strides.begin(), strides.end());
  node.set_offset(offset);
  node.mutable_pads()->Add(pads.begin(), pads.end());
  node.mutable_dilations()->Add(dilations.begin(), dilations.end());
  node.set_groups(groups);
  node.set_ceil_mode(ceil_mode);
  node.set_count_pads(count_pads);
  node.set_value(value);
  node.set_epsilon(epsilon);
  node.set_correction(correction);
  if (count) node.set_count(*count);
  node.set_descending(descending);
  node.set_stable(stable);
  return node;
}

}  // namespace tensorwell::ops
