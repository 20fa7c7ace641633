// A client that needs no server. Link tensorwell::in_process.
#ifndef TENSORWELL_CLIENT_CPP_IN_PROCESS_IN_PROCESS_H_
#define TENSORWELL_CLIENT_CPP_IN_PROCESS_IN_PROCESS_H_

#include "absl/status/statusor.h"
#include "client/cpp/client.h"

namespace tensorwell {

// Calls the engine directly, with no gRPC. A small call runs on the caller's
// thread; a larger one starts a worker per CPU, which last as long as the
// client or a copy of it. It may be used after a fork. It takes its limits from
// the server's environment variables, such as TENSORWELL_MAX_ORDER.
absl::StatusOr<Client> InProcessClient(const ClientOptions& options = {});

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_IN_PROCESS_IN_PROCESS_H_
