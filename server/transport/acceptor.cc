#include "server/transport/acceptor.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"

namespace tensorwell::server {
namespace {

// A starved listener stays readable, so it is tried at intervals.
constexpr int kStarvedRetryMilliseconds = 50;

void SetOption(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

// IPv4 and IPv6 keep it in the same place.
in_port_t& PortOf(sockaddr* address) {
  return reinterpret_cast<sockaddr_in*>(address)->sin_port;
}

// Takes the connections that wait at `listener`. False if it is starved.
bool AcceptWaiting(int listener, const Acceptor::Callbacks& callbacks) {
  // A flood at one listener must not keep the thread from stopping.
  constexpr int kMostInARow = 64;
  for (int taken = 0; taken < kMostInARow; ++taken) {
    const int connection =
        accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (connection < 0) {
      return errno != EMFILE && errno != ENFILE && errno != ENOBUFS &&
             errno != ENOMEM;
    }
    callbacks.connected(listener, connection);
  }
  return true;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Acceptor>> Acceptor::Bind(
    const ListenAddress& address) {
  std::unique_ptr<Acceptor> acceptor(new Acceptor);
  acceptor->address_ = address.text();
  acceptor->stop_event_ = eventfd(0, EFD_CLOEXEC);
  const bool bound = address.is_unix()
                         ? acceptor->BindUnix(address.socket_path())
                         : acceptor->BindTcp(address);
  if (!bound || acceptor->stop_event_ < 0) return address.CannotListen();
  return acceptor;
}

Acceptor::~Acceptor() {
  if (thread_.joinable()) {
    eventfd_write(stop_event_, 1);
    thread_.join();
  }
  if (!socket_path_.empty()) unlink(socket_path_.c_str());
  for (const int listener : listeners_) close(listener);
  close(stop_event_);
}

bool Acceptor::BindUnix(const std::string& path) {
  sockaddr_un unix_address = {};
  unix_address.sun_family = AF_UNIX;
  path.copy(unix_address.sun_path, path.size());
  const auto* address = reinterpret_cast<sockaddr*>(&unix_address);

  // A socket that nobody listens on is what a killed server leaves behind.
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  const bool refused = connect(probe, address, sizeof unix_address) != 0 &&
                       errno == ECONNREFUSED;
  close(probe);
  if (std::error_code ignored;
      refused && std::filesystem::is_socket(path, ignored)) {
    unlink(path.c_str());
  }
  if (Listen(address, sizeof unix_address) != 0) return false;
  socket_path_ = path;
  return true;
}

bool Acceptor::BindTcp(const ListenAddress& address) {
  // Either wildcard stands for both IPv4 and IPv6, as it does in gRPC.
  const bool wildcard = address.host() == "0.0.0.0" || address.host() == "::";
  addrinfo hints = {};
  hints.ai_flags = AI_PASSIVE;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(wildcard ? nullptr : address.host().c_str(),
                  absl::StrCat(address.port()).c_str(), &hints, &found) != 0) {
    return false;
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found,
                                                                 freeaddrinfo);
  std::set<std::string> seen;  // A hosts file may list an address twice.
  in_port_t port = htons(address.port());
  for (; found != nullptr; found = found->ai_next) {
    PortOf(found->ai_addr) = 0;
    if (!seen.emplace(reinterpret_cast<const char*>(found->ai_addr),
                      found->ai_addrlen)
             .second) {
      continue;
    }
    PortOf(found->ai_addr) = port;
    const int error = Listen(found->ai_addr, found->ai_addrlen);
    // A machine may lack one of the two families.
    if (error == EAFNOSUPPORT || error == EADDRNOTAVAIL) continue;
    if (error != 0) return false;
    getsockname(listeners_.back(), found->ai_addr, &found->ai_addrlen);
    port = PortOf(found->ai_addr);
  }
  address_ = address.WithPort(ntohs(port));
  return !listeners_.empty();
}

int Acceptor::Listen(const sockaddr* address, socklen_t size) {
  const int listener =
      socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (listener < 0) return errno;
  // Each of these is ignored by a family that lacks it. Connections inherit
  // them.
  SetOption(listener, SOL_SOCKET, SO_REUSEADDR, 1);
  SetOption(listener, IPPROTO_TCP, TCP_NODELAY, 1);
  SetOption(listener, IPPROTO_IPV6, IPV6_V6ONLY, 1);
  if (bind(listener, address, size) != 0 || listen(listener, SOMAXCONN) != 0) {
    const int error = errno;
    close(listener);
    return error;
  }
  listeners_.push_back(listener);
  return 0;
}

void Acceptor::Start(Callbacks callbacks) {
  thread_ =
      std::thread([this, callbacks = std::move(callbacks)] { Run(callbacks); });
}

void Acceptor::Run(const Callbacks& callbacks) const {
  std::vector<pollfd> watched = {{stop_event_, POLLIN, 0}};
  for (const int listener : listeners_)
    watched.push_back({listener, POLLIN, 0});
  for (bool starved = false;;) {
    poll(watched.data(), starved ? 1 : watched.size(),
         starved ? kStarvedRetryMilliseconds : -1);
    if (watched[0].revents != 0) return;
    bool all_accepted = true;
    for (const int listener : listeners_) {
      all_accepted &= AcceptWaiting(listener, callbacks);
    }
    if (starved == all_accepted) callbacks.starving(starved = !starved);
  }
}

}  // namespace tensorwell::server
