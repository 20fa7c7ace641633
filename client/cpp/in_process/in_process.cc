#include "client/cpp/in_process/in_process.h"

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "client/cpp/internal/connection.h"
#include "core/base/status.h"
#include "core/tensor/operand_field.h"
#include "server/engine/direct_call.h"
#include "server/engine/engine.h"
#include "server/engine/handlers/handlers.h"

namespace tensorwell {
namespace {

using server::DirectCall;

// Like DirectCall::Await, but it times out even if the next event is there.
DirectCall::Event Await(DirectCall& call, absl::Time deadline) {
  if (deadline == absl::InfiniteFuture()) return call.Await();
  // The cap keeps the sum below from overflowing.
  const absl::Duration left =
      std::min(deadline - absl::Now(), absl::Hours(1e6));
  if (left <= absl::ZeroDuration()) return DirectCall::kTimedOut;
  return call.Await(std::chrono::steady_clock::now() +
                    absl::ToChronoNanoseconds(left));
}

absl::Status Deliver(const server::Reply& reply, Conversation& conversation) {
  using google::protobuf::io::ArrayInputStream;
  ArrayInputStream head(reply.head.data(), static_cast<int>(reply.head.size()));
  ArrayInputStream body(reply.body.get(), static_cast<int>(reply.body_size));
  WireMessage* const parts[] = {&head, &body};
  google::protobuf::io::ConcatenatingInputStream message(parts, 2);
  return conversation.Receive(message);
}

class DirectConnection final : public Connection {
 public:
  DirectConnection(std::unique_ptr<server::Engine> engine,
                   const ClientOptions& options)
      : Connection(options), engine_(std::move(engine)) {}

  absl::Status Run(Conversation& conversation, absl::Time deadline) override {
    return RetryWhileBusy(deadline,
                          [&] { return Converse(conversation, deadline); });
  }

  absl::Status FillInto(const v1::FillRequest& request,
                        FillTarget target) override {
    // Sent in windows, an operand may be larger than the limit on a request.
    if (const auto field = OperandField::WindowedIn(request.spec());
        field && field->tensor(*StrategyParams(request.spec()))) {
      return Connection::FillInto(request, target);
    }
    const absl::Time deadline = Deadline();
    return RetryWhileBusy(deadline, [&] {
      server::Resources& resources = engine_->resources();
      DirectCall call(resources,
                      server::NewFillInPlaceHandler(resources, target),
                      request.SerializeAsString());
      return Outcome{Await(call, deadline) == DirectCall::kFinished
                         ? call.status()
                         : TimedOut()};
    });
  }

  absl::Status CheckHealth() override { return absl::OkStatus(); }

  bool borrows() const override { return true; }

 private:
  // The engine is busy when other calls hold the memory that this one needs.
  absl::Status RetryWhileBusy(absl::Time deadline,
                              absl::FunctionRef<Outcome()> attempt) const {
    std::optional<absl::Time> give_up;
    while (true) {
      const Outcome outcome = attempt();
      const std::optional<absl::Duration> pause = outcome.retry_after();
      if (!pause) return outcome.status;
      if (!give_up) give_up = absl::Now() + options().resume_timeout;
      if (absl::Now() >= *give_up) return outcome.status;
      absl::SleepFor(std::min(*pause, deadline - absl::Now()));
      if (absl::Now() >= deadline) return TimedOut();
    }
  }

  Outcome Converse(Conversation& conversation, absl::Time deadline) {
    server::Resources& resources = engine_->resources();
    auto handler = server::NewHandler(conversation.Begin().name, resources);
    if (!handler.ok()) return {handler.status()};
    auto request = conversation.NextRequest();
    if (!request.ok()) return {request.status(), /*local=*/true};
    DirectCall call(resources, *std::move(handler),
                    request->message->SerializeAsString());
    absl::Status own;
    while (own.ok()) {
      switch (Await(call, deadline)) {
        case DirectCall::kReply:
          own = Deliver(call.reply(), conversation);
          break;
        case DirectCall::kWantsRequest:
          if (request->last) {
            call.EndInput();
            break;
          }
          request = conversation.NextRequest();
          own = request.status();
          if (!own.ok()) break;
          if (request->message == nullptr) {
            call.Lend(request->lent);
          } else {
            call.Send(request->message->SerializeAsString());
          }
          break;
        case DirectCall::kFinished:
          return {call.status()};
        case DirectCall::kTimedOut:
          return {conversation.complete() ? absl::OkStatus() : TimedOut()};
      }
    }
    return {own, /*local=*/true};
  }

  const std::unique_ptr<server::Engine> engine_;
};

}  // namespace

absl::StatusOr<Client> InProcessClient(const ClientOptions& options) {
  TW_ASSIGN_OR_RETURN(auto engine, server::Engine::FromEnvironment());
  return Connection::NewClient(
      std::make_shared<DirectConnection>(std::move(engine), options));
}

}  // namespace tensorwell
