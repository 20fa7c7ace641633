// Numbers as people type them.
#ifndef TENSORWELL_CORE_TENSOR_PARSE_NUMBER_H_
#define TENSORWELL_CORE_TENSOR_PARSE_NUMBER_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/tensor/number.h"

namespace tensorwell {

// A decimal number, "nan" or "inf". It is exact if it is a whole number that
// int64 or uint64 holds, however it is written: 1000000, 1e6, 1_000_000, 0xff.
absl::StatusOr<Number> ParseNumber(absl::string_view text);

// Whole numbers, written as ParseNumber reads them.
absl::StatusOr<int64_t> ParseInt64(absl::string_view text);
absl::StatusOr<uint64_t> ParseUint64(absl::string_view text);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_TENSOR_PARSE_NUMBER_H_
