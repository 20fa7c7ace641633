// Files that are compressed, as their names say by ending in ".gz".
#ifndef TENSORWELL_CLIENT_IO_GZIP_H_
#define TENSORWELL_CLIENT_IO_GZIP_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/io/bytes.h"

namespace tensorwell {

inline constexpr absl::string_view kGzipSignature = "\x1F\x8B";

// "m.mtx" for "m.mtx.gz", in any letter case. Other paths stay as they are.
std::string WithoutGzipSuffix(absl::string_view path);

// OpenFile, except that a .gz file is decompressed, as a stream. One
// that is not compressed after all, as browsers leave some, is read as it is.
absl::StatusOr<SharedSource> OpenDecompressed(
    const std::string& path, const DeclaredSize& declared_size = {});

// Refuses to write `path` if it ends in the suffix of a compressed file or an
// archive: .gz, .xz, .zip and so on. `reason` ends the message.
absl::Status CheckNotNamedCompressed(absl::string_view path,
                                     absl::string_view reason);

// Refuses the name of any compression but gzip.
absl::Status CheckOutputCompression(absl::string_view path);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_IO_GZIP_H_
