// The records are those of PKWARE's APPNOTE, section 4.3, always in their zip64
// form. They are written here because the zip libraries seek back to each
// member's header, which a pipe or a gzip stream does not allow.
#include <zlib.h>

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/io/callbacks.h"
#include "client/io/deflate.h"
#include "client/io/zip.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

constexpr size_t kMaxZipNameBytes = 65535;
constexpr uint16_t kZip64Version = 45;
constexpr uint16_t kMadeOnUnix = 3 << 8 | kZip64Version;
constexpr uint16_t kHasDescriptor = 1 << 3;
constexpr uint16_t kHasUtf8Name = 1 << 11;
constexpr uint32_t kStartOf1980 = (1 << 5 | 1) << 16;
constexpr uint32_t kRegularFileMode = 0100644U << 16;

// Each of `fields` as a little-endian Integer.
template <typename Integer>
std::string Pack(std::initializer_list<uint64_t> fields) {
  std::string bytes;
  for (const uint64_t field : fields) {
    for (size_t i = 0; i < sizeof(Integer); ++i)
      bytes += static_cast<char>(field >> 8 * i);
  }
  return bytes;
}

bool IsAscii(absl::string_view name) {
  return std::ranges::all_of(name, absl::ascii_isascii);
}

std::string Zip64Extra(std::initializer_list<uint64_t> fields) {
  return Pack<uint16_t>({kZip64ExtraId, 8 * fields.size()}) +
         Pack<uint64_t>(fields);
}

// The fields that a member's own header and its directory entry share.
std::string HeaderFields(const ZipMember& member, uint64_t crc,
                         const std::string& extra) {
  const uint16_t flags =
      kHasDescriptor | (IsAscii(member.name) ? 0 : kHasUtf8Name);
  const uint16_t method = member.compressed ? Z_DEFLATED : 0;
  return Pack<uint16_t>({kZip64Version, flags, method}) +
         Pack<uint32_t>({kStartOf1980, crc, kSeeZip64, kSeeZip64}) +
         Pack<uint16_t>({member.name.size(), extra.size()});
}

// Writes a member at `offset`, which it advances. Returns its entry in the
// directory.
absl::StatusOr<std::string> WriteZipMember(
    const ZipMember& member, absl::FunctionRef<absl::Status(ByteSink&)> produce,
    uint64_t& offset, ByteSink& out) {
  CallbackSink file([&](absl::Span<const std::byte> bytes) {
    offset += bytes.size();
    return out.Write(bytes);
  });
  const uint64_t header_offset = offset;
  const uint64_t size = member.size;
  std::string extra = Zip64Extra({size, member.compressed ? 0 : size});
  TW_RETURN_IF_ERROR(file.Write(AsBytes(
      "PK\3\4" + HeaderFields(member, 0, extra) + member.name + extra)));

  const uint64_t start = offset;
  std::optional<Deflater> deflater;
  if (member.compressed) deflater.emplace(Framing::kBare, file);
  uint64_t crc = 0;
  CallbackSink content([&](absl::Span<const std::byte> bytes) {
    // For a null pointer zlib would start the checksum again.
    if (!bytes.empty())
      crc = crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()),
                    bytes.size());
    return deflater ? deflater->Write(bytes) : file.Write(bytes);
  });
  TW_RETURN_IF_ERROR(produce(content));
  if (deflater) TW_RETURN_IF_ERROR(deflater->Finish());
  const uint64_t stored_size = offset - start;
  TW_RETURN_IF_ERROR(file.Write(AsBytes("PK\7\10" + Pack<uint32_t>({crc}) +
                                        Pack<uint64_t>({stored_size, size}))));

  extra = Zip64Extra({size, stored_size, header_offset});
  return "PK\1\2" + Pack<uint16_t>({kMadeOnUnix}) +
         HeaderFields(member, crc, extra) +
         Pack<uint16_t>({/*comment size*/ 0, /*disk*/ 0, /*text flag*/ 0}) +
         Pack<uint32_t>({kRegularFileMode, kSeeZip64}) + member.name + extra;
}

// What follows a directory of `size` bytes at `offset`.
std::string EndRecords(uint64_t members, uint64_t size, uint64_t offset) {
  // NumPy knows an empty archive by its starting with the last record.
  if (members == 0) return std::string("PK\5\6").append(18, '\0');
  const std::string totals = Pack<uint16_t>({kMadeOnUnix, kZip64Version}) +
                             Pack<uint32_t>({/*disks*/ 0, 0}) +
                             Pack<uint64_t>({members, members, size, offset});
  const std::string locator = Pack<uint32_t>({/*disk*/ 0}) +
                              Pack<uint64_t>({offset + size}) +
                              Pack<uint32_t>({/*disks*/ 1});
  const std::string last =
      Pack<uint16_t>({/*disks*/ 0, 0, kSeeZip64, kSeeZip64}) +
      Pack<uint32_t>({kSeeZip64, kSeeZip64}) +
      Pack<uint16_t>({/*comment size*/ 0});
  return "PK\6\6" + Pack<uint64_t>({totals.size()}) + totals + "PK\6\7" +
         locator + "PK\5\6" + last;
}

}  // namespace

absl::Status WriteZip(
    absl::Span<const ZipMember> members,
    absl::FunctionRef<absl::Status(size_t index, ByteSink& out)> produce,
    ByteSink& out) {
  for (const ZipMember& member : members) {
    if (member.name.size() > kMaxZipNameBytes ||
        absl::StrContains(member.name, '\0')) {
      return Invalid("a zip cannot hold the name ", Quote(member.name));
    }
  }
  uint64_t offset = 0;
  std::string directory;
  for (size_t i = 0; i < members.size(); ++i) {
    const auto produce_member = [&](ByteSink& sink) {
      return produce(i, sink);
    };
    TW_ASSIGN_OR_RETURN(
        const std::string entry,
        WriteZipMember(members[i], produce_member, offset, out));
    directory += entry;
  }
  return out.Write(AsBytes(
      directory + EndRecords(members.size(), directory.size(), offset)));
}

}  // namespace tensorwell
