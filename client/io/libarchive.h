// What the users of libarchive share.
#ifndef TENSORWELL_CLIENT_IO_LIBARCHIVE_H_
#define TENSORWELL_CLIENT_IO_LIBARCHIVE_H_

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <memory>

#include "absl/status/status.h"
#include "core/base/status.h"

namespace tensorwell {

using ArchiveHandle = std::unique_ptr<archive, decltype(&archive_free)>;

// The error of the last call on `handle`.
inline absl::Status ZipError(const ArchiveHandle& handle) {
  const char* text = archive_error_string(handle.get());
  return Invalid("zip: ", text != nullptr ? text : "the file is damaged");
}

// libarchive converts names from and to the thread's locale. While this object
// lives, that is UTF-8.
class Utf8Locale {
 public:
  Utf8Locale() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = uselocale(utf8);
  }
  ~Utf8Locale() { uselocale(previous_); }

 private:
  locale_t previous_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_IO_LIBARCHIVE_H_
