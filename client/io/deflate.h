#ifndef TENSORWELL_CLIENT_IO_DEFLATE_H_
#define TENSORWELL_CLIENT_IO_DEFLATE_H_

#include <zlib.h>

#include <string>

#include "absl/status/status.h"
#include "client/io/bytes.h"

namespace tensorwell {

// Compresses what is written to it into `out`.
class Deflater final : public ByteSink {
 public:
  enum Framing {
    kBare,  // As inside a zip.
    kGzip,  // With neither a name nor a time, so the bytes are reproducible.
  };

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

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_IO_DEFLATE_H_
