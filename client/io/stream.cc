#include "client/io/stream.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "client/io/scratch.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

// An upload that broke off goes on from what was in flight.
constexpr size_t kKeptChunks = 32;

class OnePassSource final : public ByteSource {
 public:
  // `start` is a whole number of chunks, and `rest` follows it.
  OnePassSource(SharedSource start, ByteStream rest, int64_t size)
      : start_(std::move(start)),
        rest_(std::move(rest)),
        size_(size),
        taken_(start_->size()) {}

  int64_t size() const override { return size_; }

 private:
  absl::Status ReadChecked(int64_t offset, absl::Span<std::byte> out) override {
    while (!out.empty()) {
      const int64_t skipped = offset % kStreamChunkBytes;
      const auto part = out.subspan(0, kStreamChunkBytes - skipped);
      if (offset < start_->size()) {
        TW_RETURN_IF_ERROR(start_->Read(offset, part));
      } else {
        TW_ASSIGN_OR_RETURN(const char* chunk, ChunkAt(offset - skipped));
        std::memcpy(part.data(), chunk + skipped, part.size());
      }
      offset += std::ssize(part);
      out.remove_prefix(part.size());
    }
    return absl::OkStatus();
  }

  // Keeps that chunk, but none of those that it passes over.
  absl::StatusOr<const char*> ChunkAt(int64_t offset) {
    if (offset >= taken_) {
      std::string chunk;
      if (kept_.size() == kKeptChunks)
        chunk = std::move(kept_.extract(kept_.begin()).mapped());
      while (status_.ok() && offset >= taken_) status_ = TakeNext(chunk);
      TW_RETURN_IF_ERROR(status_);
      kept_[offset] = std::move(chunk);
    }
    const auto found = kept_.find(offset);
    if (found != kept_.end()) return found->second.data();
    return absl::AbortedError(
        "it is read as it comes, so the call cannot resume that far back; run "
        "it again, or give an uncompressed file");
  }

  absl::Status TakeNext(std::string& chunk) {
    const int64_t missing = size_ - taken_;
    const bool is_last = missing <= kStreamChunkBytes;
    // One more byte shows whether the stream ends.
    chunk.resize(is_last ? missing + 1 : kStreamChunkBytes);
    TW_ASSIGN_OR_RETURN(const int64_t count, rest_(AsWritableBytes(chunk)));
    taken_ += count;
    if (count > missing)
      return Invalid("too long: more follows its ", size_, " bytes");
    if (count == std::min(missing, kStreamChunkBytes)) return absl::OkStatus();
    return Invalid("cut short: it ends after ", taken_, " of its ", size_,
                   " bytes");
  }

  SharedSource start_;
  ByteStream rest_;
  int64_t size_;
  int64_t taken_;                        // From the stream, `start_` included.
  std::map<int64_t, std::string> kept_;  // By offset.
  absl::Status status_;
};

}  // namespace

absl::StatusOr<SharedSource> SourceOfStream(ByteStream stream,
                                            const DeclaredSize& declared_size) {
  static_assert(Scratch::kBytesInMemory % kStreamChunkBytes == 0);
  auto copy = std::make_shared<Scratch>();
  for (std::string chunk(kStreamChunkBytes, '\0');;) {
    TW_ASSIGN_OR_RETURN(const size_t count, stream(AsWritableBytes(chunk)));
    TW_RETURN_IF_ERROR(copy->Write(AsBytes(chunk).first(count)));
    if (count < chunk.size()) return copy;
    if (!declared_size || copy->size() != Scratch::kBytesInMemory) continue;
    if (const auto size = declared_size(*copy); size && *size > copy->size())
      return std::make_shared<OnePassSource>(copy, std::move(stream), *size);
  }
}

}  // namespace tensorwell
