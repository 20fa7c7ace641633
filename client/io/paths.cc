#include "client/io/paths.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "client/io/errors.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {

namespace fs = std::filesystem;

std::string EscapeFileName(absl::string_view name) {
  if (name.empty()) return "%";
  std::string file_name;
  for (const char c : name) {
    if (c == '/' || c == '\\' || c == '%' || absl::ascii_iscntrl(c) ||
        (c == '.' && file_name.empty())) {
      absl::StrAppendFormat(&file_name, "%%%02X", c);
    } else {
      file_name += c;
    }
  }
  return file_name;
}

absl::Status CheckStaysInside(absl::string_view relative_path) {
  bool inside = !relative_path.empty() && relative_path.front() != '/' &&
                !absl::StrContains(relative_path, '\0');
  for (const absl::string_view part : absl::StrSplit(relative_path, '/')) {
    inside = inside && part != "..";
  }
  if (inside) return absl::OkStatus();
  return Invalid("the path ", Quote(relative_path),
                 " must be relative and stay inside its folder");
}

absl::StatusOr<std::string> ResolveBeside(const std::string& file,
                                          absl::string_view relative_path) {
  TW_RETURN_IF_ERROR(CheckStaysInside(relative_path));
  const fs::path folder =
      fs::path(file).has_parent_path() ? fs::path(file).parent_path() : ".";
  const fs::path path = folder / absl::StrCat(relative_path);
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  if (error) return InContext(Quote(path.string()), ReadStatus(error.value()));
  const auto lies_in = [&real](const fs::path& base) {
    return !base.empty() && std::ranges::mismatch(base, real).in1 == base.end();
  };
  if (lies_in(fs::canonical(folder, error)) ||
      lies_in(fs::canonical(file, error).parent_path())) {
    return path.string();
  }
  return Invalid(Quote(path.string()),
                 " is a link that leads outside its folder; put the file "
                 "itself there");
}

}  // namespace tensorwell
