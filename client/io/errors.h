// The wording of errors in reading and writing files.
#ifndef TENSORWELL_CLIENT_IO_ERRORS_H_
#define TENSORWELL_CLIENT_IO_ERRORS_H_

#include <string>
#include <system_error>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {

// Both are OK for an `error`, an errno value, of 0.
inline absl::Status ReadStatus(int error) {
  if (error == 0) return absl::OkStatus();
  return Invalid("cannot read: ", std::generic_category().message(error));
}

inline absl::Status WriteStatus(int error, absl::string_view path) {
  if (error == 0) return absl::OkStatus();
  return absl::AbortedError(
      absl::StrCat("cannot write ", Quote(path), ": ",
                   std::generic_category().message(error)));
}

// `result`, with the name of the input before the message of its error.
inline absl::Status NamingInput(const std::string& path,
                                const absl::Status& result) {
  if (result.ok()) return result;
  return InContext(path == "-" ? "standard input" : Quote(path), result);
}

template <typename T>
absl::StatusOr<T> NamingInput(const std::string& path,
                              absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return NamingInput(path, result.status());
}

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_IO_ERRORS_H_
