#ifndef TENSORWELL_CLIENT_MODELS_PARALLEL_H_
#define TENSORWELL_CLIENT_MODELS_PARALLEL_H_

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace tensorwell {

// Runs `call` for 0 to count-1 on a few threads, so that round trips to a
// server overlap. Stops early on an error, and returns that of the lowest
// index.
absl::Status OverlapCalls(size_t count,
                          absl::FunctionRef<absl::Status(size_t)> call);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_PARALLEL_H_
