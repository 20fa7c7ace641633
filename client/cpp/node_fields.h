// What a node of a formula says beside its operator and its arguments.
#ifndef TENSORWELL_CLIENT_CPP_NODE_FIELDS_H_
#define TENSORWELL_CLIENT_CPP_NODE_FIELDS_H_

#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"
#include "client/cpp/tensor.h"
#include "tensorwell/v1/formula.pb.h"

namespace tensorwell::ops {

// Those of a FormulaNode, to be written in place: {.axes = {-1}, .count = 3}.
// docs/formulas.md says which of them each operator takes.
struct Fields {
  // It has no name and no arguments yet.
  v1::FormulaNode ToNode(absl::string_view op) const;

  DType dtype = v1::DTYPE_UNSPECIFIED;
  Shape axes = {};
  bool keep_dims = false;
  Shape shape = {};
  Shape starts = {};
  Shape stops = {};
  Shape strides = {};
  int64_t offset = 0;
  Shape pads = {};
  Shape dilations = {};
  int64_t groups = 0;
  bool ceil_mode = false;
  bool count_pads = false;
  double value = 0;
  double epsilon = 0;
  double correction = 0;
  std::optional<int64_t> count = {};
  bool descending = false;
  bool stable = false;
};

}  // namespace tensorwell::ops

#endif  // TENSORWELL_CLIENT_CPP_NODE_FIELDS_H_
