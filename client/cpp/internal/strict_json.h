// JSON that people edit: specs, manifests and shard indexes.
#ifndef TENSORWELL_CLIENT_CPP_INTERNAL_STRICT_JSON_H_
#define TENSORWELL_CLIENT_CPP_INTERNAL_STRICT_JSON_H_

#include <nlohmann/json.hpp>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tensorwell {

// Refuses a key that an object has twice, since one value would be lost, and
// nesting so deep that walking it could overflow the stack. Keeps the sign of
// -0.
absl::StatusOr<nlohmann::json> ParseStrictJson(absl::string_view text);

// JSON and Protocol Buffers carry no other text. `what` starts the error.
absl::Status CheckUtf8(absl::string_view what, const std::string& text);

// The library reads "-0", and no other spelling of 0, as a signed integer.
template <typename Json>
void RestoreNegativeZeros(Json& value) {
  if (value.is_structured()) {
    for (Json& child : value) RestoreNegativeZeros(child);
  } else if (value.type() == Json::value_t::number_integer && value == 0) {
    value = -0.0;
  }
}

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_INTERNAL_STRICT_JSON_H_
