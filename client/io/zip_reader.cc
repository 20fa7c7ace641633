// The records are those of PKWARE's APPNOTE, section 4.3. They are read here
// because each zip library refuses some .npz files that are valid: libzip those
// with a control character in a UTF-8 name, and minizip those past 4 GB.
#include <zlib.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "client/io/deflate.h"
#include "client/io/scratch.h"
#include "client/io/zip.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

// The sizes of the records, without the names and comments that follow them.
constexpr int64_t kHeaderBytes = 30;
constexpr int64_t kEntryBytes = 46;
constexpr int64_t kEnd64Bytes = 56;
constexpr int64_t kLocatorBytes = 20;
constexpr int64_t kEndBytes = 22;

constexpr int64_t kMaxCommentBytes = 65535;
constexpr uint64_t kIsEncrypted = 1;
// The most that deflate can achieve.
constexpr int64_t kMaxCompressionRatio = 1032;

absl::Status DamagedZip() {
  return Invalid("not a zip archive, or one that is cut short or damaged");
}

// The little-endian integer at offset `at`, or -1 if `record` ends first.
template <typename Integer>
int64_t Unpack(absl::string_view record, size_t at) {
  Integer field = 0;
  if (at + sizeof field > record.size()) return -1;
  record.copy(reinterpret_cast<char*>(&field), sizeof field, at);
  return field;
}

// The directory's entries, which the records at the end of the file point to.
absl::StatusOr<std::string> ReadZipDirectory(ByteSource& file) {
  const int64_t start =
      std::max<int64_t>(0, file.size() - kEndBytes - kMaxCommentBytes);
  TW_ASSIGN_OR_RETURN(std::string record,
                      file.ReadString(start, file.size() - start));
  const size_t at = record.rfind("PK\5\6", record.size() - kEndBytes);
  if (at == record.npos || at + kEndBytes > record.size()) return DamagedZip();
  int64_t end = start + static_cast<int64_t>(at);
  int64_t size = Unpack<uint32_t>(record, at + 12);
  int64_t offset = Unpack<uint32_t>(record, at + 16);
  record = file.ReadString(end - kLocatorBytes, kLocatorBytes).value_or("");
  if (record.starts_with("PK\6\7")) {
    end -= kLocatorBytes + kEnd64Bytes;
    TW_ASSIGN_OR_RETURN(record, file.ReadString(end, kEnd64Bytes));
    size = Unpack<int64_t>(record, 40);
    offset = Unpack<int64_t>(record, 48);
  }
  if (offset < 0 || size != end - offset) return DamagedZip();
  return file.ReadString(offset, size);
}

// Those of `fields` that are kSeeZip64 get their numbers from `extras`.
void Widen(absl::string_view extras, std::initializer_list<int64_t*> fields) {
  while (extras.size() >= 4 && Unpack<uint16_t>(extras, 0) != kZip64ExtraId)
    extras = absl::ClippedSubstr(extras, 4 + Unpack<uint16_t>(extras, 2));
  size_t at = 4;
  for (int64_t* field : fields) {
    if (*field == kSeeZip64)
      *field = Unpack<int64_t>(extras, std::exchange(at, at + 8));
  }
}

}  // namespace

class ZipReader::MemberSource final : public ByteSource {
 public:
  MemberSource(SharedSource file, ZipMember member, Stored stored)
      : file_(std::move(file)), member_(std::move(member)), stored_(stored) {}

  int64_t size() const override { return member_.size; }

 private:
  absl::Status ReadChecked(int64_t offset, absl::Span<std::byte> out) override {
    if (copy_ == nullptr && offset < position_) {
      auto copy = std::make_unique<Scratch>();
      MemberSource from_start(file_, member_, stored_);
      TW_RETURN_IF_ERROR(CopyBytes(from_start, *copy));
      copy_ = std::move(copy);
    }
    if (copy_ != nullptr) return copy_->Read(offset, out);

    if (data_ == nullptr) TW_RETURN_IF_ERROR(Start());
    for (std::string skipped; position_ < offset;) {
      skipped.resize(std::min(kStreamChunkBytes, offset - position_));
      TW_RETURN_IF_ERROR(ReadNext(AsWritableBytes(skipped)));
    }
    return ReadNext(out);
  }

  absl::Status Start() {
    TW_ASSIGN_OR_RETURN(const std::string header,
                        file_->ReadString(stored_.header_offset, kHeaderBytes));
    if (!header.starts_with("PK\3\4")) return DamagedZip();
    const int64_t name_and_extras =
        Unpack<uint16_t>(header, 26) + Unpack<uint16_t>(header, 28);
    TW_ASSIGN_OR_RETURN(
        data_,
        PartOf(file_, stored_.header_offset + kHeaderBytes + name_and_extras,
               stored_.size));
    if (member_.compressed) inflater_.emplace(Framing::kBare, data_);
    return absl::OkStatus();
  }

  absl::Status ReadNext(absl::Span<std::byte> out) {
    if (inflater_) {
      TW_ASSIGN_OR_RETURN(const size_t count, inflater_->Read(out));
      if (count < out.size()) return DamagedZip();
    } else {
      TW_RETURN_IF_ERROR(data_->Read(position_, out));
    }
    position_ += std::ssize(out);
    crc_ =
        crc32_z(crc_, reinterpret_cast<const Bytef*>(out.data()), out.size());
    if (position_ < size() || crc_ == stored_.crc) return absl::OkStatus();
    return Invalid("zip: member ", Quote(member_.name), " fails its CRC");
  }

  SharedSource file_;
  ZipMember member_;
  Stored stored_;

  SharedSource data_;
  std::optional<Inflater> inflater_;
  int64_t position_ = 0;
  uint64_t crc_ = 0;  // Of the bytes before `position_`.
  std::unique_ptr<Scratch> copy_;
};

absl::StatusOr<ZipReader> ZipReader::Create(const SharedSource& source) {
  if (source->size() == 0) return Invalid("the file is empty");
  TW_ASSIGN_OR_RETURN(const std::string directory, ReadZipDirectory(*source));
  ZipReader reader;
  reader.file_ = source;
  // Members that shared their bytes could make a small file of any size.
  int64_t unclaimed = source->size();
  for (absl::string_view entry = directory; !entry.empty();) {
    const int64_t name_end = kEntryBytes + Unpack<uint16_t>(entry, 28);
    const int64_t extras_end = name_end + Unpack<uint16_t>(entry, 30);
    const int64_t end = extras_end + Unpack<uint16_t>(entry, 32);
    if (!absl::StartsWith(entry, "PK\1\2") || end > std::ssize(entry))
      return DamagedZip();
    const int64_t method = Unpack<uint16_t>(entry, 10);
    ZipMember member = {
        .name = {entry.data() + kEntryBytes, entry.data() + name_end},
        .size = Unpack<uint32_t>(entry, 24),
        .compressed = method == Z_DEFLATED};
    Stored stored = {.header_offset = Unpack<uint32_t>(entry, 42),
                     .size = Unpack<uint32_t>(entry, 20),
                     .crc = static_cast<uint64_t>(Unpack<uint32_t>(entry, 16))};
    Widen(entry.substr(name_end, extras_end - name_end),
          {&member.size, &stored.size, &stored.header_offset});
    if ((Unpack<uint16_t>(entry, 8) & kIsEncrypted) != 0 ||
        (method != 0 && !member.compressed)) {
      return Invalid("zip: member ", Quote(member.name),
                     " must be stored or deflated, with no password");
    }
    if (member.size < 0 || stored.size > unclaimed ||
        member.size / (member.compressed ? kMaxCompressionRatio : 1) >
            stored.size) {
      return Invalid("zip: member ", Quote(member.name), " claims ",
                     member.size, " bytes, more than the file can hold");
    }
    unclaimed -= stored.size;
    reader.members_.push_back(std::move(member));
    reader.stored_.push_back(stored);
    entry.remove_prefix(end);
  }
  return reader;
}

SharedSource ZipReader::Open(size_t index) const {
  return std::make_shared<MemberSource>(file_, members_[index], stored_[index]);
}

}  // namespace tensorwell
