// Sources and sinks that are one function.
#ifndef TENSORWELL_CLIENT_IO_CALLBACKS_H_
#define TENSORWELL_CLIENT_IO_CALLBACKS_H_

#include <memory>
#include <utility>

#include "client/io/bytes.h"

namespace tensorwell {

// `size` bytes, of which `read(offset, out)` fills `out`. The range is inside
// the source and not empty.
template <typename Reader>
SharedSource CallbackSource(int64_t size, Reader read) {
  struct Source final : ByteSource {
    Source(int64_t size, Reader read) : bytes(size), reader(std::move(read)) {}
    int64_t size() const override { return bytes; }
    absl::Status ReadChecked(int64_t offset,
                             absl::Span<std::byte> out) override {
      return reader(offset, out);
    }
    int64_t bytes;
    Reader reader;
  };
  return std::make_shared<Source>(size, std::move(read));
}

// Passes what is written to `write(bytes)`.
template <typename Writer>
class CallbackSink final : public ByteSink {
 public:
  explicit CallbackSink(Writer write) : write_(std::move(write)) {}

  absl::Status Write(absl::Span<const std::byte> bytes) override {
    return write_(bytes);
  }

 private:
  Writer write_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_IO_CALLBACKS_H_
