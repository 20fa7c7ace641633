#include "client/models/shard_index.h"

#include <nlohmann/json.hpp>

#include "client/io/paths.h"
#include "client/json/strict_json.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {

absl::StatusOr<WeightMap> ParseShardIndex(absl::string_view json) {
  TW_ASSIGN_OR_RETURN(const nlohmann::json root, ParseStrictJson(json));
  const auto members = root.find("weight_map");
  if (members == root.end() || !members->is_object() || members->empty()) {
    return Invalid("an index needs a weight_map from tensor names to files");
  }
  WeightMap weight_map;
  for (const auto& member : members->items()) {
    const auto* shard = member.value().get_ptr<const std::string*>();
    const absl::Status status = shard == nullptr
                                    ? Invalid("expected the name of a file")
                                    : CheckStaysInside(*shard);
    if (!status.ok()) {
      return InContext("weight_map of " + Quote(member.key()), status);
    }
    weight_map.emplace(member.key(), *shard);
  }
  return weight_map;
}

std::string FormatShardIndex(const WeightMap& weight_map, int64_t total_size) {
  nlohmann::json root;
  root["metadata"]["total_size"] = total_size;
  root["weight_map"] = weight_map;
  return root.dump(2) + "\n";
}

}  // namespace tensorwell
