// libzip pulls every member's data during zip_close, while a producer pushes
// its own. So zip_close runs on a thread, and a Pipe joins the two.

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <mutex>
#include <thread>

#include "absl/strings/match.h"
#include "client/formats/zip.h"
#include "client/formats/zip_source.h"
#include "client/io/scratch.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

constexpr size_t kMaxNameBytes = 65535;
constexpr int kDeflateLevel = 6;

// Hands bytes from one thread to another without holding any.
class Pipe final : public ByteSink {
 public:
  absl::Status Write(absl::Span<const std::byte> bytes) override {
    std::unique_lock lock(mutex_);
    pending_ = bytes;
    changed_.notify_all();
    changed_.wait(lock, [this] { return pending_.empty() || !closed_.ok(); });
    return pending_.empty() ? absl::OkStatus() : closed_;
  }

  // Reads at least one byte.
  absl::StatusOr<int64_t> Read(absl::Span<std::byte> out) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !pending_.empty() || !closed_.ok(); });
    TW_RETURN_IF_ERROR(closed_);
    const size_t count = std::min(out.size(), pending_.size());
    std::memcpy(out.data(), pending_.data(), count);
    pending_.remove_prefix(count);
    if (pending_.empty()) changed_.notify_all();
    return count;
  }

  // Makes the other side fail with `reason`, if that is an error.
  void Close(const absl::Status& reason) {
    const std::lock_guard lock(mutex_);
    closed_.Update(reason);
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  absl::Span<const std::byte> pending_;
  absl::Status closed_;
};

// The next `size` bytes of a pipe.
class PipedMember final : public ZipSource {
 public:
  PipedMember(int64_t size, Pipe& pipe)
      : ZipSource(size, ZIP_SOURCE_SUPPORTS_READABLE),
        missing_(size),
        pipe_(pipe) {}

 private:
  absl::StatusOr<int64_t> Run(zip_source_cmd_t command,
                              absl::Span<std::byte> data) override {
    if (command != ZIP_SOURCE_READ || missing_ == 0) return 0;
    TW_ASSIGN_OR_RETURN(const int64_t count,
                        pipe_.Read(data.subspan(0, missing_)));
    missing_ -= count;
    return count;
  }

  int64_t missing_;
  Pipe& pipe_;
};

class Output final : public ZipSource {
 public:
  explicit Output(ByteSink& out)
      : ZipSource(0, ZIP_SOURCE_SUPPORTS_WRITABLE), out_(out) {}

 private:
  absl::StatusOr<int64_t> Run(zip_source_cmd_t command,
                              absl::Span<std::byte> data) override {
    if (command == ZIP_SOURCE_SEEK_WRITE) return Seek(data, size_, position_);
    if (command == ZIP_SOURCE_TELL_WRITE) return position_;
    if (command != ZIP_SOURCE_WRITE) return 0;
    TW_RETURN_IF_ERROR(out_.WriteAt(position_, data));
    position_ += std::ssize(data);
    size_ = std::max(size_, position_);
    return data.size();
  }

  ByteSink& out_;
  int64_t position_ = 0;
  int64_t size_ = 0;
};

absl::Status Add(zip_t* zip, const ZipMember& member, ZipSource& data) {
  if (member.name.size() > kMaxNameBytes ||
      absl::StrContains(member.name, '\0')) {
    return Invalid("a zip cannot hold the name ", Quote(member.name));
  }
  zip_source_t* handle = data.NewHandle();
  const int64_t index =
      zip_file_add(zip, member.name.c_str(), handle, ZIP_FL_ENC_GUESS);
  if (index < 0) zip_source_free(handle);
  if (index < 0 ||
      zip_set_file_compression(
          zip, index, member.compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
          member.compressed ? kDeflateLevel : 0) != 0) {
    return InContext(Quote(member.name), data.Explain(zip_get_error(zip)));
  }
  return absl::OkStatus();
}

absl::Status WriteSeekable(absl::Span<const ZipMember> members,
                           IndexedProducer produce, ByteSink& out) {
  Pipe pipe;
  std::deque<PipedMember> piped;
  Output output(out);
  TW_ASSIGN_OR_RETURN(ZipHandle zip,
                      output.OpenArchive(ZIP_CREATE | ZIP_TRUNCATE));
  for (const ZipMember& member : members) {
    TW_RETURN_IF_ERROR(
        Add(zip.get(), member, piped.emplace_back(member.size, pipe)));
  }

  absl::Status written;
  std::thread writer([&] {
    zip_t* closing = zip.release();
    if (zip_close(closing) == 0) return;
    written = output.Explain(zip_get_error(closing));
    zip_discard(closing);
    pipe.Close(written);
  });
  absl::Status produced;
  for (size_t i = 0; i < members.size() && produced.ok(); ++i) {
    produced = ProduceExactly(
        members[i].size, [&](ByteSink& sink) { return produce(i, sink); },
        pipe);
  }
  pipe.Close(produced);
  writer.join();
  return produced.ok() ? written : produced;
}

}  // namespace

absl::Status WriteZip(absl::Span<const ZipMember> members,
                      IndexedProducer produce, ByteSink& out) {
  if (members.empty()) {
    // libzip writes nothing at all. This is the closing record, alone.
    return out.Write(AsBytes(std::string("PK\5\6").append(18, '\0')));
  }
  if (out.seekable()) return WriteSeekable(members, produce, out);
  Scratch scratch;
  TW_RETURN_IF_ERROR(WriteSeekable(members, produce, scratch));
  return CopyBytes(scratch, out);
}

}  // namespace tensorwell
