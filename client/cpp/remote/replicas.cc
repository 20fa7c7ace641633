#include "client/cpp/remote/replicas.h"

#include <algorithm>
#include <utility>

#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/cpp/remote/transport.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

constexpr absl::Duration kFirstBackoff = absl::Milliseconds(25);
constexpr absl::Duration kLongestBackoff = absl::Seconds(1);

// A server that is gone or shutting down. gRPC reports some broken
// connections as UNKNOWN.
bool MayPass(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status) ||
         absl::IsUnknown(status);
}

// gRPC puts words about its load balancing before the cause.
absl::string_view LastError(absl::string_view message) {
  constexpr absl::string_view kLabel = "last error: ";
  const size_t at = message.rfind(kLabel);
  return at == message.npos
             ? message
             : absl::StripPrefix(message.substr(at + kLabel.size()),
                                 "UNKNOWN: ");
}

}  // namespace

absl::StatusOr<std::shared_ptr<Connection>> Connection::Dial(
    absl::string_view addresses, const ClientOptions& options) {
  std::vector<Channels> channels;
  for (const absl::string_view listed : absl::StrSplit(addresses, ',')) {
    const std::string address(absl::StripAsciiWhitespace(listed));
    auto& [fastest, at_readers_pace] = channels.emplace_back();
    TW_ASSIGN_OR_RETURN(at_readers_pace,
                        OpenChannel(address, options.tls, Pace::kReader));
    if (IsLocal(address)) {
      // Here a round trip costs less than a backlog that has left the cache.
      fastest = at_readers_pace;
    } else {
      TW_ASSIGN_OR_RETURN(fastest,
                          OpenChannel(address, options.tls, Pace::kFastest));
    }
  }
  return std::make_shared<Connection>(std::string(addresses),
                                      std::move(channels), options);
}

Connection::Connection(std::string address, std::vector<Channels> channels,
                       ClientOptions options)
    : address_(std::move(address)),
      channels_(std::move(channels)),
      options_(std::move(options)),
      // Programs that make one call each must not all pick the first replica.
      next_channel_(absl::Uniform<uint16_t>(absl::BitGen())),
      reached_(address_.empty()) {}

absl::Status Connection::Run(Conversation& conversation, absl::Time deadline) {
  return Run(conversation, deadline, options_.resume_timeout);
}

absl::Status Connection::RunWithoutWaiting(Conversation& conversation) {
  return Run(conversation, Deadline(), absl::ZeroDuration());
}

absl::Status Connection::Run(Conversation& conversation, absl::Time deadline,
                             absl::Duration patience) {
  // gRPC aborts on anything else in a header.
  if (!std::ranges::all_of(options_.token, absl::ascii_isprint)) {
    return Invalid("the token must be one line of printable ASCII");
  }
  const auto way = conversation.pace() == Pace::kFastest
                       ? &Channels::fastest
                       : &Channels::at_readers_pace;
  size_t turn = next_channel_++;
  size_t failures = 0;  // Since the last step forward.
  absl::Time give_up;
  absl::Duration backoff;
  while (true) {
    const auto& channel = channels_[turn++ % channels_.size()].*way;
    const int64_t before = conversation.progress();
    const Outcome outcome =
        Attempt(channel, options_.token, deadline, conversation);
    const absl::Status& status = outcome.status;
    const bool advanced = conversation.progress() > before;
    if (outcome.local) return status;
    if (!reached_ &&
        (status.ok() || advanced || AwaitConnection(*channel, absl::Now()))) {
      reached_ = true;
    }
    if (status.ok() || conversation.complete()) return absl::OkStatus();
    if (!MayPass(status) && !outcome.retry_after) return Explain(status);
    if (failures == 0 || advanced) {
      failures = 0;
      give_up = absl::Now() + patience;
      backoff = kFirstBackoff;
    }
    // Every address gets its turn before any waiting.
    if (++failures % channels_.size() != 0) continue;
    if (!reached_ || absl::Now() >= give_up) return Explain(status);
    const absl::Duration pause =
        outcome.retry_after.value_or(absl::ZeroDuration()) +
        backoff * absl::Uniform(absl::BitGen(), 0.5, 1.0);
    const absl::Time wake = std::min({absl::Now() + pause, give_up, deadline});
    backoff = std::min(2 * backoff, kLongestBackoff);
    // gRPC reconnects only while some thread waits on it.
    if (!address_.empty()) {
      AwaitConnection(*(channels_[turn % channels_.size()].*way), wake);
    }
    absl::SleepFor(wake - absl::Now());
  }
}

absl::Status Connection::Explain(const absl::Status& status) const {
  const absl::string_view cause = LastError(status.message());
  if (absl::IsDeadlineExceeded(status)) {
    return absl::DeadlineExceededError(
        absl::StrCat("not done within the timeout of ",
                     absl::FormatDuration(options_.timeout), "; allow longer"));
  }
  if (absl::IsResourceExhausted(status) &&
      absl::StrContains(cause, "larger than max")) {
    return OverLimit("the request is too large (", cause,
                     "); raise the server's --max-request-bytes");
  }
  if (absl::IsUnimplemented(status)) {
    return absl::UnimplementedError(
        absl::StrCat(address_,
                     " does not offer this call; check that it is a Tensorwell "
                     "server's main port"));
  }
  if (!MayPass(status) || address_.empty()) return status;
  if (reached_) {
    return absl::UnavailableError(
        absl::StrCat("gave up on the server at ", address_, ": ", cause));
  }
  return absl::UnavailableError(absl::StrCat(
      "no server answers at ", address_, " (", cause,
      "); start tensorwell-server there, or check the address and ",
      options_.tls ? "the TLS certificates" : "whether it expects TLS"));
}

}  // namespace tensorwell
