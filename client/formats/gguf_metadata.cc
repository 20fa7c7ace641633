#include "client/formats/gguf_metadata.h"

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

constexpr int kMaxGgufArrayDepth = 8;

// The fewest bytes that a value takes. Numbers and bools take no more.
absl::StatusOr<int64_t> LeastBytesOf(GgufValueType type) {
  if (type == GgufValueType::kBool) return 1;
  if (type == GgufValueType::kString) return sizeof(uint64_t);
  if (type == GgufValueType::kArray) return sizeof(type) + sizeof(uint64_t);
  int64_t bytes = 0;
  if (VisitGgufNumber(type, [&](auto zero) { bytes = sizeof(zero); })) {
    return bytes;
  }
  return Invalid("the type of value ", static_cast<uint32_t>(type),
                 " is unknown");
}

absl::Status SkipNestedValue(GgufValueType type, int depth,
                             GgufCursor& cursor) {
  if (type == GgufValueType::kString) return cursor.TakeString().status();
  if (type != GgufValueType::kArray) {
    TW_ASSIGN_OR_RETURN(const int64_t bytes, LeastBytesOf(type));
    return cursor.Take(bytes).status();
  }
  if (depth == kMaxGgufArrayDepth) {
    return Invalid("arrays may nest ", kMaxGgufArrayDepth, " deep at most");
  }
  TW_ASSIGN_OR_RETURN(const auto item, cursor.TakeNumber<GgufValueType>());
  TW_ASSIGN_OR_RETURN(const int64_t bytes, LeastBytesOf(item));
  TW_ASSIGN_OR_RETURN(const int64_t count,
                      cursor.TakeCount("items of an array", bytes));
  if (item != GgufValueType::kString && item != GgufValueType::kArray) {
    return cursor.Take(count * bytes).status();
  }
  for (int64_t i = 0; i < count; ++i) {
    TW_RETURN_IF_ERROR(SkipNestedValue(item, depth + 1, cursor));
  }
  return absl::OkStatus();
}

}  // namespace

GgufPair GgufPair::OfString(std::string key, absl::string_view text) {
  GgufPair pair = {std::move(key), GgufValueType::kString, ""};
  AppendGgufString(text, pair.value);
  return pair;
}

absl::Status SkipGgufValue(GgufValueType type, GgufCursor& cursor) {
  return SkipNestedValue(type, 0, cursor);
}

absl::Status CheckDistinctKeys(const GgufMetadata& metadata) {
  absl::flat_hash_set<absl::string_view> keys;
  for (const GgufPair& pair : metadata) {
    if (!keys.insert(pair.key).second) {
      return Invalid("the key ", Quote(pair.key), " occurs twice");
    }
  }
  return absl::OkStatus();
}

const GgufPair* FindGgufPair(const GgufMetadata& metadata,
                             absl::string_view key) {
  const auto pair = std::ranges::find_if(
      metadata, [&](const GgufPair& each) { return each.key == key; });
  return pair == metadata.end() ? nullptr : &*pair;
}

std::optional<std::string> FindGgufString(const GgufMetadata& metadata,
                                          absl::string_view key) {
  const GgufPair* pair = FindGgufPair(metadata, key);
  if (pair == nullptr || pair->type != GgufValueType::kString) {
    return std::nullopt;
  }
  return pair->value.substr(sizeof(uint64_t));
}

std::optional<int64_t> FindGgufInteger(const GgufMetadata& metadata,
                                       absl::string_view key) {
  const GgufPair* pair = FindGgufPair(metadata, key);
  std::optional<int64_t> found;
  if (pair == nullptr) return found;
  VisitGgufNumber(pair->type, [&](auto number) {
    if constexpr (std::is_integral_v<decltype(number)>) {
      std::memcpy(&number, pair->value.data(), sizeof(number));
      if (std::in_range<int64_t>(number)) found = number;
    }
  });
  return found;
}

}  // namespace tensorwell
