#ifndef TENSORWELL_TESTS_BENCH_SERVICE_HARNESS_H_
#define TENSORWELL_TESTS_BENCH_SERVICE_HARNESS_H_

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cpp/client.h"

namespace tensorwell::bench {

// These throw.
void Require(bool condition, const std::string& what);
void Require(const absl::Status& status);

// A server in a child process, which dies with this one or with this object.
class ServerProcess {
 public:
  // `program` lies beside this one, and first prints "listening on ADDRESS".
  ServerProcess(const std::string& program, std::vector<std::string> arguments);
  // tensorwell-server.
  explicit ServerProcess(int threads,
                         const std::string& listen = "127.0.0.1:0");
  ~ServerProcess();

  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;

  const std::string& address() const { return address_; }
  double ResidentMiB() const;
  double CpuSeconds() const;

  // Each has a connection of its own.
  std::shared_ptr<grpc::Channel> NewChannel() const;
  Client NewClient() const { return Client::FromChannel(NewChannel()); }

 private:
  pid_t pid_;
  std::string address_;
};

// The spec of this JSON, which has no shape, with one of `elements`.
v1::TensorSpec Vector(const std::string& json, int64_t elements);

// Generates the tensor here, piece by piece, with no server.
void GenerateLocally(
    const v1::TensorSpec& spec,
    const std::function<void(absl::Span<const std::byte>)>& consume);

// Fetches a tensor and drops it.
void Discard(const Client& client, const v1::TensorSpec& spec);

double Seconds(const std::function<void()>& work);
double Quantile(std::vector<double> values, double share);

// The median time of each work over rounds in which all take turns, so that a
// machine that drifts slows them alike.
std::vector<double> InterleavedMedians(
    int rounds, const std::vector<std::function<void()>>& works);

}  // namespace tensorwell::bench

#endif  // TENSORWELL_TESTS_BENCH_SERVICE_HARNESS_H_
