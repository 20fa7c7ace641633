#include "server/engine/limits.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "server/engine/machine.h"

namespace tensorwell {
namespace {

constexpr int64_t kKiB = int64_t{1} << 10;
constexpr int64_t kMiB = int64_t{1} << 20;
constexpr int64_t kGiB = int64_t{1} << 30;
constexpr int64_t kTiB = int64_t{1} << 40;

constexpr LimitInfo kLimits[] = {
    {"--max-calls", &Limits::max_calls, 1, 1'000'000, "Calls running at once"},
    {"--max-request-bytes", &Limits::max_request_bytes, kKiB, kGiB,
     "Size of one request message; by default 1 GiB without a server, and at "
     "most 1/8 of the memory"},
    {"--max-call-bytes", &Limits::max_call_bytes, 1, INT64_MAX,
     "Bytes of elements that one call sends, measures or takes determinants "
     "of"},
    {"--max-memory-bytes", &Limits::max_memory_bytes, kMiB, 1024 * kTiB,
     "Working memory of all calls together; by default at most half of the "
     "memory"},
    // Protocol Buffers parses 100 levels of messages, and a spec takes two, or
    // three if it is inside an Operand.
    {"--max-nesting", &Limits::max_nesting, 1, 40,
     "Specs inside specs, the outermost included"},
    {"--max-fan-in", &Limits::max_fan_in, 1, 1 << 16,
     "Elements of innermost operands that go into one element of a spec"},
    {"--max-sequences", &Limits::max_sequences, 1, 1 << 30,
     "Lengths that the ragged strategy reads for one spec"},
    {"--max-terms", &Limits::max_terms, 1, INT64_MAX,
     "Multiplications in the matrix products of one call"},
    {"--max-order", &Limits::max_order, 1, 1 << 20,
     "Rows of a matrix whose determinant is taken"},
    {"--max-generated-order", &Limits::max_generated_order, 1, 1 << 20,
     "Rows or columns of a matrix that the matrix strategy generates whole"},
    {"--max-exact-seconds", &Limits::max_exact_seconds, 1, 1'000'000'000,
     "Estimated seconds for one exact determinant"},
    {"--max-stall-seconds", &Limits::max_stall_seconds, 1, 1'000'000'000,
     "Seconds that a call waits for its client before it is dropped"},
};

absl::Status CheckRange(const LimitInfo& limit, absl::int128 value) {
  if (value >= limit.least && value <= limit.most) return absl::OkStatus();
  return Invalid(FormatInteger(value), " is out of range; give ", limit.least,
                 " to ", limit.most);
}

// Takes a unit off the end of `text`.
int64_t ConsumeUnit(absl::string_view& text) {
  int64_t size = 1;
  for (const absl::string_view unit : {"KiB", "MiB", "GiB", "TiB"}) {
    size *= kKiB;
    if (absl::EndsWithIgnoreCase(text, unit)) {
      text.remove_suffix(unit.size());
      return size;
    }
  }
  return 1;
}

}  // namespace

absl::Span<const LimitInfo> AllLimits() { return kLimits; }

std::string EnvironmentVariableFor(absl::string_view flag) {
  return absl::StrCat("TENSORWELL_",
                      absl::AsciiStrToUpper(absl::StrReplaceAll(
                          absl::StripPrefix(flag, "--"), {{"-", "_"}})));
}

absl::Status ParseLimit(const LimitInfo& limit, absl::string_view text,
                        Limits& limits) {
  const bool is_size = absl::EndsWith(limit.flag, "-bytes");
  absl::string_view digits = absl::StripAsciiWhitespace(text);
  const int64_t unit = is_size ? ConsumeUnit(digits) : 1;
  int64_t count = 0;
  if (!absl::SimpleAtoi(digits, &count)) {
    return Invalid(Quote(text), " is not a whole number below 2^63",
                   is_size ? ", alone or with KiB, MiB, GiB or TiB" : "");
  }
  TW_RETURN_IF_ERROR(CheckRange(limit, absl::int128{count} * unit));
  limits.*limit.value = count * unit;
  return absl::OkStatus();
}

absl::Status CheckLimits(const Limits& limits) {
  for (const LimitInfo& limit : kLimits) {
    TW_RETURN_IF_ERROR(
        InContext(limit.flag, CheckRange(limit, limits.*limit.value)));
  }
  return absl::OkStatus();
}

Limits LimitsThatFit(int64_t memory) {
  Limits limits;
  limits.max_memory_bytes =
      std::clamp(memory / 2, kMiB, limits.max_memory_bytes);
  // gRPC holds a request, or two that are too large, before it is counted.
  limits.max_request_bytes =
      std::clamp(memory / 8, 4 * kMiB, limits.max_request_bytes);
  return limits;
}

absl::StatusOr<Limits> LimitsFromEnvironment() {
  const int64_t memory = server::AvailableMemory();
  Limits limits = LimitsThatFit(memory);
  // Requests come from this process itself, and may hold its large operands.
  limits.max_request_bytes =
      std::clamp(memory / 8, limits.max_request_bytes, kGiB);
  for (const LimitInfo& limit : kLimits) {
    const std::string variable = EnvironmentVariableFor(limit.flag);
    const char* text = std::getenv(variable.c_str());
    if (text == nullptr || *text == '\0') continue;
    TW_RETURN_IF_ERROR(InContext(variable, ParseLimit(limit, text, limits)));
  }
  return limits;
}

}  // namespace tensorwell
