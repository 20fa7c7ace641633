// A diffusers pipeline: a folder with a model_index.json, and a model in each
// of some subfolders.
#ifndef TENSORWELL_CLIENT_MODELS_PIPELINE_H_
#define TENSORWELL_CLIENT_MODELS_PIPELINE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/models/model.h"

namespace tensorwell {

inline constexpr char kPipelineIndex[] = "model_index.json";

// Whether `path` is that index, or a folder that has it and no shards of its
// own.
bool IsPipeline(const std::string& path, bool header_only);

// A tensor's name is that of its subfolder, a slash, and its own.
absl::StatusOr<std::unique_ptr<Model>> OpenPipeline(const std::string& path,
                                                    bool header_only);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_PIPELINE_H_
