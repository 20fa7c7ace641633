#include "client/io/gzip.h"

#include <memory>

#include "absl/strings/match.h"
#include "client/io/deflate.h"
#include "client/io/errors.h"
#include "client/io/stream.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

constexpr absl::string_view kGzipSuffix = ".gz";

bool GzipStartsAt(ByteSource& file, int64_t offset) {
  return file.ReadString(offset, kGzipSignature.size()).value_or("") ==
         kGzipSignature;
}

// A file may hold several gzip members in a row, as `cat` and bgzip make them,
// and nothing else. zlib's gzread would pass over whatever follows them.
ByteStream Decompressed(const SharedSource& file) {
  return [file, inflater = std::make_unique<Inflater>(Framing::kGzip, file)](
             absl::Span<std::byte> out) -> absl::StatusOr<size_t> {
    for (size_t filled = 0;; inflater->Restart()) {
      TW_ASSIGN_OR_RETURN(const size_t count,
                          inflater->Read(out.subspan(filled)));
      filled += count;
      const int64_t end = inflater->offset();
      if (filled == out.size() || end == file->size()) return filled;
      if (!GzipStartsAt(*file, end)) {
        return Invalid(file->size() - end,
                       " bytes follow the end of the gzip data");
      }
    }
  };
}

}  // namespace

std::string WithoutGzipSuffix(absl::string_view path) {
  if (absl::EndsWithIgnoreCase(path, kGzipSuffix))
    path.remove_suffix(kGzipSuffix.size());
  return std::string(path);
}

absl::StatusOr<SharedSource> OpenDecompressed(
    const std::string& path, const DeclaredSize& declared_size) {
  if (WithoutGzipSuffix(path) == path) return OpenFile(path, declared_size);
  TW_ASSIGN_OR_RETURN(SharedSource file, OpenFile(path));
  if (!GzipStartsAt(*file, 0)) return file;
  return NamingInput(path, SourceOfStream(Decompressed(file), declared_size));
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
