#include "client/io/gzip.h"

#include <zlib.h>

#include <memory>
#include <new>

#include "absl/strings/match.h"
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

  z_stream stream = {};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream,
                                                               inflateEnd);
  auto scratch = std::make_shared<Scratch>();
  std::string input;
  std::string output(kStreamChunkBytes, '\0');
  for (int64_t read = 0;;) {
    if (stream.avail_in == 0) {
      TW_ASSIGN_OR_RETURN(
          input, file->ReadString(
                     read, std::min(kStreamChunkBytes, file->size() - read)));
      read += std::ssize(input);
      stream.next_in = reinterpret_cast<const Bytef*>(input.data());
      stream.avail_in = input.size();
    }
    stream.next_out = reinterpret_cast<Bytef*>(output.data());
    stream.avail_out = output.size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    TW_RETURN_IF_ERROR(scratch->Write(
        AsBytes(output).first(output.size() - stream.avail_out)));
    if (result == Z_OK) continue;
    if (result == Z_MEM_ERROR) throw std::bad_alloc();
    if (result != Z_STREAM_END) {
      return Invalid("the gzip data is ",
                     result == Z_BUF_ERROR ? "cut short" : "damaged");
    }
    const int64_t end = read - stream.avail_in;
    if (end == file->size()) return scratch;
    if (!stream_starts_at(end)) {
      return Invalid(file->size() - end,
                     " bytes follow the end of the gzip data");
    }
    inflateReset(&stream);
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
