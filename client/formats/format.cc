#include "client/formats/format.h"

#include <array>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

struct FormatRow {
  absl::string_view name;
  std::array<absl::string_view, 2> extensions;  // The usual one first.
};

// In the order of the enum.
constexpr FormatRow kFormats[] = {
    {"text", {}},
    {"raw", {".raw", ".bin"}},
    {"npy", {".npy"}},
    {"npz", {".npz"}},
    {"safetensors", {".safetensors"}},
    {"pb", {".pb"}},
    {"json", {".json"}},
    {"csv", {".csv"}},
    {"tsv", {".tsv", ".txt"}},
    {"mtx", {".mtx", ".mm"}},
};

const FormatRow& RowOf(Format format) {
  return kFormats[static_cast<int>(format)];
}

Format FormatOf(const FormatRow& row) {
  return static_cast<Format>(&row - kFormats);
}

}  // namespace

absl::StatusOr<Format> ParseFormat(absl::string_view name) {
  for (const FormatRow& row : kFormats) {
    if (absl::EqualsIgnoreCase(name, row.name)) return FormatOf(row);
  }
  if (const auto format = FormatOfPath(absl::StrCat(".", name))) return *format;
  return Invalid("format ", Quote(name), " is unknown; use one of ",
                 FormatNames());
}

absl::string_view NameOf(Format format) { return RowOf(format).name; }

std::string FormatNames() {
  return absl::StrJoin(kFormats, ", ", [](std::string* out, const auto& row) {
    absl::StrAppend(out, row.name);
  });
}

absl::string_view ExtensionOf(Format format) {
  return RowOf(format).extensions[0];
}

std::optional<Format> FormatOfPath(absl::string_view path) {
  for (const FormatRow& row : kFormats) {
    for (const absl::string_view extension : row.extensions) {
      if (!extension.empty() && absl::EndsWithIgnoreCase(path, extension)) {
        return FormatOf(row);
      }
    }
  }
  return std::nullopt;
}

absl::StatusOr<Format> ChooseOutputFormat(const std::string& path,
                                          absl::string_view name) {
  if (!name.empty()) return ParseFormat(name);
  if (const auto format = FormatOfPath(path)) return *format;
  std::error_code absent;
  if (path == "-" || path == "/dev/stdout" ||
      std::filesystem::is_other(path, absent)) {
    return Format::kText;
  }
  return Invalid("the extension of ", Quote(path),
                 " names no format; change it, or give --format, one of ",
                 FormatNames());
}

}  // namespace tensorwell
