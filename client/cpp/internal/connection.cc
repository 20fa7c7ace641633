#include "client/cpp/internal/connection.h"

#include "absl/strings/numbers.h"
#include "client/cpp/internal/fill_call.h"
#include "core/base/details.h"
#include "core/base/status.h"

namespace tensorwell {

std::optional<absl::Duration> Outcome::retry_after() const {
  uint32_t ms = 0;
  if (local || !absl::SimpleAtoi(DetailOf(status, kRetryDetail), &ms))
    return std::nullopt;
  return absl::Milliseconds(ms);
}

absl::Status Connection::FillInto(const v1::FillRequest& request,
                                  FillTarget target) {
  std::optional<std::byte*> out;
  return RunFill(*this, request, Pace::kFastest,
                 [&](const RawChunk& chunk) -> absl::Status {
                   if (!out) {
                     TW_ASSIGN_OR_RETURN(
                         out, target(chunk.shape, InfoOf(chunk.dtype),
                                     RequestedCount(request, chunk.total)));
                   }
                   chunk.CopyTo(*out);
                   *out += chunk.byte_size;
                   return absl::OkStatus();
                 });
}

absl::Status Connection::TimedOut() const {
  return absl::DeadlineExceededError(
      absl::StrCat("not done within the timeout of ",
                   absl::FormatDuration(options_.timeout), "; allow longer"));
}

}  // namespace tensorwell
