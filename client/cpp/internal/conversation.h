#ifndef TENSORWELL_CLIENT_CPP_INTERNAL_CONVERSATION_H_
#define TENSORWELL_CLIENT_CPP_INTERNAL_CONVERSATION_H_

#include <google/protobuf/io/zero_copy_stream.h>
#include <google/protobuf/message.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace tensorwell {

// A response as it came off the wire. What it yields stays valid until
// Conversation::Receive returns.
using WireMessage = google::protobuf::io::ZeroCopyInputStream;

// How far a server may send ahead of the client's reading.
enum class Pace {
  // As far as gRPC finds fastest. It may buffer over 100 MiB for a slow reader.
  kFastest,
  // One message, at the price of a round trip for each.
  kReader,
};

inline constexpr absl::string_view kTensorService =
    "tensorwell.v1.TensorService";

struct Method {
  absl::string_view name;  // Such as "Fill".
  absl::string_view service = kTensorService;
};

// The messages of one method call, over as many attempts as it takes. An error
// from any of its functions ends the call.
class Conversation {
 public:
  struct Request {
    const google::protobuf::Message* message;  // Valid until the next one.
    bool last = true;
    // With no message: memory that an engine in this process borrows until the
    // attempt ends.
    absl::Span<const std::byte> lent = {};
  };

  virtual ~Conversation() = default;

  // Begins an attempt, and names its RPC.
  virtual Method Begin() = 0;
  virtual absl::StatusOr<Request> NextRequest() = 0;
  virtual absl::Status Receive(WireMessage& response) = 0;

  virtual Pace pace() const { return Pace::kFastest; }

  // Grows with each result that a later attempt will not have to repeat.
  virtual int64_t progress() const { return 0; }
  // True if every result is known to have come.
  virtual bool complete() const { return false; }
};

// An answer that breaks the service's contract.
template <typename... Parts>
absl::Status BadAnswer(const Parts&... parts) {
  return absl::DataLossError(
      absl::StrCat("the server's answer is broken: ", parts...));
}

inline absl::Status ParseResponse(WireMessage& wire,
                                  google::protobuf::Message& response) {
  if (response.ParseFromZeroCopyStream(&wire)) return absl::OkStatus();
  return BadAnswer("a message cannot be parsed");
}

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_INTERNAL_CONVERSATION_H_
