#include "client/cli/connection.h"

#include <utility>

#include "absl/strings/numbers.h"
#include "client/cli/input.h"
#include "client/cpp/in_process/in_process.h"
#include "core/base/details.h"
#include "core/base/text.h"

namespace tensorwell::cli {
namespace {

absl::StatusOr<absl::Duration> ParseDuration(absl::string_view text) {
  absl::Duration duration;
  if (double seconds = 0; absl::SimpleAtod(text, &seconds) && seconds >= 0) {
    return absl::Seconds(seconds);
  }
  if (absl::ParseDuration(text, &duration) &&
      duration >= absl::ZeroDuration()) {
    return duration;
  }
  return Invalid(Quote(text), " is not a time such as 30, 500ms or 2m");
}

absl::StatusOr<ClientOptions> ReadTimeouts(const Arguments& arguments) {
  ClientOptions options;
  TW_ASSIGN_OR_RETURN(
      options.timeout,
      arguments.Parse("--timeout", ParseDuration, options.timeout));
  TW_ASSIGN_OR_RETURN(options.resume_timeout,
                      arguments.Parse("--resume-timeout", ParseDuration,
                                      options.resume_timeout));
  return options;
}

absl::StatusOr<std::string> ReadCredential(absl::string_view path) {
  TW_ASSIGN_OR_RETURN(std::string text, ReadTextFile(path));
  if (text.empty()) return Invalid(Quote(path), " is empty");
  return text;
}

absl::StatusOr<std::optional<ClientTls>> ReadTls(const Arguments& arguments) {
  ClientTls tls = {.server_name = arguments.Get("--tls-server-name")};
  bool wanted = arguments.Has("--tls") || !tls.server_name.empty();
  for (const auto& [flag, pem] : {std::pair{"--tls-ca", &tls.ca},
                                  std::pair{"--tls-cert", &tls.certificate},
                                  std::pair{"--tls-key", &tls.key}}) {
    TW_ASSIGN_OR_RETURN(*pem, arguments.Parse(flag, ReadCredential));
    wanted |= arguments.Has(flag);
  }
  return wanted ? std::optional(tls) : std::nullopt;
}

// Keeps a client until the process ends, which is quicker than closing it.
absl::StatusOr<Client> KeptOpen(absl::StatusOr<Client> client) {
  static auto* const kept = new std::vector<Client>;
  if (client.ok()) kept->push_back(*client);
  return client;
}

}  // namespace

std::vector<Flag> ConnectionFlags() {
  const auto flag = [](const char* name, const char* value,
                       const char* environment, const char* help) {
    return Flag{.name = name,
                .value = value,
                .help = help,
                .environment = environment,
                .group = "Connection"};
  };
  return {
      flag("--server", "ADDRESS", "TENSORWELL_SERVER",
           "HOST:PORT, a list of them, or unix:PATH. Without one, the engine "
           "runs in this process."),
      flag("--timeout", "TIME", "TENSORWELL_TIMEOUT",
           "The most that a call may take, such as 30 or 2m. Default: no "
           "limit."),
      flag("--resume-timeout", "TIME", "TENSORWELL_RESUME_TIMEOUT",
           "How long to wait for a server that goes away. Default 30."),
      flag("--token-file", "FILE", "TENSORWELL_TOKEN_FILE",
           "Holds the bearer token."),
      flag("--tls", "", "TENSORWELL_TLS", "Use TLS, as the flags below imply."),
      flag("--tls-ca", "FILE", "TENSORWELL_TLS_CA",
           "Authorities to trust, in place of the system's."),
      flag("--tls-cert", "FILE", "TENSORWELL_TLS_CLIENT_CERT",
           "The client's certificate, for mutual TLS."),
      flag("--tls-key", "FILE", "TENSORWELL_TLS_CLIENT_KEY",
           "Its private key."),
      flag("--tls-server-name", "NAME", "TENSORWELL_TLS_SERVER_NAME",
           "The name to expect in the server's certificate."),
  };
}

absl::StatusOr<Client> Connect(const Arguments& arguments) {
  if (const std::string address = arguments.Get("--server"); !address.empty()) {
    return Dial(address, arguments);
  }
  TW_ASSIGN_OR_RETURN(const ClientOptions options, ReadTimeouts(arguments));
  return KeptOpen(InProcessClient(options));
}

absl::StatusOr<Client> Dial(const std::string& address,
                            const Arguments& arguments) {
  TW_ASSIGN_OR_RETURN(ClientOptions options, ReadTimeouts(arguments));
  TW_ASSIGN_OR_RETURN(options.tls, ReadTls(arguments));
  TW_ASSIGN_OR_RETURN(options.token,
                      arguments.Parse("--token-file", ReadCredential));
  return KeptOpen(Client::Connect(address, options));
}

absl::Status WithCredentialsHint(const absl::Status& status) {
  const std::string credential = DetailOf(status, kCredentialDetail);
  if (credential.empty()) return status;
  return Reworded(status, absl::StrCat(status.message(), " (here: ",
                                       credential == kTokenCredential
                                           ? "--token-file)"
                                           : "--tls-cert and --tls-key)"));
}

}  // namespace tensorwell::cli
