// Which service a command talks to.
#ifndef TENSORWELL_CLIENT_CLI_CONNECTION_H_
#define TENSORWELL_CLIENT_CLI_CONNECTION_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "client/cpp/client.h"

namespace tensorwell::cli {

// --server, --timeout, and the flags of TLS and tokens. Every command has them.
std::vector<Flag> ConnectionFlags();

// A client of the server that --server names or, with none, of a service in
// this process.
absl::StatusOr<Client> Connect(const Arguments& arguments);

// A client of the server at `address`, with the other flags applied.
absl::StatusOr<Client> Dial(const std::string& address,
                            const Arguments& arguments);

// Adds the flags that give the credentials which a refusal asks for.
absl::Status WithCredentialsHint(const absl::Status& status);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_CONNECTION_H_
