#include "server/engine/direct_call.h"

#include <google/protobuf/message_lite.h>

#include <condition_variable>
#include <mutex>
#include <optional>
#include <utility>

#include "server/engine/engine.h"

namespace tensorwell::server {
namespace {

class StringRequest final : public Request {
 public:
  explicit StringRequest(std::string bytes) : bytes_(std::move(bytes)) {}

  int64_t size() const override { return std::ssize(bytes_); }
  bool ParseInto(google::protobuf::MessageLite& message) override {
    return message.ParseFromString(bytes_);
  }

 private:
  const std::string bytes_;
};

class Loan final : public Request {
 public:
  explicit Loan(absl::Span<const std::byte> elements) : elements_(elements) {}

  int64_t size() const override { return 0; }
  bool ParseInto(google::protobuf::MessageLite& /*message*/) override {
    return false;
  }
  std::optional<absl::Span<const std::byte>> lent() const override {
    return elements_;
  }

 private:
  const absl::Span<const std::byte> elements_;
};

}  // namespace

// What the Call leaves, on any thread, for the caller's thread to pick up.
class DirectCall::Mailbox final : public Wire {
 public:
  void Read() override {
    if (first_request != nullptr)
      return call->OnRequest(std::move(first_request));
    Post([this] { wants_request = true; });
  }

  void Write(Reply written) override {
    Post([&] { reply = std::move(written); });
  }

  void Close(const absl::Status& outcome, std::optional<Reply> last) override {
    Post([&] {
      reply = std::move(last);
      status = outcome;
    });
  }

  template <typename Change>
  void Post(const Change& change) {
    const std::lock_guard lock(mutex);
    change();
    changed.notify_one();
  }

  Call* call = nullptr;
  std::unique_ptr<Request> first_request;
  std::shared_ptr<Call> abandoned;  // In a fork's child, never to be destroyed.

  std::mutex mutex;  // Guards all below.
  std::condition_variable changed;
  bool wants_request = false;
  std::optional<Reply> reply;
  std::optional<absl::Status> status;
  bool call_is_destroyed = false;
};

DirectCall::DirectCall(Resources& resources, std::unique_ptr<Handler> handler,
                       std::string request)
    : forks_(ForkCount()),
      mailbox_(std::make_unique<Mailbox>()),
      call_(new Call(resources, std::move(handler), *mailbox_),
            [&mailbox = *mailbox_](Call* call) {
              delete call;
              mailbox.Post([&] { mailbox.call_is_destroyed = true; });
            }) {
  mailbox_->call = call_.get();
  mailbox_->first_request = std::make_unique<StringRequest>(std::move(request));
  call_->Start();
}

// Only shared_from_this could throw here, and call_ keeps it from doing so.
// NOLINTNEXTLINE(bugprone-exception-escape)
DirectCall::~DirectCall() {
  if (forked()) {
    // The parent's workers may have held their locks, so both are left as they
    // are.
    mailbox_.release()->abandoned = std::move(call_);
    return;
  }
  if (!finished_) {
    call_->Abort(absl::CancelledError());
    while (Await() != kFinished) {
    }
  }
  // Each task holds the Call, and may be writing to the caller's memory.
  call_.reset();
  std::unique_lock lock(mailbox_->mutex);
  mailbox_->changed.wait(lock, [this] { return mailbox_->call_is_destroyed; });
}

DirectCall::Event DirectCall::Await(Deadline deadline) {
  if (forked()) {
    status_ = absl::AbortedError(
        "the call was started before a fork, and goes on in the parent alone");
    return kFinished;
  }
  reply_ = {};
  if (std::exchange(reply_is_unanswered_, false)) call_->OnWritten(true);

  Mailbox& mailbox = *mailbox_;
  std::unique_lock lock(mailbox.mutex);
  const auto has_news = [&] {
    return mailbox.reply || mailbox.status || mailbox.wants_request;
  };
  // Built for a glibc before 2.30, as conda-forge does, wait_until converts the
  // deadline to the system's clock. The latest one overflows, and it spins.
  if (deadline == Deadline::max()) {
    mailbox.changed.wait(lock, has_news);
  } else if (!mailbox.changed.wait_until(lock, deadline, has_news)) {
    return kTimedOut;
  }
  if (mailbox.reply) {
    reply_ = *std::exchange(mailbox.reply, std::nullopt);
    reply_is_unanswered_ = !mailbox.status;
    return kReply;
  }
  if (!mailbox.status) {
    mailbox.wants_request = false;
    return kWantsRequest;
  }
  finished_ = true;
  status_ = *mailbox.status;
  return kFinished;
}

void DirectCall::Send(std::string request) {
  if (!forked())
    call_->OnRequest(std::make_unique<StringRequest>(std::move(request)));
}

void DirectCall::Lend(absl::Span<const std::byte> elements) {
  if (!forked()) call_->OnRequest(std::make_unique<Loan>(elements));
}

void DirectCall::EndInput() {
  if (!forked()) call_->OnEndOfInput();
}

bool DirectCall::forked() const { return forks_ != ForkCount(); }

}  // namespace tensorwell::server
