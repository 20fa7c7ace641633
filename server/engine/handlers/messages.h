// What all handlers do with requests and replies.
#ifndef TENSORWELL_SERVER_ENGINE_HANDLERS_MESSAGES_H_
#define TENSORWELL_SERVER_ENGINE_HANDLERS_MESSAGES_H_

#include <google/protobuf/message.h>

#include <cstdint>
#include <string>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/fill/compile.h"
#include "server/engine/handler.h"
#include "server/engine/resources.h"

namespace tensorwell::server {

// What a response may hold besides a shape and a few counters, and stay within
// 1 MiB.
inline constexpr int64_t kMaxPayloadBytes = (1 << 20) - 1024;

// Refuses bytes that are no such message, and unknown fields. Returns the
// memory that the message takes.
absl::StatusOr<int64_t> Parse(Request& request,
                              google::protobuf::Message& message);

// For a request that `handler` has parsed.
CompileOptions CompileOptionsFor(const Handler& handler,
                                 const Resources& resources);

// Where work of about this many seconds belongs.
Lane LaneFor(double seconds, const Resources& resources);

// Applies --max-call-bytes.
absl::Status CheckCallBytes(absl::int128 bytes, const Limits& limits);

// A delivery that only passes `replies` on.
Delivery Send(Replies replies);

// A task that only sends `message`.
Task SendTask(const google::protobuf::Message& message);

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_HANDLERS_MESSAGES_H_
