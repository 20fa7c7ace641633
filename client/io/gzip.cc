#include "client/io/gzip.h"

#include <memory>

#include "absl/strings/match.h"
#include "client/io/deflate.h"
#include "client/io/errors.h"
#include "client/io/scratch.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

constexpr absl::string_view kGzipSuffix = ".gz";

// A file may hold several gzip streams in a row, as `cat` and bgzip make them,
// and nothing else. zlib's gzread would pass over whatever follows them.
absl::StatusOr<SharedSource> Decompress(const SharedSource& file) {
  const auto stream_starts_at = [&](int64_t offset) {
    return file->ReadString(offset, kGzipSignature.size()).value_or("") ==
           kGzipSignature;
  };
  if (!stream_starts_at(0)) return file;

  Inflater inflater(Framing::kGzip, file);
  auto scratch = std::make_shared<Scratch>();
  for (std::string chunk(kStreamChunkBytes, '\0');;) {
    TW_ASSIGN_OR_RETURN(const size_t count,
                        inflater.Read(AsWritableBytes(chunk)));
    TW_RETURN_IF_ERROR(scratch->Write(AsBytes(chunk).first(count)));
    if (count == chunk.size()) continue;
    const int64_t end = inflater.offset();
    if (end == file->size()) return scratch;
    if (!stream_starts_at(end)) {
      return Invalid(file->size() - end,
                     " bytes follow the end of the gzip data");
    }
    inflater.Restart();
  }
}

}  // namespace

std::string WithoutGzipSuffix(absl::string_view path) {
  if (absl::EndsWithIgnoreCase(path, kGzipSuffix))
    path.remove_suffix(kGzipSuffix.size());
  return std::string(path);
}

absl::StatusOr<SharedSource> OpenDecompressed(const std::string& path) {
  TW_ASSIGN_OR_RETURN(SharedSource file, OpenFile(path));
  if (WithoutGzipSuffix(path) == path) return file;
  return NamingInput(path, Decompress(file));
}

absl::Status CheckNotNamedCompressed(absl::string_view path,
                                     absl::string_view reason) {
  for (const absl::string_view suffix :
       {".7z",   ".br",  ".bz2", ".gz",  ".gzip", ".lz",   ".lz4",
        ".lzma", ".lzo", ".rar", ".sz",  ".tar",  ".tbz2", ".tgz",
        ".txz",  ".xz",  ".Z",   ".zip", ".zst",  ".zstd"}) {
    // Small .z is left to users, for whom it is an axis.
    if (suffix == ".Z" ? absl::EndsWith(path, suffix)
                       : absl::EndsWithIgnoreCase(path, suffix)) {
      return Invalid(Quote(path), " is the name of a ", suffix, " file, but ",
                     reason);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckOutputCompression(absl::string_view path) {
  return CheckNotNamedCompressed(WithoutGzipSuffix(path),
                                 "only gzip is written, as for \"m.npy.gz\"");
}

}  // namespace tensorwell
