#include <algorithm>
#include <cstdio>
#include <cstring>
#include <utility>

#include "client/io/libarchive.h"
#include "client/io/scratch.h"
#include "client/io/zip.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

// The most that deflate can achieve.
constexpr int64_t kMaxCompressionRatio = 1032;
constexpr int64_t kZipBlockBytes = 64 << 10;

// libarchive does not tell a member's compression, and it normalises the
// Unicode of names, which would rename them. So both are taken from the local
// header, which lies after `earliest` and ends where the data begins.
absl::StatusOr<ZipMember> ReadLocalHeader(ByteSource& file, int64_t earliest,
                                          int64_t data) {
  constexpr size_t kMethod = 8, kNameSize = 26, kExtraSize = 28, kName = 30;
  earliest = std::max<int64_t>(earliest, data - int64_t{kName + 2 * 0xFFFF});
  TW_ASSIGN_OR_RETURN(const std::string bytes,
                      file.ReadString(earliest, data - earliest));
  for (size_t size = kName; size <= bytes.size(); ++size) {
    const char* header = &bytes[bytes.size() - size];
    const auto field = [header](size_t offset) -> size_t {
      return static_cast<uint8_t>(header[offset]) |
             static_cast<uint8_t>(header[offset + 1]) << 8;
    };
    if (std::memcmp(header, "PK\3\4", 4) == 0 &&
        kName + field(kNameSize) + field(kExtraSize) == size) {
      return ZipMember{
          {header + kName, field(kNameSize)}, 0, field(kMethod) != 0};
    }
  }
  return Invalid("zip: a member is a link, or overlaps another");
}

}  // namespace

// libarchive's place in the file, which can only move forwards or start again.
class ZipReader::Cursor {
 public:
  explicit Cursor(SharedSource file) : file_(std::move(file)) {}

  // Moves to the start of a member. Returns null if there is no such member.
  absl::StatusOr<archive_entry*> Visit(size_t index) {
    const Utf8Locale locale;
    if (index < members_visited_) zip_.reset();
    if (zip_ == nullptr) TW_RETURN_IF_ERROR(Restart());
    archive_entry* entry = nullptr;
    for (member_offset_ = 0; members_visited_ <= index; ++members_visited_) {
      const int result = archive_read_next_header(zip_.get(), &entry);
      if (result == ARCHIVE_EOF) {
        zip_.reset();
        return nullptr;
      }
      if (result != ARCHIVE_OK) return Fail();
    }
    return entry;
  }

  int64_t file_offset() const { return archive_filter_bytes(zip_.get(), 0); }

  // Fills `out` from `offset` in a member of `size` bytes.
  absl::Status Read(size_t index, int64_t size, int64_t offset,
                    absl::Span<std::byte> out) {
    if (zip_ == nullptr || members_visited_ != index + 1 ||
        offset < member_offset_) {
      TW_RETURN_IF_ERROR(Visit(index).status());
    }
    for (std::string skipped; member_offset_ < offset;) {
      skipped.resize(std::min(kStreamChunkBytes, offset - member_offset_));
      TW_RETURN_IF_ERROR(Expect(AsWritableBytes(skipped), std::ssize(skipped)));
    }
    TW_RETURN_IF_ERROR(Expect(out, std::ssize(out)));
    if (member_offset_ < size) return absl::OkStatus();
    // Only a read past the end makes libarchive compare the checksum.
    std::byte past_the_end;
    return Expect(absl::MakeSpan(&past_the_end, 1), 0);
  }

 private:
  absl::Status Restart() {
    zip_.reset(archive_read_new());
    members_visited_ = 0;
    next_block_ = 0;
    archive_read_support_format_zip_seekable(zip_.get());
    archive_read_set_seek_callback(zip_.get(), Seek);
    const int result =
        archive_read_open2(zip_.get(), this, nullptr, ReadBlock, Skip, nullptr);
    return result == ARCHIVE_OK ? absl::OkStatus() : Fail();
  }

  absl::Status Expect(absl::Span<std::byte> out, int64_t expected) {
    const int64_t count = archive_read_data(zip_.get(), out.data(), out.size());
    if (count < 0) return Fail();
    member_offset_ += count;
    if (count == expected) return absl::OkStatus();
    return Invalid("zip: a member does not have its stated size");
  }

  absl::Status Fail() {
    absl::Status status = file_status_.ok() ? ZipError(zip_) : file_status_;
    zip_.reset();
    return status;
  }

  static la_ssize_t ReadBlock(archive*, void* self, const void** data) {
    auto& cursor = *static_cast<Cursor*>(self);
    std::string& block = cursor.block_;
    block.resize(
        std::min(kZipBlockBytes, cursor.file_->size() - cursor.next_block_));
    cursor.file_status_ =
        cursor.file_->Read(cursor.next_block_, AsWritableBytes(block));
    cursor.next_block_ += std::ssize(block);
    *data = block.data();
    return cursor.file_status_.ok() ? std::ssize(block) : ARCHIVE_FATAL;
  }

  static la_int64_t Seek(archive*, void* self, la_int64_t offset, int whence) {
    auto& cursor = *static_cast<Cursor*>(self);
    const int64_t size = cursor.file_->size();
    const int64_t base = whence == SEEK_SET   ? 0
                         : whence == SEEK_CUR ? cursor.next_block_
                                              : size;
    return cursor.next_block_ = base + std::clamp(offset, -base, size - base);
  }

  static la_int64_t Skip(archive* zip, void* self, la_int64_t count) {
    const int64_t before = Seek(zip, self, 0, SEEK_CUR);
    return Seek(zip, self, count, SEEK_CUR) - before;
  }

  SharedSource file_;
  absl::Status file_status_;
  std::string block_;
  int64_t next_block_ = 0;
  ArchiveHandle zip_{nullptr, archive_free};
  size_t members_visited_ = 0;
  int64_t member_offset_ = 0;
};

class ZipReader::MemberSource final : public ByteSource {
 public:
  MemberSource(std::shared_ptr<Cursor> cursor, size_t index, int64_t size)
      : cursor_(std::move(cursor)), index_(index), size_(size) {}

  int64_t size() const override { return size_; }

 private:
  absl::Status ReadChecked(int64_t offset, absl::Span<std::byte> out) override {
    if (copy_ == nullptr && offset < read_until_) {
      auto copy = std::make_unique<Scratch>();
      read_until_ = 0;
      TW_RETURN_IF_ERROR(CopyBytes(*this, *copy));
      copy_ = std::move(copy);
    }
    if (copy_ != nullptr) return copy_->Read(offset, out);
    read_until_ = offset + std::ssize(out);
    return cursor_->Read(index_, size_, offset, out);
  }

  std::shared_ptr<Cursor> cursor_;
  size_t index_;
  int64_t size_;
  int64_t read_until_ = 0;
  std::unique_ptr<Scratch> copy_;
};

absl::StatusOr<ZipReader> ZipReader::Create(const SharedSource& source) {
  if (source->size() == 0) return Invalid("the file is empty");
  ZipReader reader;
  // libarchive does not recognise a zip of no members: a closing record alone.
  const std::string no_members = std::string("PK\5\6").append(18, '\0');
  if (source->ReadStart(std::ssize(no_members) + 1).value_or("") ==
      no_members) {
    return reader;
  }
  reader.cursor_ = std::make_shared<Cursor>(source);
  int64_t claimed_until = 0;  // Members may not share their bytes.
  while (true) {
    TW_ASSIGN_OR_RETURN(archive_entry* const entry,
                        reader.cursor_->Visit(reader.members_.size()));
    if (entry == nullptr) return reader;
    const int64_t data = reader.cursor_->file_offset();
    TW_ASSIGN_OR_RETURN(
        ZipMember member,
        ReadLocalHeader(*source, std::min(claimed_until, data), data));
    member.size = archive_entry_size(entry);
    const int64_t least =
        member.size / (member.compressed ? kMaxCompressionRatio : 1);
    if (member.size < 0 || least > source->size() - data) {
      return Invalid("zip: member ", Quote(member.name), " claims ",
                     member.size, " bytes, more than the file can hold");
    }
    claimed_until = data + least;
    reader.members_.push_back(std::move(member));
  }
}

SharedSource ZipReader::Open(size_t index) const {
  return std::make_shared<MemberSource>(cursor_, index, members_[index].size);
}

}  // namespace tensorwell
