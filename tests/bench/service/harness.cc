#include "tests/bench/service/harness.h"

#include <fcntl.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "core/fill/compile.h"

namespace tensorwell::bench {

void Require(bool condition, const std::string& what) {
  if (!condition) throw std::runtime_error(what);
}

void Require(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

ServerProcess::ServerProcess(const std::string& program,
                             std::vector<std::string> arguments) {
  std::string path =
      std::filesystem::canonical("/proc/self/exe").parent_path() / program;
  std::vector<char*> argv = {path.data()};
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  int output[2];
  Require(pipe2(output, O_CLOEXEC) == 0, "no pipe");
  pid_ = fork();
  Require(pid_ >= 0, "no process");
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output[1], STDOUT_FILENO);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    execv(argv[0], argv.data());
    _exit(1);
  }
  close(output[1]);
  for (char next; read(output[0], &next, 1) == 1 && next != '\n';)
    address_ += next;
  close(output[0]);
  Require(address_.starts_with("listening on "), path + " did not start");
  address_.erase(0, address_.rfind(' ') + 1);
}

ServerProcess::ServerProcess(int threads, const std::string& listen)
    : ServerProcess("tensorwell-server", {"--listen", listen, "--threads",
                                          std::to_string(threads)}) {}

ServerProcess::~ServerProcess() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

double ServerProcess::CpuSeconds() const {
  clockid_t clock = 0;
  timespec used = {};
  Require(clock_getcpuclockid(pid_, &clock) == 0 &&
              clock_gettime(clock, &used) == 0,
          "the server's CPU time cannot be read");
  return static_cast<double>(used.tv_sec) +
         1e-9 * static_cast<double>(used.tv_nsec);
}

double ServerProcess::ResidentMiB() const {
  int64_t mapped = 0;
  int64_t resident = 0;
  std::ifstream(absl::StrCat("/proc/", pid_, "/statm")) >> mapped >> resident;
  Require(resident > 0, "the server has died");
  return static_cast<double>(resident * getpagesize()) / (1 << 20);
}

std::shared_ptr<grpc::Channel> ServerProcess::NewChannel() const {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(address_, grpc::InsecureChannelCredentials(),
                                   arguments);
}

v1::TensorSpec Vector(const std::string& json, int64_t elements) {
  v1::TensorSpec spec = ParseSpec(json).value();
  spec.add_shape(elements);
  return spec;
}

void GenerateLocally(
    const v1::TensorSpec& spec,
    const std::function<void(absl::Span<const std::byte>)>& consume) {
  constexpr int64_t kPiece = 100'000;
  const CompiledSpec compiled = Compile(spec).value();
  const Selection whole = Selection::Create(compiled.shape).value();
  const size_t size = compiled.type->size;
  std::vector<std::byte> buffer(kPiece * size);
  for (int64_t offset = 0; offset < whole.size(); offset += kPiece) {
    const int64_t count = std::min(kPiece, whole.size() - offset);
    compiled.Read(whole, offset, count, buffer.data());
    consume({buffer.data(), count * size});
  }
}

void Discard(const Client& client, const v1::TensorSpec& spec) {
  Require(
      client.FillChunks(spec, [](const Chunk&) { return absl::OkStatus(); }));
}

double Seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

double Quantile(std::vector<double> values, double share) {
  std::sort(values.begin(), values.end());
  return values[static_cast<size_t>(share *
                                    static_cast<double>(values.size() - 1))];
}

std::vector<double> InterleavedMedians(
    int rounds, const std::vector<std::function<void()>>& works) {
  for (const auto& warm_up : works) warm_up();
  std::vector<std::vector<double>> times(works.size());
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < works.size(); ++i)
      times[i].push_back(Seconds(works[i]));
  }
  std::vector<double> medians(works.size());
  for (size_t i = 0; i < works.size(); ++i)
    medians[i] = Quantile(times[i], 0.5);
  return medians;
}

}  // namespace tensorwell::bench
