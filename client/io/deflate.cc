#include "client/io/deflate.h"

#include <new>

#include "core/base/status.h"

namespace tensorwell {

Deflater::Deflater(Framing framing, ByteSink& out)
    : out_(out), buffer_(64 << 10, '\0') {
  // zlib takes the framing from the number of window bits.
  const int window_bits = framing == kGzip ? MAX_WBITS + 16 : -MAX_WBITS;
  if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_bits,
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

}  // namespace tensorwell
