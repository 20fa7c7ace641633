// Where a manifest may be written.
#ifndef TENSORWELL_CLIENT_CLI_MODELS_MANIFEST_PATH_H_
#define TENSORWELL_CLIENT_CLI_MODELS_MANIFEST_PATH_H_

#include <string>

#include "absl/status/status.h"

namespace tensorwell::cli {

// Refuses a `path` that is named like a model, holds something other than a
// manifest or cannot be written. It may lie in a folder that writing `output`
// is yet to make.
absl::Status CheckManifestPath(const std::string& path,
                               const std::string& output = "");

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_MODELS_MANIFEST_PATH_H_
