#include "client/models/json.h"

#include "client/io/bytes.h"
#include "client/io/gzip.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {

absl::StatusOr<std::string> ReadJsonText(const std::string& path) {
  TW_ASSIGN_OR_RETURN(const SharedSource file, OpenDecompressed(path));
  if (file->size() > kMaxJsonMiB << 20) {
    return Invalid(Quote(path), " should hold JSON of at most ", kMaxJsonMiB,
                   " MiB");
  }
  return file->ReadString(0, file->size());
}

}  // namespace tensorwell
