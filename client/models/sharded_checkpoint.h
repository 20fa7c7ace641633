#ifndef TENSORWELL_CLIENT_MODELS_SHARDED_CHECKPOINT_H_
#define TENSORWELL_CLIENT_MODELS_SHARDED_CHECKPOINT_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/models/model.h"
#include "client/models/model_folder.h"

namespace tensorwell {

// Saving copies those of the folder's other files that are known to hold no
// weights, and notes the rest.
class ShardedModel : public Model {
 public:
  // For a model in a subfolder of another, whose path `prefix` is with its
  // slash: adds its files to `own`, or its new shards to `out`.
  virtual void AddFilesTo(OwnFiles& own, const std::string& prefix) const = 0;
  virtual absl::Status WriteShards(const std::string& prefix,
                                   const std::vector<bool>& replaced,
                                   IndexedProducer produce,
                                   OutputFolder& out) = 0;
};

// What to do with a folder that has a model in several variants and no index,
// such as model.safetensors beside model.fp16.safetensors.
enum class Variants { kAreShards, kTakeOne };

// `path` is a folder or the index in one. With no index, the shards are its
// safetensors files. OpenModel explains `header_only`.
absl::StatusOr<std::unique_ptr<ShardedModel>> OpenShardedCheckpoint(
    const std::string& path, bool header_only,
    Variants variants = Variants::kAreShards);

// Whether there are safetensors files directly in `folder`.
absl::StatusOr<bool> HasShards(const std::string& folder, bool header_only);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_SHARDED_CHECKPOINT_H_
