#include "client/formats/packing.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/io/callbacks.h"
#include "core/base/status.h"
#include "core/tensor/nibbles.h"

namespace tensorwell {
namespace {

bool IsStoredInPairs(const TensorInfo& info) {
  return InfoOf(info.dtype).bits == 4;
}

absl::Status ReadNibbles(ByteSource& packed, int64_t offset,
                         absl::Span<std::byte> out) {
  const int64_t skipped = offset % 2;
  TW_ASSIGN_OR_RETURN(
      const std::string pairs,
      packed.ReadString(offset / 2, (skipped + std::ssize(out) + 1) / 2));
  for (size_t k = 0; k < out.size(); ++k)
    out[k] = NibbleAt(AsBytes(pairs).data(), skipped + k);
  return absl::OkStatus();
}

class PackingSink final : public ByteSink {
 public:
  explicit PackingSink(ByteSink& out) : out_(out) {}

  absl::Status Write(absl::Span<const std::byte> elements) override {
    if (elements.empty()) return absl::OkStatus();
    pairs_.clear();
    if (odd_) {
      pairs_.push_back(*odd_ | elements.front() << 4);
      elements.remove_prefix(1);
    }
    const size_t start = pairs_.size();
    pairs_.resize(start + elements.size() / 2);
    PackNibbles(elements, pairs_.data() + start);
    odd_ = elements.size() % 2 != 0 ? std::optional(elements.back())
                                    : std::nullopt;
    return out_.Write(pairs_);
  }

  absl::Status Finish() {
    return odd_ ? out_.Write({&*odd_, 1}) : absl::OkStatus();
  }

 private:
  ByteSink& out_;
  std::vector<std::byte> pairs_;
  std::optional<std::byte> odd_;  // An element that waits for its partner.
};

}  // namespace

absl::StatusOr<int64_t> PackedSizeOf(const TensorInfo& info) {
  TW_ASSIGN_OR_RETURN(const int64_t size, ByteSizeOf(info));
  return IsStoredInPairs(info) ? size - size / 2 : size;
}

absl::Status CheckPackedSize(const TensorInfo& info, int64_t stored_bytes) {
  TW_ASSIGN_OR_RETURN(const int64_t size, PackedSizeOf(info));
  return CheckStoredSize(info, size, stored_bytes);
}

absl::StatusOr<TensorReader> ReadPacked(TensorInfo info, SharedSource stored) {
  TW_RETURN_IF_ERROR(CheckPackedSize(info, stored->size()));
  if (IsStoredInPairs(info)) {
    stored = CallbackSource(
        *ByteSizeOf(info), [stored](int64_t offset, absl::Span<std::byte> out) {
          return ReadNibbles(*stored, offset, out);
        });
  }
  return TensorReader::Create(std::move(info), std::move(stored));
}

SharedSource LowNibbles(SharedSource elements) {
  const int64_t size = elements->size();
  return CallbackSource(size, [elements = std::move(elements)](
                                  int64_t offset, absl::Span<std::byte> out) {
    absl::Status status = elements->Read(offset, out);
    for (std::byte& element : out) element &= std::byte{0xF};
    return status;
  });
}

absl::Status WritePacked(const TensorInfo& info, ElementProducer produce,
                         ByteSink& out) {
  TW_ASSIGN_OR_RETURN(const int64_t size, ByteSizeOf(info));
  if (!IsStoredInPairs(info)) return ProduceExactly(size, produce, out);
  PackingSink packing(out);
  TW_RETURN_IF_ERROR(ProduceExactly(size, produce, packing));
  return packing.Finish();
}

}  // namespace tensorwell
