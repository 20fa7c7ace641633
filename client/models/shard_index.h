// model.safetensors.index.json, which says in which shard each tensor is.
#ifndef TENSORWELL_CLIENT_MODELS_SHARD_INDEX_H_
#define TENSORWELL_CLIENT_MODELS_SHARD_INDEX_H_

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/format.h"

namespace tensorwell {

inline constexpr Format kShardFormat = Format::kSafetensors;

// From a tensor's name to its shard's path inside the folder.
using WeightMap = std::map<std::string, std::string>;

// Refuses a shard outside the folder.
absl::StatusOr<WeightMap> ParseShardIndex(absl::string_view json);

// `total_size` counts the bytes of all tensors. Names must be UTF-8.
std::string FormatShardIndex(const WeightMap& weight_map, int64_t total_size);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_SHARD_INDEX_H_
