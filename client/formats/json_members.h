#ifndef TENSORWELL_CLIENT_FORMATS_JSON_MEMBERS_H_
#define TENSORWELL_CLIENT_FORMATS_JSON_MEMBERS_H_

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace tensorwell {

using MemberVisitor =
    absl::FunctionRef<absl::Status(std::string key, nlohmann::json& value)>;

// Visits the members of a JSON object in order, holding one in memory at a
// time. Refuses deep nesting, and a key that is repeated inside a member's
// value.
absl::Status ForEachJsonMember(absl::string_view json, MemberVisitor visit);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_JSON_MEMBERS_H_
