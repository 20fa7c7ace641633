#include "client/models/onnx/input_shapes.h"

#include <algorithm>
#include <set>
#include <string>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/tensor/planned_dtypes.h"

namespace tensorwell {
namespace {

using Names = std::set<std::string>;

const auto& DimsOf(const onnx::ValueInfoProto& value) {
  return value.type().tensor_type().shape().dim();
}

// Some exporters write an open extent as -1.
bool IsFixed(const onnx::TensorShapeProto::Dimension& dim) {
  return dim.has_dim_value() && dim.dim_value() >= 0;
}

std::string Listed(const Names& names, absl::string_view separator) {
  constexpr size_t kMost = 12;
  const auto end = std::next(
      names.begin(), static_cast<ptrdiff_t>(std::min(names.size(), kMost)));
  return absl::StrJoin(names.begin(), end, separator) +
         (end == names.end() ? "" : " ...");
}

template <typename Map>
absl::Status CheckApplies(absl::string_view flag, const Map& given,
                          const Names& known) {
  for (const auto& [name, value] : given) {
    if (known.contains(name)) continue;
    Names quoted;
    for (const std::string& other : known) quoted.insert(Quote(other));
    return Invalid(flag, ": the model's inputs have no ", Quote(name),
                   known.empty() ? "" : "; choose from ", Listed(quoted, ", "));
  }
  return absl::OkStatus();
}

absl::Status CheckFits(const Shape& shape, const onnx::ValueInfoProto& input,
                       const InputExtents& extents) {
  if (!input.type().tensor_type().has_shape()) return absl::OkStatus();
  const Shape declared = DeclaredShape(input, extents);
  if (std::equal(shape.begin(), shape.end(), declared.begin(), declared.end(),
                 [](int64_t given, int64_t wanted) {
                   return wanted == kOpenExtent || given == wanted;
                 })) {
    return absl::OkStatus();
  }
  return Invalid("--shape: input ", Quote(input.name()), " must fit ",
                 FormatShape(declared), ", where -1 is free; got ",
                 FormatShape(shape));
}

// Adds to `needed` the flags without which the shape stays open.
absl::StatusOr<Shape> ShapeOf(const onnx::ValueInfoProto& input,
                              const InputExtents& extents, Names& needed) {
  if (const auto given = extents.shapes.find(input.name());
      given != extents.shapes.end()) {
    TW_RETURN_IF_ERROR(CheckFits(given->second, input, extents));
    return given->second;
  }
  const std::string by_shape = "--shape " + Quote(input.name() + "=N,...");
  if (!input.type().tensor_type().has_shape()) needed.insert(by_shape);
  const auto others = extents.dims.find("*");
  Shape shape = DeclaredShape(input, extents);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] != kOpenExtent) continue;
    const std::string& symbol = DimsOf(input)[axis].dim_param();
    if (others != extents.dims.end()) {
      shape[axis] = others->second;
    } else {
      needed.insert(symbol.empty() ? by_shape
                                   : "--dim " + Quote(symbol + "=N"));
    }
  }
  return shape;
}

}  // namespace

Shape DeclaredShape(const onnx::ValueInfoProto& value,
                    const InputExtents& extents) {
  Shape shape;
  for (const auto& dim : DimsOf(value)) {
    const auto named = extents.dims.find(dim.dim_param());
    shape.push_back(IsFixed(dim)                  ? dim.dim_value()
                    : named != extents.dims.end() ? named->second
                                                  : kOpenExtent);
  }
  return shape;
}

absl::StatusOr<std::vector<TensorInfo>> InputsOf(const onnx::GraphProto& graph,
                                                 const InputExtents& extents) {
  Names backed;
  for (const auto& tensor : graph.initializer()) backed.insert(tensor.name());
  for (const auto& sparse : graph.sparse_initializer()) {
    backed.insert(sparse.values().name());
  }

  std::vector<TensorInfo> inputs;
  Names names;
  Names symbols = {"*"};
  Names needed;
  for (const onnx::ValueInfoProto& input : graph.input()) {
    if (backed.contains(input.name())) continue;
    if (!names.insert(input.name()).second) {
      return Invalid("the model has two inputs named ", Quote(input.name()));
    }
    for (const auto& dim : DimsOf(input)) {
      if (!dim.dim_param().empty()) symbols.insert(dim.dim_param());
    }
    TensorInfo& info = inputs.emplace_back();
    info.name = input.name();
    if (const DTypeInfo* type =
            FindPlannedDType(input.type().tensor_type().elem_type())) {
      info.dtype = type->dtype;
      TW_ASSIGN_OR_RETURN(info.shape, ShapeOf(input, extents, needed));
    }
  }
  TW_RETURN_IF_ERROR(CheckApplies("--dim", extents.dims, symbols));
  TW_RETURN_IF_ERROR(CheckApplies("--shape", extents.shapes, names));
  if (!needed.empty()) return OpenExtentsError(needed);
  return inputs;
}

absl::Status OpenExtentsError(const std::set<std::string>& flags) {
  return Invalid("the model leaves extents open; give ", Listed(flags, " "),
                 R"(, or --dim "*=N" for every open axis)");
}

}  // namespace tensorwell
