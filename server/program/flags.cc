#include "server/program/flags.h"

#include <CLI/CLI.hpp>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/base/version.h"

namespace tensorwell::server {
namespace {

constexpr char kFooter[] = R"(Examples:
  tensorwell-server --listen 127.0.0.1:0 --threads 2
  tensorwell-server --listen unix:/tmp/tensorwell.sock --max-memory-bytes 1GiB
  tensorwell-server --listen 0.0.0.0:50051 --tls-cert cert.pem --tls-key key.pem --token-file token

A flag wins over its environment variable. Sizes may end in KiB, MiB, GiB or TiB.
The first line of standard output is "listening on ADDRESS"; the log goes to standard error.)";

// Values are refused by their callbacks: newer releases of CLI11 ignore a
// variable that fails a validator.

void AddSeconds(CLI::App& app, const std::string& flag,
                std::chrono::seconds& value, const std::string& description) {
  const auto set = [flag, &value](int count) {
    if (count < 0) throw CLI::ValidationError(flag, "must be 0 or more");
    value = std::chrono::seconds(count);
  };
  app.add_option_function<int>(flag, set, description)
      ->type_name("N")
      ->default_str(absl::StrCat(value.count()));
}

LogFormat ParseLogFormat(const std::string& name) {
  if (absl::EqualsIgnoreCase(name, "text")) return LogFormat::kText;
  if (absl::EqualsIgnoreCase(name, "json")) return LogFormat::kJson;
  throw CLI::ValidationError("--log-format", "must be text or json");
}

void AddServing(CLI::App& app, Invocation& invocation) {
  ServerOptions& options = invocation.options;
  app.add_option("--listen", options.listen,
                 "HOST:PORT, where port 0 picks a free one, or unix:PATH")
      ->type_name("ADDRESS")
      ->capture_default_str();
  app.add_option(
         "--health-listen", options.health_listen,
         "Also serve health alone, in plain text, for probes without TLS")
      ->type_name("ADDRESS");
  app.add_option("--metrics-listen", options.metrics_listen,
                 "Serve Prometheus metrics at http://HOST:PORT/metrics")
      ->type_name("ADDRESS");
  app.add_option("--threads", options.threads,
                 "Workers in each pool; by default the CPUs or the CPU quota")
      ->type_name("N");
  app.add_option_function<std::string>(
         "--log-format",
         [&options](const std::string& name) {
           options.log_format = ParseLogFormat(name);
         },
         "text or json")
      ->type_name("FORMAT")
      ->default_str("text");
  AddSeconds(app, "--grace-seconds", invocation.grace,
             "Time that running calls get after SIGTERM");
  AddSeconds(app, "--connection-age-seconds", options.connection_age,
             "Time until a client is asked to connect anew; 0 for never");
}

void AddSecurity(CLI::App& app, ServerOptions& options) {
  const auto add = [&app](const char* flag, std::string& path,
                          const char* description) {
    app.add_option(flag, path, description)
        ->type_name("FILE")
        ->group("Security")
        // An empty path, as from an unset shell variable, must not open the
        // door.
        ->check([](const std::string& given) {
          return given.empty() ? "the path is empty" : "";
        });
  };
  add("--tls-cert", options.tls_cert_file,
      "The server's certificate chain (PEM); turns TLS on");
  add("--tls-key", options.tls_key_file, "Its private key (PEM)");
  add("--tls-client-ca", options.tls_client_ca_file,
      "Require a client certificate signed by one of these authorities (PEM)");
  add("--token-file", options.token_file,
      "Require the bearer token that this file holds");
}

void AddLimits(CLI::App& app, Limits& limits) {
  for (const LimitInfo& limit : AllLimits()) {
    const std::string flag(limit.flag);
    const auto set = [flag, &limit, &limits](const std::string& text) {
      if (absl::Status status = ParseLimit(limit, text, limits); !status.ok()) {
        throw CLI::ValidationError(flag, std::string(status.message()));
      }
    };
    app.add_option_function<std::string>(flag, set,
                                         std::string(limit.description))
        ->type_name("N")
        ->default_str(absl::StrCat(Limits().*limit.value))
        ->group("Limits");
  }
}

}  // namespace

absl::StatusOr<Invocation> ParseFlags(int argc, const char* const* argv) {
  Invocation invocation;
  CLI::App app("Serves reproducible tensors and determinants over gRPC.",
               "tensorwell-server");
  app.footer(kFooter);
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  AddServing(app, invocation);
  AddSecurity(app, invocation.options);
  AddLimits(app, invocation.options.limits);
  for (CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr()) continue;
    option->envname(EnvironmentVariableFor(option->get_name()));
  }
  app.set_version_flag("--version",
                       absl::StrCat("tensorwell-server ", Version(), "\n"));
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    invocation.answer = app.help();
  } catch (const CLI::CallForVersion& version) {
    invocation.answer = version.what();
  } catch (const CLI::ParseError& error) {
    return Invalid(error.what(), "; see --help");
  }
  if (invocation.options.listen.empty()) {
    return Invalid("--listen is empty; give HOST:PORT or unix:PATH");
  }
  return invocation;
}

}  // namespace tensorwell::server
