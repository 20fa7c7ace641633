// A folder that a loader takes for a model, made from a manifest.
#ifndef TENSORWELL_CLIENT_MODELS_DUMMY_FOLDER_H_
#define TENSORWELL_CLIENT_MODELS_DUMMY_FOLDER_H_

#include <string>

#include "absl/status/status.h"
#include "client/models/generator.h"
#include "client/models/model.h"

namespace tensorwell {

// Writes the folder `path`: the manifest's shards, the files of the folder
// `companions` that hold no weights, and the manifest itself, pinned, as
// tensorwell-manifest.json. It replaces no weights and changes no other file,
// unless the folder is such a dummy already.
absl::Status SaveDummyFolder(const std::string& path,
                             const std::string& companions,
                             Generator& generator, Notes& notes);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_DUMMY_FOLDER_H_
