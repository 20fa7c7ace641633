// What reading and writing with libzip share.
#ifndef TENSORWELL_CLIENT_FORMATS_ZIP_SOURCE_H_
#define TENSORWELL_CLIENT_FORMATS_ZIP_SOURCE_H_

#include <zip.h>

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace tensorwell {

struct DiscardZip {
  void operator()(zip_t* zip) const { zip_discard(zip); }
};
using ZipHandle = std::unique_ptr<zip_t, DiscardZip>;

// What libzip calls a source: an archive's bytes or a member's, which it reads
// and writes through commands. It must outlive the archive that uses it.
class ZipSource {
 public:
  ZipSource(int64_t size, zip_int64_t commands)
      : size_(size), commands_(commands) {}
  virtual ~ZipSource() = default;

  ZipSource(const ZipSource&) = delete;
  ZipSource& operator=(const ZipSource&) = delete;

  // The caller, or the archive that it is added to, frees the result.
  zip_source_t* NewHandle();

  absl::StatusOr<ZipHandle> OpenArchive(int flags);

  // The failure behind libzip's `error`: that of a command, or else its own.
  absl::Status Explain(zip_error_t* error) const;

 protected:
  // Commands that this class does not know. `data` is the command's argument.
  virtual absl::StatusOr<int64_t> Run(zip_source_cmd_t command,
                                      absl::Span<std::byte> data) = 0;

  // Carries out a seek command on `position`, in a file of `size` bytes.
  static absl::StatusOr<int64_t> Seek(absl::Span<std::byte> data, int64_t size,
                                      int64_t& position);

 private:
  static zip_int64_t Callback(void* self, void* data, zip_uint64_t length,
                              zip_source_cmd_t command);

  int64_t size_;
  zip_int64_t commands_;
  absl::Status failure_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_ZIP_SOURCE_H_
