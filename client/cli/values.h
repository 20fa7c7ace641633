// Values of flags, as people type them. Single numbers are read by
// core/tensor/parse_number.h.
#ifndef TENSORWELL_CLIENT_CLI_VALUES_H_
#define TENSORWELL_CLIENT_CLI_VALUES_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/tensor/parse_number.h"
#include "core/tensor/shape.h"

namespace tensorwell::cli {

// The items of "1,2", "1 2", "[1, 2]" or "(1,)". An empty item is refused.
absl::StatusOr<std::vector<absl::string_view>> SplitList(
    absl::string_view text);

// A list of extents, or "2x3". Nothing, "[]" or "()" is a scalar.
absl::StatusOr<Shape> ParseShape(absl::string_view text);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_VALUES_H_
