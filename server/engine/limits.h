// What the engine refuses to exceed. One table drives the flags, the
// environment variables, GetInfo and the wording of refusals.
#ifndef TENSORWELL_SERVER_ENGINE_LIMITS_H_
#define TENSORWELL_SERVER_ENGINE_LIMITS_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace tensorwell {

// AllLimits() says what each one counts.
struct Limits {
  int64_t max_calls = 1024;
  int64_t max_request_bytes = int64_t{64} << 20;
  int64_t max_call_bytes = int64_t{1} << 40;
  int64_t max_memory_bytes = int64_t{4} << 30;
  int64_t max_nesting = 8;
  int64_t max_fan_in = 256;
  int64_t max_sequences = int64_t{1} << 20;
  int64_t max_terms = int64_t{1} << 44;
  int64_t max_order = 8192;
  int64_t max_generated_order = 2048;
  int64_t max_exact_seconds = 10;
  int64_t max_stall_seconds = 600;
};

struct LimitInfo {
  absl::string_view flag;  // "--max-order".
  int64_t Limits::*value;
  int64_t least;
  int64_t most;
  absl::string_view description;
};

absl::Span<const LimitInfo> AllLimits();

// The variable that stands for a server flag: TENSORWELL_MAX_ORDER for
// "--max-order".
std::string EnvironmentVariableFor(absl::string_view flag);

// Sets one limit from a whole number, which for a size may end in KiB, MiB, GiB
// or TiB.
absl::Status ParseLimit(const LimitInfo& limit, absl::string_view text,
                        Limits& limits);

absl::Status CheckLimits(const Limits& limits);

// The defaults for a process that has `memory` bytes in all. Calls get half,
// and the rest is for the program, for requests on their way in, and for a
// host.
Limits LimitsThatFit(int64_t memory);

// The defaults for this process, changed by whichever of their variables are
// set.
absl::StatusOr<Limits> LimitsFromEnvironment();

}  // namespace tensorwell

#endif  // TENSORWELL_SERVER_ENGINE_LIMITS_H_
