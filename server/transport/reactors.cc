#include "server/transport/reactors.h"

#include <atomic>
#include <chrono>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/details.h"
#include "server/engine/call.h"
#include "server/transport/conversions.h"

namespace tensorwell::server {
namespace {

using grpc::ByteBuffer;

// What the four kinds share: access, cancellation, accounting and the end.
template <typename GrpcReactor>
class Reactor : public GrpcReactor, public Wire, public OpenCalls::Entry {
 public:
  explicit Reactor(NewCall call)
      : parts_(call.parts),
        context_(call.context),
        call_(std::make_shared<Call>(parts_.resources, std::move(call.handler),
                                     *this)) {
    record_.method = call.method;
  }

  GrpcReactor* Begin() {
    ticket_ = parts_.open_calls.Add(*this);
    if (absl::Status access = parts_.access.Check(context_); access.ok()) {
      call_->Start();
    } else {
      call_->Abort(std::move(access));
    }
    return this;
  }

 protected:
  Call& engine_call() { return *call_; }

  void PassOn(ByteBuffer& request) {
    record_.bytes_received += static_cast<int64_t>(request.Length());
    call_->OnRequest(TakeRequest(request));
  }

  ByteBuffer Outgoing(Reply reply) {
    record_.bytes_sent += reply.size();
    return ToByteBuffer(std::move(reply));
  }

  grpc::Status Outcome(const absl::Status& status) {
    for (const absl::string_view name : kAllDetails) {
      if (const std::string value = DetailOf(status, name); !value.empty()) {
        context_.AddTrailingMetadata(std::string(name), value);
      }
    }
    record_.status = status;
    return ToGrpcStatus(status);
  }

 private:
  const Call& call() const override { return *call_; }

  void DropStalled() override {
    stalled_ = true;
    context_.TryCancel();
  }

  void OnCancel() override {
    cancelled_ = true;
    call_->Abort(absl::CancelledError());
  }

  void OnDone() override {
    parts_.open_calls.Remove(ticket_);
    if (cancelled_ || absl::IsCancelled(record_.status)) {
      record_.status = WhyCancelled();
    }
    record_.seconds =
        std::chrono::duration<double>(Call::Clock::now() - start_).count();
    if (parts_.metrics != nullptr) parts_.metrics->CallEnded(record_);
    if (parts_.log.enabled()) {
      parts_.log.CallEnded(record_, context_.peer(), call_->Subject());
    }
    delete this;
  }

  absl::Status WhyCancelled() const {
    if (stalled_) {
      return absl::CancelledError(
          absl::StrCat("dropped: the client stalled for more than ",
                       parts_.resources.limits.max_stall_seconds,
                       " s (--max-stall-seconds)"));
    }
    // The client's timer fires a little before ours.
    constexpr std::chrono::milliseconds kClockSlack(20);
    if (std::chrono::system_clock::now() + kClockSlack >= context_.deadline()) {
      return absl::DeadlineExceededError("the deadline passed");
    }
    return absl::CancelledError("cancelled by the client, or by shutdown");
  }

  const ServiceParts& parts_;
  grpc::CallbackServerContext& context_;
  const std::shared_ptr<Call> call_;
  const Call::Clock::time_point start_ = Call::Clock::now();
  OpenCalls::Ticket ticket_;
  CallRecord record_;
  std::atomic<bool> cancelled_ = false;
  std::atomic<bool> stalled_ = false;
};

// The one reply waits for the status.
template <typename GrpcReactor>
class AnsweringReactor : public Reactor<GrpcReactor> {
 public:
  AnsweringReactor(NewCall call, ByteBuffer& response)
      : Reactor<GrpcReactor>(std::move(call)), response_(response) {}

 private:
  void Write(Reply reply) override {
    response_ = this->Outgoing(std::move(reply));
    this->engine_call().OnWritten(true);
  }

  void Close(const absl::Status& status, std::optional<Reply> last) override {
    if (last) response_ = this->Outgoing(*std::move(last));
    this->Finish(this->Outcome(status));
  }

  ByteBuffer& response_;
};

template <typename GrpcReactor>
class WritingReactor : public Reactor<GrpcReactor> {
 public:
  using Reactor<GrpcReactor>::Reactor;

 private:
  void Write(Reply reply) override {
    reply_ = this->Outgoing(std::move(reply));
    this->StartWrite(&reply_);
  }

  void OnWriteDone(bool ok) override {
    reply_.Clear();
    this->engine_call().OnWritten(ok);
  }

  void Close(const absl::Status& status, std::optional<Reply> last) override {
    if (!last) return this->Finish(this->Outcome(status));
    reply_ = this->Outgoing(*std::move(last));
    this->StartWriteAndFinish(&reply_, {}, this->Outcome(status));
  }

  ByteBuffer reply_;
};

// These two add the reading of requests to one of the two above.
template <typename Base>
class OneRequest final : public Base {
 public:
  template <typename... Arguments>
  explicit OneRequest(const ByteBuffer& request, Arguments&&... arguments)
      : Base(std::forward<Arguments>(arguments)...), request_(request) {}

 private:
  void Read() override { this->PassOn(request_); }

  ByteBuffer request_;
};

template <typename Base>
class ManyRequests final : public Base {
 public:
  using Base::Base;

 private:
  void Read() override { this->StartRead(&request_); }

  void OnReadDone(bool ok) override {
    if (ok) return this->PassOn(request_);
    this->engine_call().OnEndOfInput();
  }

  ByteBuffer request_;
};

using UnaryReactor = OneRequest<AnsweringReactor<grpc::ServerUnaryReactor>>;
using ServerStreamReactor =
    OneRequest<WritingReactor<grpc::ServerWriteReactor<ByteBuffer>>>;
using ClientStreamReactor =
    ManyRequests<AnsweringReactor<grpc::ServerReadReactor<ByteBuffer>>>;
using TwoWayReactor = ManyRequests<
    WritingReactor<grpc::ServerBidiReactor<ByteBuffer, ByteBuffer>>>;

}  // namespace

grpc::ServerUnaryReactor* StartUnary(NewCall call, const ByteBuffer& request,
                                     ByteBuffer& response) {
  return (new UnaryReactor(request, std::move(call), response))->Begin();
}

grpc::ServerWriteReactor<ByteBuffer>* StartServerStream(
    NewCall call, const ByteBuffer& request) {
  return (new ServerStreamReactor(request, std::move(call)))->Begin();
}

grpc::ServerReadReactor<ByteBuffer>* StartClientStream(NewCall call,
                                                       ByteBuffer& response) {
  return (new ClientStreamReactor(std::move(call), response))->Begin();
}

grpc::ServerBidiReactor<ByteBuffer, ByteBuffer>* StartTwoWayStream(
    NewCall call) {
  return (new TwoWayReactor(std::move(call)))->Begin();
}

}  // namespace tensorwell::server
