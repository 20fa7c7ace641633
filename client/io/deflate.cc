#include "client/io/deflate.h"

#include <algorithm>
#include <new>
#include <utility>

#include "core/base/status.h"

namespace tensorwell {
namespace {

constexpr int64_t kZlibBufferBytes = 64 << 10;

// zlib takes the framing from the number of window bits.
int WindowBits(Framing framing) {
  return framing == Framing::kGzip ? MAX_WBITS + 16 : -MAX_WBITS;
}

}  // namespace

Deflater::Deflater(Framing framing, ByteSink& out)
    : out_(out), buffer_(kZlibBufferBytes, '\0') {
  if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                   WindowBits(framing),
                   /*memLevel=*/8, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

absl::Status Deflater::Write(absl::Span<const std::byte> bytes) {
  // zlib counts in 32 bits.
  for (size_t at = 0; at < bytes.size(); at += kStreamChunkBytes) {
    TW_RETURN_IF_ERROR(
        Compress(bytes.subspan(at, kStreamChunkBytes), Z_NO_FLUSH));
  }
  return absl::OkStatus();
}

absl::Status Deflater::Compress(absl::Span<const std::byte> bytes, int flush) {
  stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream_.avail_in = bytes.size();
  do {
    stream_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
    stream_.avail_out = buffer_.size();
    deflate(&stream_, flush);
    TW_RETURN_IF_ERROR(
        out_.Write(AsBytes(buffer_).first(buffer_.size() - stream_.avail_out)));
  } while (stream_.avail_out == 0);
  return absl::OkStatus();
}

Inflater::Inflater(Framing framing, SharedSource in) : in_(std::move(in)) {
  if (inflateInit2(&stream_, WindowBits(framing)) != Z_OK)
    throw std::bad_alloc();
}

absl::StatusOr<size_t> Inflater::Read(absl::Span<std::byte> out) {
  size_t count = 0;
  for (int result = Z_OK; result != Z_STREAM_END && count < out.size();) {
    if (stream_.avail_in == 0) {
      buffer_.resize(std::min(kZlibBufferBytes, in_->size() - buffered_));
      TW_RETURN_IF_ERROR(in_->Read(buffered_, AsWritableBytes(buffer_)));
      buffered_ += std::ssize(buffer_);
      stream_.next_in = reinterpret_cast<const Bytef*>(buffer_.data());
      stream_.avail_in = buffer_.size();
    }
    const absl::Span<std::byte> room = out.subspan(count, kStreamChunkBytes);
    stream_.next_out = reinterpret_cast<Bytef*>(room.data());
    stream_.avail_out = room.size();
    result = inflate(&stream_, Z_NO_FLUSH);
    count += room.size() - stream_.avail_out;
    if (result == Z_MEM_ERROR) throw std::bad_alloc();
    if (result != Z_OK && result != Z_STREAM_END) {
      return Invalid("the compressed data is ",
                     result == Z_BUF_ERROR ? "cut short" : "damaged");
    }
  }
  return count;
}

}  // namespace tensorwell
