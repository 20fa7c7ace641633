// The elements of a manifest's tensors, from a server.
#ifndef TENSORWELL_CLIENT_MODELS_GENERATOR_H_
#define TENSORWELL_CLIENT_MODELS_GENERATOR_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cpp/client.h"
#include "client/formats/tensor.h"
#include "client/io/bytes.h"
#include "client/models/manifest.h"

namespace tensorwell {

// Streams large tensors and fetches small ones ahead, many at a time, in a few
// tens of MiB. Tensors of one element size should be asked for in order.
class Generator {
 public:
  // `manifest` must outlive the generator.
  static absl::StatusOr<Generator> Create(Client client, Manifest& manifest);

  const Manifest& manifest() const { return *manifest_; }

  // One for each tensor of the manifest. A kept one has only its name.
  const std::vector<TensorInfo>& infos() const { return infos_; }

  double total_bytes() const;

  // Makes Write put a digest in the manifest where it has none.
  void RecordDigests() { record_digests_ = true; }

  // Makes Write tell `advance` of the bytes that it writes.
  void OnProgress(std::function<void(size_t)> advance) {
    advance_ = std::move(advance);
  }

  // Makes the Write of the last tensor call `finish`, and fail if that does.
  // Every digest is then known, and no output is in its place yet.
  void AfterLastTensor(std::function<absl::Status()> finish) {
    finish_ = std::move(finish);
  }

  // Writes a tensor that has a spec. Ends with DATA_LOSS if the manifest has
  // another digest for it.
  absl::Status Write(size_t index, ByteSink& out);

 private:
  struct Slot {
    int64_t bytes = 0;
    bool requested = false;
    std::optional<Tensor> fetched;
  };

  Generator(Client client, Manifest& manifest);

  absl::Status Measure(size_t index);
  absl::Status FetchAhead(size_t first);
  absl::Status WriteAndHash(size_t index, ByteSink& out);

  Client client_;
  Manifest* manifest_;
  std::vector<TensorInfo> infos_;
  std::vector<Slot> slots_;
  size_t unwritten_;
  std::function<absl::Status()> finish_ = absl::OkStatus;
  bool record_digests_ = false;
  std::function<void(size_t)> advance_ = [](size_t) {};
};

// The SHA-256 of a spec's tensor, which the engine computes.
absl::StatusOr<std::string> DigestOf(const Client& client,
                                     const v1::TensorSpec& spec);

// DATA_LOSS if the manifest pins another digest than the one that the spec
// gives.
absl::Status CheckPinnedDigest(const ManifestTensor& tensor,
                               absl::string_view digest);

// Replaces the digest of each tensor that has a spec. The server computes them,
// and sends no elements.
absl::Status PinDigests(const Client& client, Manifest& manifest);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_GENERATOR_H_
