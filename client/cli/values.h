// Values of flags, as people type them.
#ifndef TENSORWELL_CLIENT_CLI_VALUES_H_
#define TENSORWELL_CLIENT_CLI_VALUES_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/tensor/number.h"
#include "core/tensor/shape.h"

namespace tensorwell::cli {

// A decimal number, "nan" or "inf". It is exact if it is a whole number that
// int64 or uint64 holds, however it is written: 1000000, 1e6, 1_000_000.
absl::StatusOr<Number> ParseNumber(absl::string_view text);

// Whole numbers, written as ParseNumber reads them.
absl::StatusOr<int64_t> ParseInt64(absl::string_view text);
absl::StatusOr<uint64_t> ParseUint64(absl::string_view text);

// The items of "1,2", "1 2", "[1, 2]" or "(1,)". An empty item is refused.
absl::StatusOr<std::vector<absl::string_view>> SplitList(absl::string_view text);

// A list of extents, or "2x3". Nothing, "[]" or "()" is a scalar.
absl::StatusOr<Shape> ParseShape(absl::string_view text);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_VALUES_H_
