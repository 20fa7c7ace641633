// Input that is compressed, as its name says by ending in ".gz".
#ifndef TENSORWELL_CLIENT_IO_GZIP_H_
#define TENSORWELL_CLIENT_IO_GZIP_H_

#include <string>

#include "absl/status/statusor.h"
#include "client/io/bytes.h"

namespace tensorwell {

// "m.mtx" for "m.mtx.gz", in any letter case. Other paths stay as they are.
std::string WithoutGzipSuffix(const std::string& path);

// OpenFile, except that a .gz file is first decompressed into a Scratch.
absl::StatusOr<SharedSource> OpenDecompressed(const std::string& path);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_IO_GZIP_H_
