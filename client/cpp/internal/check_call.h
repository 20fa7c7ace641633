// The Check RPC. After a broken stream it starts over.
#ifndef TENSORWELL_CLIENT_CPP_INTERNAL_CHECK_CALL_H_
#define TENSORWELL_CLIENT_CPP_INTERNAL_CHECK_CALL_H_

#include "absl/status/statusor.h"
#include "client/cpp/client.h"
#include "client/cpp/internal/connection.h"

namespace tensorwell {

// `expected` is a request that says only what is expected. `actual` is null
// for a formula.
absl::StatusOr<v1::CheckResponse> RunCheck(Connection& connection,
                                           v1::CheckRequest expected,
                                           const TensorSource* actual,
                                           const CheckOptions& options);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_INTERNAL_CHECK_CALL_H_
