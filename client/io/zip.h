// Zip archives whose members are streamed.
#ifndef TENSORWELL_CLIENT_IO_ZIP_H_
#define TENSORWELL_CLIENT_IO_ZIP_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/io/bytes.h"

namespace tensorwell {

// In a field too narrow for its number, which an extra field then holds.
inline constexpr uint32_t kSeeZip64 = 0xFFFFFFFF;
inline constexpr uint16_t kZip64ExtraId = 1;

struct ZipMember {
  std::string name;
  int64_t size = 0;  // Before compression.
  bool compressed = false;
};

class ZipReader {
 public:
  static absl::StatusOr<ZipReader> Create(const SharedSource& source);

  const std::vector<ZipMember>& members() const { return members_; }

  // A member read in order is streamed, and its checksum verified at its end.
  // The first step backwards copies it into a Scratch. It may outlive the
  // reader.
  SharedSource Open(size_t index) const;

 private:
  class MemberSource;

  // What the directory says of a member's bytes in the file.
  struct Stored {
    int64_t header_offset;
    int64_t size;
    uint64_t crc;
  };

  SharedSource file_;
  std::vector<ZipMember> members_;
  std::vector<Stored> stored_;
};

// `produce` must write exactly the size of member `index`. The archive's bytes
// depend on the members alone, not on the time or the machine.
absl::Status WriteZip(
    absl::Span<const ZipMember> members,
    absl::FunctionRef<absl::Status(size_t index, ByteSink& out)> produce,
    ByteSink& out);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_IO_ZIP_H_
