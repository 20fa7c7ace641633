// The C++ client of a Tensorwell server.
//
//   absl::StatusOr<Client> client = Client::Connect("127.0.0.1:50051");
//   absl::StatusOr<v1::TensorSpec> spec =
//       ParseSpec(R"({"shape": [2, 3], "normal": {"std": 2}})");
//   absl::StatusOr<Tensor> tensor = client->Fill(*spec);
#ifndef TENSORWELL_CLIENT_CPP_CLIENT_H_
#define TENSORWELL_CLIENT_CPP_CLIENT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "client/cpp/derived.h"
#include "client/cpp/parse.h"
#include "client/cpp/tensor.h"
#include "tensorwell/v1/service.pb.h"

namespace grpc {
class Channel;
}

namespace tensorwell {

class Connection;

// All in PEM.
struct ClientTls {
  // The authorities to trust. Empty: the system's.
  std::string ca = {};
  // The client's own certificate chain and its key, for mutual TLS.
  std::string certificate = {};
  std::string key = {};
  // The name to expect in the server's certificate. Empty: the address's host.
  std::string server_name = {};
};

struct ClientOptions {
  // Absent: plaintext.
  std::optional<ClientTls> tls = {};
  // A bearer token to send with each call.
  std::string token = {};
  // The most that one method call may take, retries included.
  absl::Duration timeout = absl::InfiniteDuration();
  // How long to keep trying once a server that has answered this client goes
  // away. Each step forward starts it anew.
  absl::Duration resume_timeout = absl::Seconds(30);
};

// A run of a tensor's elements. Its spans last until the consumer returns.
struct Chunk {
  ShapeView shape;  // Of the whole slice.
  DType dtype;
  int64_t offset;  // Row-major index in the slice of the first element.
  int64_t total;   // Elements in the whole slice.
  absl::Span<const std::byte> bytes;  // Aligned for the dtype.
};

struct DetOptions {
  // Absent: on for integer and bool matrices, and for each matrix of floats
  // that needs it to have six right digits.
  std::optional<bool> exact = {};
  // Also estimates each matrix's reciprocal condition number.
  bool rcond = false;
  // Also gives each determinant's condition number, which scaling rows or
  // columns does not change.
  bool condition = false;
  // The float dtype that determinants are rounded to; exact ones only once.
  DType round_to = v1::FLOAT64;
};

// How close a tensor must come: docs/checking.md. By default it must be equal.
struct CheckOptions {
  // For a product: the dtype in which the kernel adds. The next three need it.
  DType accumulate = v1::DTYPE_UNSPECIFIED;
  bool proven = false;
  v1::CheckOptions::Precision input_precision = {};
  // Absent: true where bfloat16 takes part.
  std::optional<bool> flush_to_zero = {};
  // Otherwise: how many values of the dtype an element may be away.
  uint64_t ulps = 0;
  // Judges about this many elements. 0: all.
  int64_t sample = 0;
  // Without `accumulate` or `ulps`: -0 differs from 0, and NaNs by their bits.
  bool bit_exact = false;
  // Lets a verdict pass that a wrong tensor would have got too.
  bool allow_weak = false;
  // Where a kernel of 16 bits or fewer may round to its narrow dtype.
  v1::CheckOptions::Rounding rounding = {};
};

// Consumers run on the calling thread, in order, and at least once. An error
// that one returns ends the call and becomes its result.
using ChunkConsumer = absl::FunctionRef<absl::Status(const Chunk&)>;
using DetConsumer = absl::FunctionRef<absl::Status(const v1::DetResponse&)>;

// Methods block, are safe on many threads, and carry on where they were if the
// server goes away and it or a replica comes back. Copies share a connection.
class Client {
 public:
  // `address` is HOST:PORT, a comma-separated list of them, or unix:PATH. Calls
  // take turns over all the replicas that it stands for. Nothing is dialled
  // before the first call, which fails within seconds if no server is there.
  static absl::StatusOr<Client> Connect(absl::string_view address,
                                        const ClientOptions& options = {});

  // Calls over a channel made elsewhere; `options.tls` is not used.
  static Client FromChannel(std::shared_ptr<grpc::Channel> channel,
                            const ClientOptions& options = {});

  // A whole tensor, or the slice that `request` names. A request's `encoding`
  // is ignored by all fills. With an `offset` or a `count` the result is flat.
  absl::StatusOr<Tensor> Fill(const v1::TensorSpec& spec) const;
  absl::StatusOr<Tensor> Fill(const v1::FillRequest& request) const;

  // The same into `out`, which must have just the size of the result. T must
  // match the dtype, or be std::byte.
  template <typename T>
  absl::Status FillInto(const v1::FillRequest& request,
                        absl::Span<T> out) const {
    static_assert(Element<T> || std::is_same_v<T, std::byte>);
    return FillBytes(
        request, kDTypeOf<T>,
        {reinterpret_cast<std::byte*>(out.data()), out.size() * sizeof(T)});
  }
  template <typename T>
  absl::Status FillInto(const v1::TensorSpec& spec, absl::Span<T> out) const {
    return FillInto(RequestFor(spec), out);
  }

  // The same chunk by chunk, in bounded memory.
  absl::Status FillChunks(const v1::TensorSpec& spec,
                          ChunkConsumer consume) const;
  absl::Status FillChunks(const v1::FillRequest& request,
                          ChunkConsumer consume) const;
  // A Bernoulli fill that reads `probabilities` only as it needs them.
  absl::Status FillChunks(const v1::FillRequest& request,
                          const TensorSource& probabilities,
                          ChunkConsumer consume) const;

  absl::StatusOr<v1::DescribeResponse> Describe(
      const v1::DescribeRequest& request) const;
  // The same, and tells how far the measuring has come.
  absl::StatusOr<v1::DescribeResponse> Describe(
      const v1::DescribeRequest& request,
      absl::FunctionRef<void(const v1::DescribeProgress&)> observe) const;

  // The determinants of matrices [..., M, M] of any size, in one answer.
  absl::StatusOr<v1::DetResponse> Det(const TensorView& matrices,
                                      const DetOptions& options = {}) const;
  absl::StatusOr<v1::DetResponse> Det(const v1::TensorSpec& spec,
                                      const DetOptions& options = {}) const;

  // The same a few matrices at a time, in bounded memory.
  absl::Status DetChunks(const TensorSource& matrices,
                         const DetOptions& options, DetConsumer consume) const;
  absl::Status DetChunks(const v1::TensorSpec& spec, const DetOptions& options,
                         DetConsumer consume) const;

  // Judges `actual` against the tensor of `expected`. One that fails is no
  // error: see `passed` and `text` in the response. Operands may be larger than
  // a request, and are not copied again if `expected` is moved in.
  absl::StatusOr<v1::CheckResponse> Check(
      const TensorView& actual, v1::TensorSpec expected,
      const CheckOptions& options = {}) const;
  absl::StatusOr<v1::CheckResponse> Check(
      const TensorSource& actual, v1::TensorSpec expected,
      const CheckOptions& options = {}) const;

  // The same for a formula, which holds the tensors under test itself.
  // client/cpp/ops.h builds one.
  absl::StatusOr<v1::CheckResponse> Check(
      v1::Formula formula, const CheckOptions& options = {}) const;

  // The same against the determinants of `matrices`, which are a spec or a
  // tensor. `options.accumulate` is the dtype in which the kernel eliminates.
  absl::StatusOr<v1::CheckResponse> CheckDet(const TensorView& actual,
                                             derived::Operand matrices,
                                             const CheckOptions& options) const;
  absl::StatusOr<v1::CheckResponse> CheckDet(const TensorSource& actual,
                                             derived::Operand matrices,
                                             const CheckOptions& options) const;

  absl::StatusOr<std::vector<v1::PlannedTensor>> Plan(
      const v1::PlanRequest& request) const;

  absl::StatusOr<v1::GetInfoResponse> GetInfo() const;

  // OK if the server is serving. Asks once, and never waits for a restart.
  absl::Status CheckHealth() const;

 private:
  friend class Connection;

  explicit Client(std::shared_ptr<Connection> connection);

  static v1::FillRequest RequestFor(const v1::TensorSpec& spec);

  // DTYPE_UNSPECIFIED accepts any dtype.
  absl::Status FillBytes(const v1::FillRequest& request, DType dtype,
                         absl::Span<std::byte> out) const;

  std::shared_ptr<Connection> connection_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_CLIENT_H_
