#ifndef TENSORWELL_SERVER_TELEMETRY_CALL_RECORD_H_
#define TENSORWELL_SERVER_TELEMETRY_CALL_RECORD_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace tensorwell::server {

// What is logged and counted when a call ends.
struct CallRecord {
  absl::string_view method;  // Ours, never text from a request.
  absl::Status status;
  double seconds = 0;
  int64_t bytes_received = 0;
  int64_t bytes_sent = 0;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_TELEMETRY_CALL_RECORD_H_
