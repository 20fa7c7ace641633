// The Fill RPC, resumed where it breaks and checked as it comes.
#ifndef TENSORWELL_CLIENT_CPP_INTERNAL_FILL_CALL_H_
#define TENSORWELL_CLIENT_CPP_INTERNAL_FILL_CALL_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/cpp/internal/connection.h"
#include "client/cpp/internal/raw_chunk.h"
#include "client/cpp/tensor.h"
#include "tensorwell/v1/fill.pb.h"

namespace tensorwell {

// Gets chunks of whole elements of one known dtype, without gap or overlap.
using RawChunkConsumer = absl::FunctionRef<absl::Status(const RawChunk&)>;

// How many elements `request` asks for, of a slice of `total`. Not above 0 if
// its offset or count is out of range.
int64_t RequestedCount(const v1::FillRequest& request, int64_t total);

// If the spec holds an operand that takes windows and is too large for one
// message, it is sent a window at a time.
absl::Status RunFill(Connection& connection, const v1::FillRequest& request,
                     Pace pace, RawChunkConsumer consume);

// The same for a spec whose strategy has such an operand, which is read from
// `operand` as it is needed.
absl::Status RunFillWithOperand(Connection& connection, v1::FillRequest request,
                                const TensorSource& operand, Pace pace,
                                RawChunkConsumer consume);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_INTERNAL_FILL_CALL_H_
