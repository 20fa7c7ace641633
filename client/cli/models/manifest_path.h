// Where a manifest may be written, and writing one beside another output.
#ifndef TENSORWELL_CLIENT_CLI_MODELS_MANIFEST_PATH_H_
#define TENSORWELL_CLIENT_CLI_MODELS_MANIFEST_PATH_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "client/io/output.h"
#include "client/models/manifest.h"

namespace tensorwell::cli {

// Refuses a `path` that is named like a model, holds something other than a
// manifest or cannot be written. It may lie in a folder that writing `output`
// is yet to make.
absl::Status CheckManifestPath(const std::string& path,
                               const std::string& output = "");

// The second of those tests alone.
absl::Status CheckReplacesOnlyAManifest(const std::string& path);

// A manifest that is written whole, and takes its name only at Commit. Its
// folder need not exist until then.
class StagedManifest {
 public:
  absl::Status Write(const Manifest& manifest, const std::string& path);
  absl::Status Commit();

 private:
  std::unique_ptr<OutputFolder> new_folder_;
  std::unique_ptr<OutputFile> file_;
};

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_MODELS_MANIFEST_PATH_H_
