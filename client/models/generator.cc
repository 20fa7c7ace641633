#include "client/models/generator.h"

#include <memory>
#include <string>
#include <utility>

#include "client/cpp/derived.h"
#include "client/models/parallel.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/digest/sha256.h"

namespace tensorwell {
namespace {

// Up to this size a round trip costs about as much as the elements do.
constexpr int64_t kSmallTensorBytes = int64_t{1} << 20;
constexpr int64_t kBatchBytes = int64_t{8} << 20;
constexpr size_t kBatchTensors = 1024;

absl::StatusOr<v1::DescribeResponse> Describe(const Client& client,
                                              const v1::TensorSpec& spec,
                                              bool sha256) {
  v1::DescribeRequest request;
  *request.mutable_spec() = spec;
  request.set_sha256(sha256);
  return client.Describe(request);
}

}  // namespace

Generator::Generator(Client client, Manifest& manifest)
    : client_(std::move(client)),
      manifest_(&manifest),
      infos_(manifest.tensors.size()),
      slots_(manifest.tensors.size()),
      unwritten_(IndicesWithSpec(manifest).size()) {}

absl::StatusOr<Generator> Generator::Create(Client client, Manifest& manifest) {
  Generator generator(std::move(client), manifest);
  TW_RETURN_IF_ERROR(OverlapCalls(manifest.tensors.size(), [&](size_t i) {
    return InTensor(manifest.tensors[i].name, generator.Measure(i));
  }));
  return generator;
}

absl::Status Generator::Measure(size_t index) {
  const ManifestTensor& tensor = manifest_->tensors[index];
  TensorInfo& info = infos_[index];
  info.name = tensor.name;
  info.block_type = tensor.block_type;
  if (!tensor.spec) return absl::OkStatus();

  const v1::TensorSpec& spec = *tensor.spec;
  info.dtype = spec.dtype();
  info.shape.assign(spec.shape().begin(), spec.shape().end());
  // The strategy may supply the dtype, and an operand the shape.
  if (FindDType(info.dtype) == nullptr || info.shape.empty()) {
    TW_ASSIGN_OR_RETURN(const v1::DescribeResponse resolved,
                        Describe(client_, derived::WithoutLargeOperands(spec),
                                 /*sha256=*/false));
    info.dtype = resolved.spec().dtype();
    info.shape.assign(resolved.shape().begin(), resolved.shape().end());
  }
  TW_ASSIGN_OR_RETURN(slots_[index].bytes, ByteSizeOf(info));
  return absl::OkStatus();
}

double Generator::total_bytes() const {
  double total = 0;
  for (const Slot& slot : slots_) total += static_cast<double>(slot.bytes);
  return total;
}

absl::Status Generator::FetchAhead(size_t first) {
  // A safetensors file stores wider elements first, so other sizes may be far
  // off.
  const int element_size = InfoOf(infos_[first].dtype).size;
  std::vector<size_t> batch;
  int64_t bytes = 0;
  for (size_t i = first;
       i < slots_.size() && batch.size() < kBatchTensors && bytes < kBatchBytes;
       ++i) {
    if (manifest_->tensors[i].spec && !slots_[i].requested &&
        slots_[i].bytes <= kSmallTensorBytes &&
        InfoOf(infos_[i].dtype).size == element_size) {
      slots_[i].requested = true;
      batch.push_back(i);
      bytes += slots_[i].bytes;
    }
  }
  return OverlapCalls(batch.size(), [&](size_t i) {
    const ManifestTensor& tensor = manifest_->tensors[batch[i]];
    absl::StatusOr<Tensor> filled = client_.Fill(*tensor.spec);
    if (!filled.ok()) return InTensor(tensor.name, filled.status());
    slots_[batch[i]].fetched = *std::move(filled);
    return absl::OkStatus();
  });
}

absl::Status Generator::Write(size_t index, ByteSink& out) {
  TW_RETURN_IF_ERROR(WriteAndHash(index, out));
  return --unwritten_ == 0 ? finish_() : absl::OkStatus();
}

absl::Status Generator::WriteAndHash(size_t index, ByteSink& out) {
  ManifestTensor& tensor = manifest_->tensors[index];
  Slot& slot = slots_[index];
  if (slot.bytes <= kSmallTensorBytes && !slot.requested) {
    TW_RETURN_IF_ERROR(FetchAhead(index));
  }

  std::optional<Sha256> hash;
  if (record_digests_ || !tensor.sha256.empty()) hash.emplace();
  const auto write = [&](absl::Span<const std::byte> bytes) {
    if (hash) hash->Add(bytes);
    advance_(bytes.size());
    return out.Write(bytes);
  };
  const std::optional<Tensor> fetched =
      std::exchange(slot.fetched, std::nullopt);
  TW_RETURN_IF_ERROR(InTensor(
      tensor.name,
      fetched ? write(fetched->bytes())
              : client_.FillChunks(*tensor.spec, [&](const Chunk& chunk) {
                  return write(chunk.bytes);
                })));
  if (!hash) return absl::OkStatus();

  TW_ASSIGN_OR_RETURN(std::string digest, hash->Hex());
  TW_RETURN_IF_ERROR(InTensor(tensor.name, CheckPinnedDigest(tensor, digest)));
  tensor.sha256 = std::move(digest);
  return absl::OkStatus();
}

absl::StatusOr<std::string> DigestOf(const Client& client,
                                     const v1::TensorSpec& spec) {
  TW_ASSIGN_OR_RETURN(const auto described,
                      Describe(client, spec, /*sha256=*/true));
  return described.sha256();
}

absl::Status CheckPinnedDigest(const ManifestTensor& tensor,
                               absl::string_view digest) {
  if (tensor.sha256.empty() || tensor.sha256 == digest) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(
      "its spec gives the SHA-256 ", digest, ", not the pinned ", tensor.sha256,
      "; if the spec was edited on purpose, run `tensorwell pin`"));
}

absl::Status PinDigests(const Client& client, Manifest& manifest) {
  return OverlapCalls(manifest.tensors.size(), [&](size_t i) {
    ManifestTensor& tensor = manifest.tensors[i];
    if (!tensor.spec) return absl::OkStatus();
    const auto digest = DigestOf(client, *tensor.spec);
    if (digest.ok()) tensor.sha256 = *digest;
    return InTensor(tensor.name, digest.status());
  });
}

}  // namespace tensorwell
