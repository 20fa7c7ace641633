// Where the bytes of a file come from and go to.
#ifndef TENSORWELL_CLIENT_IO_BYTES_H_
#define TENSORWELL_CLIENT_IO_BYTES_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace tensorwell {

// How much is moved at a time when data is streamed.
inline constexpr int64_t kStreamChunkBytes = int64_t{1} << 20;

inline absl::Span<const std::byte> AsBytes(absl::string_view text) {
  return {reinterpret_cast<const std::byte*>(text.data()), text.size()};
}

inline absl::Span<std::byte> AsWritableBytes(std::string& text) {
  return {reinterpret_cast<std::byte*>(text.data()), text.size()};
}

// Bytes that can be read in any order, by one thread at a time.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  virtual int64_t size() const = 0;

  // Fills `out`. A range past the end is InvalidArgument.
  absl::Status Read(int64_t offset, absl::Span<std::byte> out);

  // Checks the range before it allocates.
  absl::StatusOr<std::string> ReadString(int64_t offset, int64_t length);

  // The first `length` bytes, or all if there are fewer.
  absl::StatusOr<std::string> ReadStart(int64_t length);

  absl::Status CheckRange(int64_t offset, int64_t length) const;

 private:
  // The range is inside the source and not empty.
  virtual absl::Status ReadChecked(int64_t offset,
                                   absl::Span<std::byte> out) = 0;
};

using SharedSource = std::shared_ptr<ByteSource>;

// The size of a whole file, if its `start` tells that. Who passes one promises
// to read the file in order, which spares a pipe its copy (see stream.h).
using DeclaredSize = std::function<std::optional<int64_t>(ByteSource& start)>;

// "-" is standard input. A pipe is read as by SourceOfStream.
absl::StatusOr<SharedSource> OpenFile(const std::string& path,
                                      const DeclaredSize& declared_size = {});

// Opens any number of files within the process's limit on open ones: only the
// file that was read last stays open, and another is opened again when its turn
// comes. Only one thread at a time may read the files of a group.
class FileGroup {
 public:
  FileGroup();

  // As OpenFile. The source may outlive the group. It refuses to read once the
  // path leads to a changed file.
  absl::StatusOr<SharedSource> Open(const std::string& path);

 private:
  struct OpenMember;

  std::shared_ptr<OpenMember> open_;
};

SharedSource MemorySource(std::string bytes);

// Refuses a range that `whole` does not hold.
absl::StatusOr<SharedSource> PartOf(SharedSource whole, int64_t offset,
                                    int64_t length);

class ByteSink {
 public:
  virtual ~ByteSink() = default;

  // Appends.
  virtual absl::Status Write(absl::Span<const std::byte> bytes) = 0;
};

class StringSink final : public ByteSink {
 public:
  absl::Status Write(absl::Span<const std::byte> bytes) override;

  std::string& bytes() { return bytes_; }

 private:
  std::string bytes_;
};

// Appends all of `from` to `to`, in bounded memory.
absl::Status CopyBytes(ByteSource& from, ByteSink& to);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_IO_BYTES_H_
