// JSON that is read in only one way. A key that an object has twice is refused,
// since one value would be lost, and so is nesting deep enough to overflow the
// stack. -0 keeps its sign.
#ifndef TENSORWELL_CLIENT_JSON_STRICT_JSON_H_
#define TENSORWELL_CLIENT_JSON_STRICT_JSON_H_

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tensorwell {

absl::StatusOr<nlohmann::json> ParseStrictJson(absl::string_view text);

using JsonMemberVisitor = absl::FunctionRef<absl::Status(
    const std::string& key, nlohmann::json& value)>;

// Visits the members of an object in order, with one value in memory at a time.
absl::Status ForEachJsonMember(absl::string_view text, JsonMemberVisitor visit);

// Refuses text that is not UTF-8, which JSON and Protocol Buffers cannot carry.
// `what` starts the error.
absl::Status CheckUtf8(absl::string_view what, const std::string& text);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_JSON_STRICT_JSON_H_
