#include "client/io/scratch.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "client/io/errors.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

std::string TemporaryFolder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

absl::Status ScratchStatus(int error) {
  if (error == 0) return absl::OkStatus();
  return InContext(
      "this much data needs a temporary file (set TMPDIR to choose its folder)",
      WriteStatus(error, TemporaryFolder()));
}

}  // namespace

absl::Status Scratch::WriteAt(int64_t offset,
                              absl::Span<const std::byte> bytes) {
  if (bytes.empty()) return absl::OkStatus();
  const int64_t size = std::max(size_, offset + std::ssize(bytes));
  if (!file_.is_open() && size > kBytesInMemory) {
    TW_RETURN_IF_ERROR(MoveToFile());
  }
  size_ = size;
  if (file_.is_open()) return ScratchStatus(file_.Write(bytes, offset));
  memory_.resize(size_);
  std::memcpy(memory_.data() + offset, bytes.data(), bytes.size());
  return absl::OkStatus();
}

absl::Status Scratch::ReadChecked(int64_t offset, absl::Span<std::byte> out) {
  if (file_.is_open()) return ScratchStatus(file_.ReadAt(offset, out));
  std::memcpy(out.data(), memory_.data() + offset, out.size());
  return absl::OkStatus();
}

absl::Status Scratch::MoveToFile() {
  std::string path = TemporaryFolder() + "/tensorwell-XXXXXX";
  file_ = Descriptor(mkostemp(path.data(), O_CLOEXEC));
  if (!file_.is_open()) return ScratchStatus(errno);
  unlink(path.c_str());
  const std::string held = std::move(memory_);
  return ScratchStatus(file_.Write(AsBytes(held)));
}

}  // namespace tensorwell
