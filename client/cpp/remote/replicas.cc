// Clients of servers: which replica a call goes to, and when it is tried again.
#include <google/protobuf/wrappers.pb.h>

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/cpp/internal/connection.h"
#include "client/cpp/internal/question.h"
#include "client/cpp/remote/transport.h"
#include "core/base/details.h"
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

// The ways to one address. A channel connects when it is first used.
struct Channels {
  std::shared_ptr<grpc::Channel> fastest;
  std::shared_ptr<grpc::Channel> at_readers_pace;
};

class Replicas final : public Connection {
 public:
  // `address` is empty for channels that were not dialled here.
  Replicas(std::string address, std::vector<Channels> channels,
           const ClientOptions& options)
      : Connection(options),
        address_(std::move(address)),
        channels_(std::move(channels)),
        // Programs that make one call each must not all pick the first replica.
        next_channel_(absl::Uniform<uint16_t>(absl::BitGen())),
        reached_(address_.empty()) {}

  absl::Status Run(Conversation& conversation, absl::Time deadline) override {
    return Run(conversation, deadline, options().resume_timeout);
  }

  absl::Status CheckHealth() override;

 private:
  // Gives up once no attempt has made progress for `patience`.
  absl::Status Run(Conversation& conversation, absl::Time deadline,
                   absl::Duration patience);

  // Adds the likely cause and its fix to an error of gRPC's own.
  absl::Status Explain(const absl::Status& status) const;

  const std::string address_;
  const std::vector<Channels> channels_;
  std::atomic<size_t> next_channel_;
  // Until a server has been there, a failure means a wrong address, and waiting
  // would not mend it.
  std::atomic<bool> reached_;
};

absl::Status Replicas::CheckHealth() {
  // On the wire these wrappers are the health protocol's messages, whose own
  // classes would clash with a program that links them too.
  constexpr int kServing = 1;
  google::protobuf::StringValue service;
  service.set_value(std::string(kTensorService));
  Question<google::protobuf::Int32Value> question(
      {"Check", "grpc.health.v1.Health"}, service);
  TW_RETURN_IF_ERROR(Run(question, Deadline(), absl::ZeroDuration()));
  if (question.answer().value() == kServing) return absl::OkStatus();
  return absl::UnavailableError("the server is up, but not serving");
}

absl::Status Replicas::Run(Conversation& conversation, absl::Time deadline,
                           absl::Duration patience) {
  // gRPC aborts on anything else in a header.
  if (!std::ranges::all_of(options().token, absl::ascii_isprint)) {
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
        Attempt(channel, options().token, deadline, conversation);
    const absl::Status& status = outcome.status;
    const bool advanced = conversation.progress() > before;
    if (outcome.local) return status;
    if (!reached_ &&
        (status.ok() || advanced || AwaitConnection(*channel, absl::Now()))) {
      reached_ = true;
    }
    if (status.ok() || conversation.complete()) return absl::OkStatus();
    if (!MayPass(status) && !outcome.retry_after()) return Explain(status);
    if (failures == 0 || advanced) {
      failures = 0;
      give_up = absl::Now() + patience;
      backoff = kFirstBackoff;
    }
    // Every address gets its turn before any waiting.
    if (++failures % channels_.size() != 0) continue;
    if (!reached_ || absl::Now() >= give_up) return Explain(status);
    const absl::Duration pause =
        outcome.retry_after().value_or(absl::ZeroDuration()) +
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

absl::Status Replicas::Explain(const absl::Status& status) const {
  const absl::string_view cause = LastError(status.message());
  if (absl::IsDeadlineExceeded(status)) return TimedOut();
  // The engine's refusals have details. One without is gRPC's, for a long
  // message.
  if (absl::IsResourceExhausted(status) &&
      DetailOf(status, kLimitDetail).empty() &&
      DetailOf(status, kRetryDetail).empty()) {
    return WithDetail(OverLimit(cause,
                                "; if the request is too large, raise the "
                                "server's --max-request-bytes"),
                      kLimitDetail, "--max-request-bytes");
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
      options().tls ? "the TLS certificates" : "whether it expects TLS"));
}

}  // namespace

absl::StatusOr<Client> Client::Connect(absl::string_view address,
                                       const ClientOptions& options) {
  std::vector<Channels> channels;
  for (const absl::string_view listed : absl::StrSplit(address, ',')) {
    const std::string replica(absl::StripAsciiWhitespace(listed));
    auto& [fastest, at_readers_pace] = channels.emplace_back();
    TW_ASSIGN_OR_RETURN(at_readers_pace,
                        OpenChannel(replica, options.tls, Pace::kReader));
    if (IsLocal(replica)) {
      // On one machine the reader's pace is also the fastest: waiting for each
      // message takes little time, and messages that queue up would have left
      // the CPU's cache before they are read.
      fastest = at_readers_pace;
    } else {
      TW_ASSIGN_OR_RETURN(fastest,
                          OpenChannel(replica, options.tls, Pace::kFastest));
    }
  }
  return Client(std::make_shared<Replicas>(std::string(address),
                                           std::move(channels), options));
}

Client Client::FromChannel(std::shared_ptr<grpc::Channel> channel,
                           const ClientOptions& options) {
  return Client(std::make_shared<Replicas>(
      "", std::vector{Channels{channel, std::move(channel)}}, options));
}

}  // namespace tensorwell
