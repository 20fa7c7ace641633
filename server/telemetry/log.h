#ifndef TENSORWELL_SERVER_TELEMETRY_LOG_H_
#define TENSORWELL_SERVER_TELEMETRY_LOG_H_

#include <memory>
#include <ostream>
#include <string>

#include "server/server.h"
#include "server/telemetry/call_record.h"

namespace tensorwell::server {

// One line per event, whatever text it holds. Lines are written by a thread of
// its own: if the stream blocks, old ones are dropped and calls go on.
class Log {
 public:
  // With a null `stream`, it does nothing.
  Log(std::ostream* stream, LogFormat format);
  // Writes the lines that are left.
  ~Log();

  bool enabled() const { return writer_ != nullptr; }

  void Info(const std::string& message) const;
  void Warn(const std::string& message) const;
  void CallEnded(const CallRecord& call, const std::string& peer,
                 const std::string& subject) const;

 private:
  class Writer;
  std::unique_ptr<Writer> writer_;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_TELEMETRY_LOG_H_
