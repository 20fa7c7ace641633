// Specs and slices from the text that people write.
#ifndef TENSORWELL_CLIENT_CPP_PARSE_H_
#define TENSORWELL_CLIENT_CPP_PARSE_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/tensor/selection.h"
#include "tensorwell/v1/spec.pb.h"

namespace tensorwell {

// Reads a TensorSpec in Protocol Buffers' JSON, with enum values in any letter
// case. An unknown field is an error.
absl::StatusOr<v1::TensorSpec> ParseSpec(absl::string_view json);

// Reads a NumPy index, such as "0:8, ::2" or "[..., -1]".
absl::StatusOr<AxisSlices> ParseSlice(absl::string_view index);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_PARSE_H_
