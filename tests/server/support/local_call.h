#ifndef TENSORWELL_TESTS_SERVER_SUPPORT_LOCAL_CALL_H_
#define TENSORWELL_TESTS_SERVER_SUPPORT_LOCAL_CALL_H_

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "server/engine/call.h"

namespace tensorwell::server {

// A blocking client of a Call, with no gRPC between them. It aborts the program
// if the Call breaks the rules of Wire.
class LocalCall : private Wire {
 public:
  // Starts the call, which is given `requests` as it asks for them.
  LocalCall(Resources& resources, std::unique_ptr<Handler> handler,
            std::vector<std::string> requests);
  // Cancels the call.
  ~LocalCall() override;

  // The next reply, or nothing once the call has ended. Until then the write of
  // that reply stays pending.
  std::optional<std::string> Receive();

  // Drops the replies that are left.
  absl::Status Wait();

  // Safe beside Receive and Wait.
  void Cancel() { call_->Abort(absl::CancelledError()); }

  const Call& call() const { return *call_; }

 private:
  void Read() override;
  void Write(Reply reply) override;
  void Close(const absl::Status& status, std::optional<Reply> last) override;

  std::vector<std::string> requests_;
  size_t requests_read_ = 0;
  const std::shared_ptr<Call> call_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Reply> pending_;
  std::optional<absl::Status> status_;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_TESTS_SERVER_SUPPORT_LOCAL_CALL_H_
