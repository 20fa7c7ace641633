// The typed keys and values at the start of a GGUF file, which hold a model's
// configuration and its tokenizer.
#ifndef TENSORWELL_CLIENT_FORMATS_GGUF_METADATA_H_
#define TENSORWELL_CLIENT_FORMATS_GGUF_METADATA_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/gguf_cursor.h"

namespace tensorwell {

// By their numbers in files.
enum class GgufValueType : uint32_t {
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kUint32,
  kInt32,
  kFloat32,
  kBool,
  kString,
  kArray,
  kUint64,
  kInt64,
  kFloat64,
};

// Calls `visit` with a 0 of the C++ type that stores a number of `type`. False
// if `type` is no number.
template <typename Visit>
bool VisitGgufNumber(GgufValueType type, Visit visit) {
  const auto is = [&](GgufValueType candidate, auto zero) {
    if (type == candidate) visit(zero);
    return type == candidate;
  };
  using enum GgufValueType;
  return is(kUint8, uint8_t{}) || is(kInt8, int8_t{}) ||
         is(kUint16, uint16_t{}) || is(kInt16, int16_t{}) ||
         is(kUint32, uint32_t{}) || is(kInt32, int32_t{}) ||
         is(kUint64, uint64_t{}) || is(kInt64, int64_t{}) ||
         is(kFloat32, float{}) || is(kFloat64, double{});
}

// A value stays as the file has it, so that it is written again bit for bit.
struct GgufPair {
  static GgufPair OfString(std::string key, absl::string_view text);

  // `T` is the C++ type that stores `type`.
  template <typename T>
  static GgufPair OfNumber(std::string key, GgufValueType type, T number) {
    GgufPair pair = {std::move(key), type, ""};
    AppendGgufNumber(number, pair.value);
    return pair;
  }

  bool operator==(const GgufPair&) const = default;

  std::string key;
  GgufValueType type;
  std::string value;  // A valid encoding of `type`.
};

// In stored order.
using GgufMetadata = std::vector<GgufPair>;

// Moves `cursor` past one value, and refuses one that is malformed.
absl::Status SkipGgufValue(GgufValueType type, GgufCursor& cursor);

// Refuses a key that occurs twice.
absl::Status CheckDistinctKeys(const GgufMetadata& metadata);

// Null if there is no such key.
const GgufPair* FindGgufPair(const GgufMetadata& metadata,
                             absl::string_view key);

// Nothing if the key is absent or its value of another kind.
std::optional<std::string> FindGgufString(const GgufMetadata& metadata,
                                          absl::string_view key);
std::optional<int64_t> FindGgufInteger(const GgufMetadata& metadata,
                                       absl::string_view key);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_GGUF_METADATA_H_
