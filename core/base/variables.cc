#include "core/base/variables.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

constexpr absl::string_view kVariablePrefix = "TENSORWELL_";

// The programs and the libraries often share an environment, so each accepts
// the others' names. A test compares this list with the flags and the manual.
// clang-format off
constexpr absl::string_view kVariables[] = {
    // Clients.
    "SERVER", "TIMEOUT", "RESUME_TIMEOUT", "TOKEN_FILE", "TLS", "TLS_CA", "TLS_CLIENT_CERT",
    "TLS_CLIENT_KEY", "TLS_SERVER_NAME", "TEST_SEED", "LIBRARY",
    // The engine.
    "THREADS", "SIMD", "MAX_CALLS", "MAX_REQUEST_BYTES", "MAX_CALL_BYTES", "MAX_MEMORY_BYTES",
    "MAX_NESTING", "MAX_FAN_IN", "MAX_SEQUENCES", "MAX_TERMS", "MAX_ORDER", "MAX_GENERATED_ORDER",
    "MAX_EXACT_SECONDS", "MAX_STALL_SECONDS",
    // The server.
    "LISTEN", "HEALTH_LISTEN", "METRICS_LISTEN", "LOG_FORMAT", "GRACE_SECONDS",
    "CONNECTION_AGE_SECONDS", "TLS_CERT", "TLS_KEY", "TLS_CLIENT_CA",
    // Compose, and the project's scripts.
    "IMAGE", "BIN", "BASE_ROOT", "CONDA_PREFIX", "PEERS"};
// clang-format on

// Levenshtein's.
size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t k = 1; k < row.size(); ++k) {
      const size_t replaced = diagonal + (letter == b[k - 1] ? 0 : 1);
      diagonal = std::exchange(
          row[k], std::min({replaced, row[k] + 1, row[k - 1] + 1}));
    }
  }
  return row.back();
}

// Kubernetes describes a Service called tensorwell to every pod, as in
// TENSORWELL_SERVICE_HOST and TENSORWELL_PORT_50051_TCP.
bool IsFromKubernetes(absl::string_view name) {
  return std::getenv("KUBERNETES_SERVICE_HOST") != nullptr &&
         (absl::StrContains(name, "SERVICE_") ||
          absl::StrContains(name, "PORT"));
}

}  // namespace

std::vector<std::string> UnknownVariableWarnings() {
  std::vector<std::string> warnings;
  // After clearenv, `environ` itself is null.
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    absl::string_view name = *entry;
    name = name.substr(0, name.find('='));
    if (!absl::ConsumePrefix(&name, kVariablePrefix)) continue;
    // A name that holds this one comes first, as TEST_SEED does for SEED.
    const absl::string_view nearest =
        std::ranges::min(kVariables, {}, [name](absl::string_view known) {
          return std::pair(!absl::StrContains(known, name),
                           EditDistance(name, known));
        });
    if (nearest == name || IsFromKubernetes(name)) continue;
    warnings.push_back(absl::StrCat(
        "the variable ", Quote(absl::StrCat(kVariablePrefix, name)),
        " is unknown and has no effect; the nearest is ", kVariablePrefix,
        nearest));
  }
  return warnings;
}

}  // namespace tensorwell
