// A GGUF model on disk, in one file or in splits.
#ifndef TENSORWELL_CLIENT_MODELS_GGUF_GGUF_MODEL_H_
#define TENSORWELL_CLIENT_MODELS_GGUF_GGUF_MODEL_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/models/model.h"

namespace tensorwell {

// Whether `path` is GGUF by its extension or, unless that names an archive, by
// its first bytes; or a folder that has GGUF files and no safetensors at any
// depth.
bool IsGgufModel(const std::string& path);

// `path` is the model's file, any of its splits, or a folder that holds one
// model. OpenModel explains `header_only`.
absl::StatusOr<std::unique_ptr<Model>> OpenGgufModel(const std::string& path,
                                                     bool header_only);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_GGUF_GGUF_MODEL_H_
