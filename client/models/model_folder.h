// The files of a model's folder.
#ifndef TENSORWELL_CLIENT_MODELS_MODEL_FOLDER_H_
#define TENSORWELL_CLIENT_MODELS_MODEL_FOLDER_H_

#include <filesystem>
#include <set>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/io/output.h"
#include "client/models/model.h"

namespace tensorwell {

// The SHA-256 of a file or of a tensor's elements.
absl::StatusOr<std::string> DigestOf(ByteSource& bytes);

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

// Refuses a folder in which weights, or an index of some, would stay beside the
// `written` files, whose paths are relative to it. A loader might prefer them.
absl::Status CheckNoOtherWeights(const std::string& folder,
                                 const std::set<std::string>& written);

// Writes the model of `folder` again, as the folder `path`, which may be the
// same. `write_shards` adds the new shards. The indexes are copied, and so are
// the other files that are known to hold no weights; the rest are noted. The
// copies change no file, unless `path` holds a model that the shards replace.
absl::Status SaveModelFolder(
    const std::string& folder, const OwnFiles& own, const std::string& path,
    absl::FunctionRef<absl::Status(OutputFolder&)> write_shards, Notes& notes);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_MODEL_FOLDER_H_
