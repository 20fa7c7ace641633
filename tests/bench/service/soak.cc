#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <future>
#include <random>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/bench/service/drivers.h"
#include "tests/bench/service/harness.h"

namespace tensorwell::bench {
namespace {

constexpr int kClients = 256;

struct KnownTensor {
  v1::TensorSpec spec;
  std::vector<std::byte> bytes;
};

std::vector<KnownTensor> KnownTensors() {
  std::vector<KnownTensor> tensors;
  for (const char* json :
       {R"({"uniform": {}})", R"({"dtype": "BFLOAT16", "normal": {}})",
        R"({"dtype": "BOOL", "bernoulli": {}})", R"({"dtype": "INT16"})",
        R"({"dtype": "FLOAT64", "range": {}, "specials": {"rate": 0.01}})",
        R"({"sparse_lengths": {"total": 1000000}})"}) {
    for (const int64_t elements :
         {1, 16, 16, 200, 300, 1000, 4096, 20'000, 200'000}) {
      KnownTensor& tensor = tensors.emplace_back();
      tensor.spec = Vector(json, elements);
      tensor.spec.set_seed(tensors.size());
      GenerateLocally(tensor.spec, [&tensor](auto bytes) {
        tensor.bytes.insert(tensor.bytes.end(), bytes.begin(), bytes.end());
      });
    }
  }
  return tensors;
}

// One client. Each of its calls throws unless the answer is the right one.
class Caller {
 public:
  Caller(const ServerProcess& server, const std::vector<KnownTensor>& tensors,
         int seed)
      : channel_(server.NewChannel()),
        client_(Client::FromChannel(channel_,
                                    {.resume_timeout = absl::ZeroDuration()})),
        tensors_(tensors),
        random_(seed) {}

  void Call(int64_t number) {
    switch (number % 10) {
      case 0:
        return Below(2) == 0 ? AbandonFill() : MissDeadline();
      case 1:
        return SendInvalid();
      case 2:
        return Describe();
      case 3:
        return Det();
      case 4:
        return Below(4) == 0 ? Plan() : Fill();
      default:
        return Fill();
    }
  }

 private:
  int64_t Below(int64_t end) { return static_cast<int64_t>(random_() % end); }

  void Fill() {
    const KnownTensor& tensor = tensors_[Below(std::ssize(tensors_))];
    const int64_t elements = tensor.spec.shape(0);
    v1::FillRequest request;
    *request.mutable_spec() = tensor.spec;
    request.set_offset(Below(2) * Below(elements));
    auto rest = absl::MakeConstSpan(tensor.bytes)
                    .subspan(tensor.bytes.size() / elements * request.offset());
    Require(client_.FillChunks(request, [&rest](const Chunk& chunk) {
      if (chunk.bytes != rest.subspan(0, chunk.bytes.size())) {
        return absl::DataLossError("a wrong byte");
      }
      rest.remove_prefix(chunk.bytes.size());
      return absl::OkStatus();
    }));
    Require(rest.empty(), "a short fill");
  }

  void AbandonFill() {
    int64_t chunks = Below(3);
    const absl::Status status = client_.FillChunks(
        Vector("{}", int64_t{1} << 32), [&chunks](const Chunk&) {
          return chunks-- == 0 ? absl::AbortedError("enough")
                               : absl::OkStatus();
        });
    Require(absl::IsAborted(status), status.ToString());
  }

  void MissDeadline() {
    v1::DescribeRequest request;
    *request.mutable_spec() = Vector("{}", int64_t{1} << 36);
    request.set_sha256(true);
    const absl::Status status =
        Client::FromChannel(channel_,
                            {.timeout = absl::Microseconds(1 + Below(50'000))})
            .Describe(request)
            .status();
    Require(absl::IsDeadlineExceeded(status), status.ToString());
  }

  void SendInvalid() {
    constexpr const char* kSpecs[] = {
        R"({"uniform": {"low": 2, "high": 1}})",
        R"({"normal": {"std": "NaN"}})", R"({"shape": [-1]})",
        R"({"dtype": "UINT8", "constant": {"value": 300}})"};
    const v1::TensorSpec spec = Vector(kSpecs[Below(std::ssize(kSpecs))], 3);
    const absl::Status status = Below(2) == 0 ? client_.Fill(spec).status()
                                              : client_.Det(spec).status();
    Require(absl::IsInvalidArgument(status), status.ToString());
  }

  void Describe() {
    const int64_t elements = 1 + Below(50'000);
    v1::DescribeRequest request;
    *request.mutable_spec() =
        Vector(R"({"dtype": "INT32", "range": {}})", elements);
    request.set_statistics(true);
    request.set_histogram_bins(1);
    const v1::DescribeResponse answer = client_.Describe(request).value();
    Require(answer.statistics().max() == static_cast<double>(elements - 1) &&
                answer.histogram().counts(0) == elements,
            "wrong statistics");
  }

  // Matrix k is [[k, 1], [0, 2]].
  void Det() {
    const int64_t count = 1 + Below(Below(50) == 0 ? 50'000 : 100);
    std::vector<double> elements;
    std::vector<double> expected;
    for (int64_t k = 0; k < count; ++k) {
      elements.insert(elements.end(), {static_cast<double>(k), 1, 0, 2});
      expected.push_back(2 * static_cast<double>(k));
    }
    const v1::DetResponse answer =
        client_.Det(TensorView::Of<double>({count, 2, 2}, elements)).value();
    Require(std::ranges::equal(answer.det(), expected), "a wrong determinant");
  }

  void Plan() {
    v1::PlanRequest request;
    for (int64_t i = Below(20); i >= 0; --i) {
      v1::ModelTensor& tensor = *request.mutable_model()->add_tensors();
      tensor.set_name(absl::StrCat("w", i));
      tensor.set_dtype(v1::FLOAT32);
    }
    Require(std::ssize(client_.Plan(request).value()) ==
                request.model().tensors_size(),
            "a short plan");
  }

  const std::shared_ptr<grpc::Channel> channel_;
  const Client client_;
  const std::vector<KnownTensor>& tensors_;
  std::mt19937_64 random_;
};

}  // namespace

void Soak(double scale) {
  const auto calls = static_cast<int64_t>(200'000 * scale);
  const std::vector<KnownTensor> tensors = KnownTensors();
  const ServerProcess server(2);
  const auto start = std::chrono::steady_clock::now();

  std::atomic<int64_t> next = 0;
  std::vector<std::future<void>> clients(kClients);
  for (int seed = 0; seed < kClients; ++seed) {
    clients[seed] = std::async(std::launch::async, [&, seed] {
      Caller caller(server, tensors, seed);
      try {
        for (int64_t number; (number = next++) < calls;) caller.Call(number);
      } catch (...) {
        next = calls;
        throw;
      }
    });
  }
  std::vector<double> resident[4];  // Samples, by quarter of the calls.
  for (int64_t done; (done = next) < calls;) {
    resident[4 * done / calls].push_back(server.ResidentMiB());
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  for (std::future<void>& client : clients) client.get();
  Require(server.NewClient().CheckHealth());

  const std::chrono::duration<double> elapsed =
      std::chrono::steady_clock::now() - start;
  std::printf("%d clients, %d calls in %.0f s, every answer right\n", kClients,
              static_cast<int>(calls), elapsed.count());
  for (int quarter = 0; quarter < 4; ++quarter) {
    std::printf("server memory in quarter %d: median %.0f MiB, peak %.0f MiB\n",
                quarter + 1, Quantile(resident[quarter], 0.5),
                Quantile(resident[quarter], 1));
  }
  // The first quarter is the warm-up.
  Require(Quantile(resident[3], 0.5) <= 1.15 * Quantile(resident[1], 0.5),
          "the server's memory keeps growing");
}

}  // namespace tensorwell::bench
