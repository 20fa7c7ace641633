// The table of file formats.
#ifndef TENSORWELL_CLIENT_FORMATS_FORMAT_H_
#define TENSORWELL_CLIENT_FORMATS_FORMAT_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tensorwell {

enum class Format {
  kText,  // As NumPy prints an array: for people, and elided when large.
  kRaw,
  kNpy,
  kNpz,
  kSafetensors,
  kOnnxTensor,
  kJson,
  kCsv,
  kTsv,
  kMatrixMarket,
};

// Reads a format's name, or one of its extensions, in any letter case.
absl::StatusOr<Format> ParseFormat(absl::string_view name);

absl::string_view NameOf(Format format);

// "text, raw, npy, ...", for help and messages.
std::string FormatNames();

// The usual extension, with its dot. kText has none.
absl::string_view ExtensionOf(Format format);

// The format that the extension of `path` stands for, in any letter case.
std::optional<Format> FormatOfPath(absl::string_view path);

// The format called `name` or, if that is empty, the format of `path`. "-" and
// devices take kText; any other path without a known extension is refused.
absl::StatusOr<Format> ChooseOutputFormat(const std::string& path,
                                          absl::string_view name);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_FORMAT_H_
