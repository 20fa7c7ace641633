#include "client/io/gzip.h"

#include <zlib.h>

#include <cerrno>
#include <memory>

#include "absl/strings/match.h"
#include "client/io/errors.h"
#include "client/io/scratch.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

constexpr absl::string_view kGzipSuffix = ".gz";

// libarchive reads gzip too, but does not compare its checksum.
absl::StatusOr<SharedSource> Decompress(const std::string& path) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(
      gzopen(path.c_str(), "rbe"), gzclose);
  if (file == nullptr) return ReadStatus(errno);
  auto scratch = std::make_shared<Scratch>();
  std::string chunk(kStreamChunkBytes, '\0');
  for (int count;
       (count = gzread(file.get(), chunk.data(), chunk.size())) > 0;) {
    TW_RETURN_IF_ERROR(scratch->Write(AsBytes(chunk).first(count)));
  }
  int error = Z_OK;
  gzerror(file.get(), &error);
  if (error == Z_OK) return scratch;
  if (error == Z_ERRNO) return ReadStatus(errno);
  return Invalid("the gzip data is ",
                 error == Z_BUF_ERROR ? "cut short" : "damaged");
}

}  // namespace

std::string WithoutGzipSuffix(const std::string& path) {
  if (!absl::EndsWithIgnoreCase(path, kGzipSuffix)) return path;
  return path.substr(0, path.size() - kGzipSuffix.size());
}

absl::StatusOr<SharedSource> OpenDecompressed(const std::string& path) {
  if (WithoutGzipSuffix(path) == path) return OpenFile(path);
  return NamingInput(path, Decompress(path));
}

}  // namespace tensorwell
