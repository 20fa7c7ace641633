#include "server/telemetry/log.h"

#include <spdlog/async.h>
#include <spdlog/sinks/ostream_sink.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "core/base/printable.h"

namespace tensorwell::server {
namespace {

using Fields = nlohmann::ordered_json;

constexpr size_t kMaxQueuedLines = 4096;

// ASCII alone, so that no text can end the line or steer a terminal.
std::string AsJson(const Fields& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true,
                    Fields::error_handler_t::replace);
}

}  // namespace

class Log::Writer {
 public:
  Writer(std::ostream& stream, LogFormat format)
      : format_(format),
        thread_(
            std::make_shared<spdlog::details::thread_pool>(kMaxQueuedLines, 1)),
        logger_(std::make_shared<spdlog::async_logger>(
            "tensorwell",
            std::make_shared<spdlog::sinks::ostream_sink_st>(
                stream, /*force_flush=*/true),
            thread_, spdlog::async_overflow_policy::overrun_oldest)) {
    logger_->set_pattern(
        format == LogFormat::kJson
            ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})"
            : "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
        spdlog::pattern_time_type::utc);
  }

  // `message` is the server's own text; a request's goes in `fields`.
  void Write(spdlog::level::level_enum level, const std::string& message,
             const Fields& fields = Fields::object()) {
    const bool json = format_ == LogFormat::kJson;
    std::string line = json ? absl::StrCat(R"("message":)", AsJson(message))
                            : Printable(message);
    for (const auto& field : fields.items()) {
      absl::StrAppend(&line, json ? ",\"" : " ", field.key(),
                      json ? "\":" : "=", AsJson(field.value()));
    }
    logger_->log(level, spdlog::string_view_t(line));
  }

 private:
  const LogFormat format_;
  const std::shared_ptr<spdlog::details::thread_pool> thread_;
  const std::shared_ptr<spdlog::logger> logger_;
};

Log::Log(std::ostream* stream, LogFormat format)
    : writer_(stream != nullptr ? std::make_unique<Writer>(*stream, format)
                                : nullptr) {}

Log::~Log() = default;

void Log::Info(const std::string& message) const {
  if (enabled()) writer_->Write(spdlog::level::info, message);
}

void Log::Warn(const std::string& message) const {
  if (enabled()) writer_->Write(spdlog::level::warn, message);
}

void Log::CallEnded(const CallRecord& call, const std::string& peer,
                    const std::string& subject) const {
  if (!enabled()) return;
  Fields fields;
  fields["method"] = std::string(call.method);
  fields["code"] = absl::StatusCodeToString(call.status.code());
  fields["ms"] = std::round(call.seconds * 1e6) / 1e3;
  fields["received"] = call.bytes_received;
  fields["sent"] = call.bytes_sent;
  fields["peer"] = peer;
  if (!subject.empty()) fields["subject"] = subject;
  if (!call.status.ok()) fields["error"] = std::string(call.status.message());
  writer_->Write(
      absl::IsInternal(call.status) ? spdlog::level::err : spdlog::level::info,
      "call", fields);
}

}  // namespace tensorwell::server
