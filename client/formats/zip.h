// Zip archives whose members are streamed.
#ifndef TENSORWELL_CLIENT_FORMATS_ZIP_H_
#define TENSORWELL_CLIENT_FORMATS_ZIP_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/formats/tensor.h"
#include "client/io/bytes.h"

namespace tensorwell {

struct ZipMember {
  std::string name;
  int64_t size = 0;  // Before compression.
  bool compressed = false;
};

class ZipReader {
 public:
  static absl::StatusOr<ZipReader> Create(SharedSource source);

  const std::vector<ZipMember>& members() const { return members_; }

  // A member read in order is streamed, and its checksum verified at its end.
  // The first step backwards copies it into a Scratch. It may outlive the
  // reader.
  absl::StatusOr<SharedSource> Open(size_t index) const;

 private:
  class Input;
  class MemberSource;

  std::shared_ptr<Input> input_;
  std::vector<ZipMember> members_;
};

// The bytes depend on the members alone, not on the time or the machine. `out`
// must be empty; unless it is seekable, the archive passes through a Scratch.
absl::Status WriteZip(absl::Span<const ZipMember> members,
                      IndexedProducer produce, ByteSink& out);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_ZIP_H_
