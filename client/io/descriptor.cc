#include "client/io/descriptor.h"

#include <unistd.h>

#include <cerrno>

namespace tensorwell {

int Descriptor::ReadAt(int64_t offset, absl::Span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t count = pread(number_, out.data(), out.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return count == 0 ? ENODATA : errno;
    out.remove_prefix(count);
    offset += count;
  }
  return 0;
}

int Descriptor::Write(absl::Span<const std::byte> bytes,
                      std::optional<int64_t> offset) const {
  while (!bytes.empty()) {
    const ssize_t count =
        offset ? pwrite(number_, bytes.data(), bytes.size(), *offset)
               : write(number_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return errno;
    bytes.remove_prefix(count);
    if (offset) *offset += count;
  }
  return 0;
}

int Descriptor::Close() {
  return is_open() && close(std::exchange(number_, -1)) != 0 ? errno : 0;
}

}  // namespace tensorwell
