#include "tests/server/support/local_call.h"

#include <google/protobuf/message_lite.h>

#include <cstdlib>
#include <utility>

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

}  // namespace

LocalCall::LocalCall(Resources& resources, std::unique_ptr<Handler> handler,
                     std::vector<std::string> requests)
    : requests_(std::move(requests)),
      call_(std::make_shared<Call>(resources, std::move(handler),
                                   static_cast<Wire&>(*this))) {
  call_->Start();
}

LocalCall::~LocalCall() {
  Cancel();
  Wait().IgnoreError();
}

std::optional<std::string> LocalCall::Receive() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return pending_ || status_; });
  std::optional<Reply> reply = std::exchange(pending_, std::nullopt);
  const bool closed = status_.has_value();
  lock.unlock();
  if (!reply) return std::nullopt;
  std::string bytes = std::move(reply->head);
  if (reply->body_size > 0) {
    bytes.append(reinterpret_cast<const char*>(reply->body.get()),
                 reply->body_size);
  }
  if (!closed) call_->OnWritten(true);
  return bytes;
}

absl::Status LocalCall::Wait() {
  while (Receive()) {
  }
  return *status_;
}

void LocalCall::Read() {
  const size_t index = requests_read_++;
  if (index > requests_.size()) std::abort();
  if (index == requests_.size()) return call_->OnEndOfInput();
  call_->OnRequest(
      std::make_unique<StringRequest>(std::move(requests_[index])));
}

void LocalCall::Write(Reply reply) {
  const std::lock_guard lock(mutex_);
  if (pending_ || status_) std::abort();
  pending_ = std::move(reply);
  changed_.notify_all();
}

void LocalCall::Close(const absl::Status& status, std::optional<Reply> last) {
  const std::lock_guard lock(mutex_);
  if (pending_ || status_ || (last && !status.ok())) std::abort();
  pending_ = std::move(last);
  status_ = status;
  changed_.notify_all();
}

}  // namespace tensorwell::server
