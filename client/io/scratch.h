#ifndef TENSORWELL_CLIENT_IO_SCRATCH_H_
#define TENSORWELL_CLIENT_IO_SCRATCH_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "client/io/bytes.h"
#include "client/io/descriptor.h"

namespace tensorwell {

// Bytes to be read back later. They are kept in memory or, once they are more
// than kBytesInMemory, in a nameless file under $TMPDIR.
class Scratch final : public ByteSource, public ByteSink {
 public:
  static constexpr int64_t kBytesInMemory = int64_t{8} << 20;

  int64_t size() const override { return size_; }

  absl::Status Write(absl::Span<const std::byte> bytes) override {
    return WriteAt(size_, bytes);
  }
  absl::Status WriteAt(int64_t offset, absl::Span<const std::byte> bytes);

 private:
  absl::Status ReadChecked(int64_t offset, absl::Span<std::byte> out) override;
  absl::Status MoveToFile();

  int64_t size_ = 0;
  std::string memory_;
  Descriptor file_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_IO_SCRATCH_H_
