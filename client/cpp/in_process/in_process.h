// A client that needs no server. Link tensorwell::in_process.
#ifndef TENSORWELL_CLIENT_CPP_IN_PROCESS_IN_PROCESS_H_
#define TENSORWELL_CLIENT_CPP_IN_PROCESS_IN_PROCESS_H_

#include "absl/status/statusor.h"
#include "client/cpp/client.h"

namespace tensorwell {

// Starts the service inside this process, without a socket, for as long as the
// client or a copy of it lives. It takes its limits from the server's
// environment variables, such as TENSORWELL_MAX_ORDER.
absl::StatusOr<Client> InProcessClient(const ClientOptions& options = {});

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_IN_PROCESS_IN_PROCESS_H_
