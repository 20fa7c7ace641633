// Every element of a tensor as text that reads back as the same value.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_WRITERS_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_WRITERS_H_

#include "absl/status/status.h"
#include "client/formats/tensor.h"
#include "client/io/bytes.h"

namespace tensorwell {

// Nested lists, with "NaN", "Infinity" and "-Infinity" as strings.
absl::Status WriteJson(const TensorInfo& info, ElementProducer produce,
                       ByteSink& out);

// A line for each run of the last axis, or for each element of a vector. Bools
// are 0 and 1.
template <char kSeparator>
absl::Status WriteTable(const TensorInfo& info, ElementProducer produce,
                        ByteSink& out);

// The dense array format. Refuses what is not a matrix.
absl::Status WriteMatrixMarket(const TensorInfo& info, ElementProducer produce,
                               ByteSink& out);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_WRITERS_H_
