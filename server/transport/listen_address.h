#ifndef TENSORWELL_SERVER_TRANSPORT_LISTEN_ADDRESS_H_
#define TENSORWELL_SERVER_TRANSPORT_LISTEN_ADDRESS_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tensorwell::server {

// HOST:PORT or unix:PATH.
class ListenAddress {
 public:
  static absl::StatusOr<ListenAddress> Parse(absl::string_view text);

  const std::string& text() const { return text_; }
  bool is_unix() const { return !socket_path_.empty(); }
  const std::string& socket_path() const { return socket_path_; }
  // Without the brackets of an IPv6 address.
  std::string host() const;
  int port() const { return port_; }

  // True if no other machine can connect.
  bool is_local() const;

  // The address with the port that binding gave it.
  std::string WithPort(int port) const;

  // The error for a bind that failed.
  absl::Status CannotListen() const;

 private:
  ListenAddress() = default;

  std::string text_;
  std::string host_;
  int port_ = 0;
  std::string socket_path_;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_TRANSPORT_LISTEN_ADDRESS_H_
