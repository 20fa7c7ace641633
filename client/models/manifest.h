// Manifests: named specs that stand in for binary fixtures. docs/spec/files.md
// gives the format.
#ifndef TENSORWELL_CLIENT_MODELS_MANIFEST_H_
#define TENSORWELL_CLIENT_MODELS_MANIFEST_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/gguf_metadata.h"
#include "tensorwell/v1/plan.pb.h"

namespace tensorwell {

struct ManifestTensor {
  std::string name;
  // Absent for a tensor that was kept, and so cannot be made from the manifest.
  std::optional<v1::TensorSpec> spec = {};
  std::string sha256 = {};  // In lower-case hex, or empty.
  std::string shard = {};   // Its file in a sharded checkpoint, or empty.
  // If the spec gives the bytes of GGUF blocks, their type: "Q4_K".
  std::string block_type = {};
};

struct Manifest {
  std::vector<ManifestTensor> tensors;  // No name occurs twice.
  // The `__metadata__` of safetensors files.
  std::map<std::string, std::string> metadata = {};
  // The name of the shards' index file, if they have one.
  std::string shard_index = {};
  // The metadata of a GGUF model, without what marks its splits.
  GgufMetadata gguf_metadata = {};
};

absl::StatusOr<Manifest> ParseManifest(absl::string_view json);

// One tensor to a line, so that changes show well in a diff.
absl::StatusOr<std::string> FormatManifest(const Manifest& manifest);

// "-" is standard input or output. Errors name the file.
absl::StatusOr<Manifest> LoadManifest(const std::string& path);
absl::Status SaveManifest(const Manifest& manifest, const std::string& path);

Manifest ManifestOfPlan(const std::vector<v1::PlannedTensor>& plan);

std::vector<size_t> IndicesWithSpec(const Manifest& manifest);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_MANIFEST_H_
