// Writing a GGUF model, in one file or in splits.
#ifndef TENSORWELL_CLIENT_MODELS_GGUF_GGUF_OUTPUT_H_
#define TENSORWELL_CLIENT_MODELS_GGUF_GGUF_OUTPUT_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/formats/gguf_header.h"
#include "client/models/generator.h"

namespace tensorwell {

// One file of a model.
struct GgufPart {
  std::string name;  // In the model's folder.
  GgufHeader header;
};

// Writes `parts` under their names into the folder `path` if `to_folder`.
// Otherwise, if `path` is named as one of as many splits, they are written as
// those; under any other name they are merged into one file. `produce` counts
// tensors through all parts. The output appears whole or not at all.
absl::Status SaveGgufParts(const std::string& path, bool to_folder,
                           const std::vector<GgufPart>& parts,
                           IndexedProducer produce);

// Whether the manifest's tensors name GGUF files as their shards.
bool HasGgufShards(const Manifest& manifest);

// The same for a manifest's tensors that have a spec, and its metadata.
absl::Status SaveGgufOfManifest(const std::string& path, bool to_folder,
                                Generator& generator);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_GGUF_GGUF_OUTPUT_H_
