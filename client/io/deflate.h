// zlib's streams, on sources and sinks.
#ifndef TENSORWELL_CLIENT_IO_DEFLATE_H_
#define TENSORWELL_CLIENT_IO_DEFLATE_H_

#include <zlib.h>

#include <string>

#include "absl/status/statusor.h"
#include "client/io/bytes.h"

namespace tensorwell {

enum class Framing {
  kBare,  // As inside a zip.
  kGzip,  // Written with no name or time, so the bytes are reproducible.
};

// Compresses what is written to it into `out`.
class Deflater final : public ByteSink {
 public:
  Deflater(Framing framing, ByteSink& out);
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;
  ~Deflater() override { deflateEnd(&stream_); }

  absl::Status Write(absl::Span<const std::byte> bytes) override;

  // Writes the stream's end, without which no reader takes it for whole. A
  // second call writes nothing.
  absl::Status Finish() { return Compress({}, Z_FINISH); }

 private:
  absl::Status Compress(absl::Span<const std::byte> bytes, int flush);

  ByteSink& out_;
  z_stream stream_ = {};
  std::string buffer_;
};

// Decompresses the stream that `in` starts with.
class Inflater {
 public:
  Inflater(Framing framing, SharedSource in);
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  // Fills `out`, unless the stream ends first. Returns the number of bytes.
  absl::StatusOr<size_t> Read(absl::Span<std::byte> out);

  // How many bytes of `in` have been used.
  int64_t offset() const { return buffered_ - stream_.avail_in; }

  // Goes on to a stream that starts where the last one ended.
  void Restart() { inflateReset(&stream_); }

 private:
  SharedSource in_;
  int64_t buffered_ = 0;  // Of `in_`, so far.
  z_stream stream_ = {};
  std::string buffer_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_IO_DEFLATE_H_
