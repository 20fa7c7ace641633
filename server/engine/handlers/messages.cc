#include "server/engine/handlers/messages.h"

#include <utility>

#include "core/base/details.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/tensor/known_fields.h"
#include "server/engine/pool_team.h"

namespace tensorwell::server {

absl::StatusOr<int64_t> Parse(Request& request,
                              google::protobuf::Message& message) {
  const int64_t size = request.size();
  if (!request.ParseInto(message)) {
    return Invalid("the request is not a ", message.GetDescriptor()->name(),
                   ": it is damaged, nested too deeply or holds text that is "
                   "not UTF-8");
  }
  TW_RETURN_IF_ERROR(CheckKnownFields(message));
  // Measuring a small message would take longer than answering it.
  constexpr int64_t kWorstExpansion = 64;
  return size <= 1024 ? size * kWorstExpansion
                      : static_cast<int64_t>(message.SpaceUsedLong());
}

CompileOptions CompileOptionsFor(const Handler& handler,
                                 const Resources& resources) {
  const Limits& limits = resources.limits;
  CompileOptions options;
  options.max_nesting = static_cast<int>(limits.max_nesting);
  options.max_fan_in = limits.max_fan_in;
  options.max_sequences = limits.max_sequences;
  options.max_generated_order = limits.max_generated_order;
  options.max_terms = limits.max_terms;
  options.working_memory = limits.max_memory_bytes / 4;
  options.team = LongPoolTeam(resources);
  options.fields_are_known = true;
  options.cancelled = [&handler] { return handler.cancelled(); };
  return options;
}

Lane LaneFor(double seconds, const Resources& resources) {
  if (seconds <= resources.scheduling.inline_seconds) return Lane::kInline;
  return seconds <= 2 * kChunkSeconds ? Lane::kChunk : Lane::kLong;
}

absl::Status CheckCallBytes(absl::int128 bytes, const Limits& limits) {
  if (bytes <= limits.max_call_bytes) return absl::OkStatus();
  return PastLimit("--max-call-bytes", "the call covers ", FormatInteger(bytes),
                   " bytes, past the limit of ", limits.max_call_bytes,
                   "; ask for a part at a time, or ");
}

Delivery Send(Replies replies) {
  return
      [replies = std::move(replies)]() mutable { return std::move(replies); };
}

Task SendTask(const google::protobuf::Message& message) {
  return {Lane::kInline, [bytes = message.SerializeAsString()] {
            return Send({Reply{bytes}});
          }};
}

}  // namespace tensorwell::server
