// The files of manifests, shard indexes and safetensors headers.
#ifndef TENSORWELL_CLIENT_MODELS_JSON_H_
#define TENSORWELL_CLIENT_MODELS_JSON_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace tensorwell {

inline constexpr int64_t kMaxJsonMiB = 256;

// The whole of a file that should hold JSON. Refuses one past that limit.
absl::StatusOr<std::string> ReadJsonText(const std::string& path);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_JSON_H_
