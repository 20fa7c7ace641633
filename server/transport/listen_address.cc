#include "server/transport/listen_address.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell::server {

absl::StatusOr<ListenAddress> ListenAddress::Parse(absl::string_view text) {
  ListenAddress address;
  address.text_ = std::string(text);
  if (absl::string_view path = text; absl::ConsumePrefix(&path, "unix:")) {
    address.socket_path_ = std::string(absl::StripPrefix(path, "//"));
    constexpr size_t kMaxPath = sizeof(sockaddr_un::sun_path) - 1;
    if (address.is_unix() && address.socket_path_.size() <= kMaxPath) {
      return address;
    }
    return Invalid(Quote(text), " needs a path of 1 to ", kMaxPath, " bytes");
  }
  const size_t colon = text.rfind(':');
  int port = 0;
  if (colon == 0 || colon == absl::string_view::npos ||
      (text.front() != '[' && text.find(':') != colon) ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) || port < 0 ||
      port > 65535) {
    return Invalid(Quote(text),
                   " is not HOST:PORT, such as 127.0.0.1:50051, 0.0.0.0:50051 "
                   "or [::]:50051");
  }
  address.host_ = std::string(text.substr(0, colon));
  address.port_ = port;
  return address;
}

bool ListenAddress::is_local() const {
  in_addr ip;
  return is_unix() || absl::EqualsIgnoreCase(host_, "localhost") ||
         host_ == "[::1]" ||
         (inet_pton(AF_INET, host_.c_str(), &ip) == 1 &&
          ntohl(ip.s_addr) >> 24 == IN_LOOPBACKNET);
}

std::string ListenAddress::WithPort(int port) const {
  return is_unix() ? text_ : absl::StrCat(host_, ":", port);
}

std::string ListenAddress::host() const {
  return std::string(absl::StripSuffix(absl::StripPrefix(host_, "["), "]"));
}

absl::Status ListenAddress::CannotListen() const {
  return absl::UnavailableError(
      absl::StrCat("cannot listen on ", text_, ": it is in use, or ",
                   is_unix() ? "its folder is missing or read-only"
                             : "is not an address that this process may bind",
                   "; stop what holds it or choose another"));
}

}  // namespace tensorwell::server
