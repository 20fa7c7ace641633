// Names that come from inside a file, and so cannot be trusted as paths.
#ifndef TENSORWELL_CLIENT_IO_PATHS_H_
#define TENSORWELL_CLIENT_IO_PATHS_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tensorwell {

// Any name as one component of a path. Slashes, '%', control characters
// and a leading dot become %XX, and the empty name "%", so no two names
// collide.
std::string EscapeFileName(absl::string_view name);

// Refuses a path that is empty or absolute, or has a ".." component.
absl::Status CheckStaysInside(absl::string_view relative_path);

// The path that `relative_path`, after that check, has in the folder of `file`.
// Refuses one that a symbolic link leads out of that folder, except into the
// folder where `file` really is: in a hub cache, both are links into "blobs".
absl::StatusOr<std::string> ResolveBeside(const std::string& file,
                                          absl::string_view relative_path);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_IO_PATHS_H_
