// JSON that people edit: manifests and shard indexes.
#ifndef TENSORWELL_CLIENT_MODELS_JSON_H_
#define TENSORWELL_CLIENT_MODELS_JSON_H_

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tensorwell {

// The whole of a file that should hold JSON. Refuses one past 128 MiB.
absl::StatusOr<std::string> ReadJsonText(const std::string& path);

// Refuses a key that an object has twice, since one value would be lost, and
// nesting so deep that walking it could overflow the stack.
absl::StatusOr<nlohmann::json> ParseStrictJson(absl::string_view text);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_JSON_H_
