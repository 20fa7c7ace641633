// The shapes of an ONNX model's values, once its open extents are chosen.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_INPUT_SHAPES_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_INPUT_SHAPES_H_

#include <onnx/onnx_pb.h>

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/tensor.h"
#include "client/models/onnx/inputs.h"

namespace tensorwell {

inline constexpr int64_t kOpenExtent = -1;

// The declared shape, with kOpenExtent where neither it nor `extents.dims`
// names a number.
Shape DeclaredShape(const onnx::ValueInfoProto& value,
                    const InputExtents& extents);

// The inputs of `graph` that no initializer backs. Refuses open extents, naming
// the flags that would close them all.
absl::StatusOr<std::vector<TensorInfo>> InputsOf(const onnx::GraphProto& graph,
                                                 const InputExtents& extents);

// That refusal.
absl::Status OpenExtentsError(const std::set<std::string>& flags);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_INPUT_SHAPES_H_
