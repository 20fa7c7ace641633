// The files of a model's folder.
#ifndef TENSORWELL_CLIENT_MODELS_MODEL_FOLDER_H_
#define TENSORWELL_CLIENT_MODELS_MODEL_FOLDER_H_

#include <filesystem>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "client/io/output.h"
#include "client/models/model.h"

namespace tensorwell {

bool IsHidden(const std::filesystem::path& path);

// The paths, relative to `folder`, of all in it but folders and `skipped`. A
// link to a folder and a hidden folder are listed, and not entered.
absl::StatusOr<std::set<std::string>> ListFiles(
    const std::string& folder, bool recursive, const std::string& skipped = "");

// A model's own files, by their paths in its folder.
struct OwnFiles {
  std::set<std::string> indexes;
  std::set<std::string> shards;  // With the headers that stand in for them.
};

// Gives `out`, which is to be `path`, the indexes and those other files of
// `folder` that are known to hold no weights. Notes each that it leaves out.
absl::Status CopyCompanions(const std::string& folder, const OwnFiles& own,
                            const std::string& path, OutputFolder& out,
                            Notes& notes);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_MODEL_FOLDER_H_
