#ifndef TENSORWELL_SERVER_TRANSPORT_ACCEPTOR_H_
#define TENSORWELL_SERVER_TRANSPORT_ACCEPTOR_H_

#include <sys/socket.h>

#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "server/transport/listen_address.h"

namespace tensorwell::server {

// Listens, and accepts connections on a thread of its own. gRPC could do that,
// but once it has run out of file descriptors it never accepts again.
class Acceptor {
 public:
  // Both are called on that thread.
  struct Callbacks {
    // Takes over a connected, non-blocking socket.
    std::function<void(int listener, int connection)> connected;
    // With true once connections have to wait for lack of file descriptors or
    // memory, and with false once they no longer do.
    std::function<void(bool starved)> starving;
  };

  // Binds every address that the host stands for. Connections wait until Start.
  static absl::StatusOr<std::unique_ptr<Acceptor>> Bind(
      const ListenAddress& address);

  // Stops listening.
  ~Acceptor();

  // With the port that it got.
  const std::string& address() const { return address_; }

  void Start(Callbacks callbacks);

 private:
  Acceptor() = default;

  bool BindUnix(const std::string& path);
  bool BindTcp(const ListenAddress& address);
  // Adds a listening socket, or returns the error's number.
  int Listen(const sockaddr* address, socklen_t size);
  void Run(const Callbacks& callbacks) const;

  std::string address_;
  std::string socket_path_;  // To remove at the end.
  std::vector<int> listeners_;
  int stop_event_ = -1;
  std::thread thread_;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_TRANSPORT_ACCEPTOR_H_
