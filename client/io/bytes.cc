#include "client/io/bytes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <tuple>
#include <utility>

#include "client/io/callbacks.h"
#include "client/io/descriptor.h"
#include "client/io/errors.h"
#include "client/io/stream.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

// What shows that a path still leads to the same, unchanged file.
auto VersionOf(const struct stat& file) {
  return std::tuple(file.st_dev, file.st_ino, file.st_size, file.st_mtim.tv_sec,
                    file.st_mtim.tv_nsec);
}

ByteStream StreamOfPipe(Descriptor pipe) {
  return [pipe = std::move(pipe)](
             absl::Span<std::byte> out) -> absl::StatusOr<size_t> {
    size_t filled = 0;
    while (filled < out.size()) {
      const ssize_t count =
          read(pipe.number(), &out[filled], out.size() - filled);
      if (count == 0) break;
      if (count < 0 && errno != EINTR) return ReadStatus(errno);
      if (count > 0) filled += count;
    }
    return filled;
  };
}

absl::StatusOr<SharedSource> Open(const std::string& path,
                                  const DeclaredSize& declared_size) {
  Descriptor file(path == "-" ? dup(STDIN_FILENO)
                              : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status = {};
  if (!file.is_open() || fstat(file.number(), &status) != 0) {
    return ReadStatus(errno);
  }
  // Standard input can be a file that something has read the start of.
  if (!S_ISREG(status.st_mode) || lseek(file.number(), 0, SEEK_CUR) != 0) {
    return SourceOfStream(StreamOfPipe(std::move(file)), declared_size);
  }
  return CallbackSource(
      status.st_size,
      [file = std::move(file)](int64_t offset, absl::Span<std::byte> out) {
        const int error = file.ReadAt(offset, out);
        return error == ENODATA ? Invalid("the file shrank while it was read")
                                : ReadStatus(error);
      });
}

}  // namespace

absl::Status ByteSource::CheckRange(int64_t offset, int64_t length) const {
  if (offset >= 0 && length >= 0 && length <= size() - offset) {
    return absl::OkStatus();
  }
  return Invalid("cut short: ", length, " bytes are needed at offset ", offset,
                 ", but there are ", size(), " in all");
}

absl::Status ByteSource::Read(int64_t offset, absl::Span<std::byte> out) {
  TW_RETURN_IF_ERROR(CheckRange(offset, std::ssize(out)));
  return out.empty() ? absl::OkStatus() : ReadChecked(offset, out);
}

absl::StatusOr<std::string> ByteSource::ReadString(int64_t offset,
                                                   int64_t length) {
  TW_RETURN_IF_ERROR(CheckRange(offset, length));
  std::string bytes(length, '\0');
  TW_RETURN_IF_ERROR(Read(offset, AsWritableBytes(bytes)));
  return bytes;
}

absl::StatusOr<std::string> ByteSource::ReadStart(int64_t length) {
  return ReadString(0, std::min(length, size()));
}

absl::StatusOr<SharedSource> OpenFile(const std::string& path,
                                      const DeclaredSize& declared_size) {
  return NamingInput(path, Open(path, declared_size));
}

struct FileGroup::OpenMember {
  std::string path;
  SharedSource file;
};

FileGroup::FileGroup() : open_(std::make_shared<OpenMember>()) {}

absl::StatusOr<SharedSource> FileGroup::Open(const std::string& path) {
  struct stat status = {};
  if (path == "-" || stat(path.c_str(), &status) != 0 ||
      !S_ISREG(status.st_mode)) {
    return OpenFile(path);  // It cannot be opened twice, if at all.
  }
  const auto read = [path, version = VersionOf(status), open = open_](
                        int64_t offset,
                        absl::Span<std::byte> out) -> absl::Status {
    if (open->path != path) {
      TW_ASSIGN_OR_RETURN(SharedSource file, OpenFile(path));
      struct stat now = {};
      if (stat(path.c_str(), &now) != 0 || VersionOf(now) != version)
        return Invalid(Quote(path), " changed while it was read");
      *open = {path, std::move(file)};
    }
    return open->file->Read(offset, out);
  };
  return CallbackSource(status.st_size, read);
}

SharedSource MemorySource(std::string bytes) {
  const int64_t size = std::ssize(bytes);
  return CallbackSource(size, [bytes = std::move(bytes)](
                                  int64_t offset, absl::Span<std::byte> out) {
    std::memcpy(out.data(), bytes.data() + offset, out.size());
    return absl::OkStatus();
  });
}

absl::StatusOr<SharedSource> PartOf(SharedSource whole, int64_t offset,
                                    int64_t length) {
  TW_RETURN_IF_ERROR(whole->CheckRange(offset, length));
  return CallbackSource(length, [whole = std::move(whole), offset](
                                    int64_t at, absl::Span<std::byte> out) {
    return whole->Read(offset + at, out);
  });
}

absl::Status StringSink::Write(absl::Span<const std::byte> bytes) {
  bytes_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return absl::OkStatus();
}

absl::Status CopyBytes(ByteSource& from, ByteSink& to) {
  std::string chunk;
  for (int64_t offset = 0; offset < from.size(); offset += std::ssize(chunk)) {
    chunk.resize(std::min(kStreamChunkBytes, from.size() - offset));
    TW_RETURN_IF_ERROR(from.Read(offset, AsWritableBytes(chunk)));
    TW_RETURN_IF_ERROR(to.Write(AsBytes(chunk)));
  }
  return absl::OkStatus();
}

}  // namespace tensorwell
