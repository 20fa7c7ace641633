#ifndef TENSORWELL_CLIENT_MODELS_SHARDED_CHECKPOINT_H_
#define TENSORWELL_CLIENT_MODELS_SHARDED_CHECKPOINT_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/models/model.h"

namespace tensorwell {

// `path` is a folder or the index in one. With no index, the shards are all its
// safetensors files. Saving copies those of the folder's other files that are
// known to hold no weights, and notes the rest. OpenModel explains
// `header_only`.
absl::StatusOr<std::unique_ptr<Model>> OpenShardedCheckpoint(
    const std::string& path, bool header_only);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_SHARDED_CHECKPOINT_H_
