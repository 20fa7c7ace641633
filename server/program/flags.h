#ifndef TENSORWELL_SERVER_PROGRAM_FLAGS_H_
#define TENSORWELL_SERVER_PROGRAM_FLAGS_H_

#include <chrono>
#include <string>

#include "absl/status/statusor.h"
#include "server/server.h"

namespace tensorwell::server {

struct Invocation {
  // If not empty, what to print in place of serving: the help or the version.
  std::string answer;
  ServerOptions options;
  std::chrono::seconds grace{25};
};

// Reads the flags and, for each one that is absent, its environment variable.
absl::StatusOr<Invocation> ParseFlags(int argc, const char* const* argv);

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_PROGRAM_FLAGS_H_
