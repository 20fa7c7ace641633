// The API's messages as JSON.
#ifndef TENSORWELL_CLIENT_JSON_MESSAGE_JSON_H_
#define TENSORWELL_CLIENT_JSON_MESSAGE_JSON_H_

#include <google/protobuf/message.h>

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tensorwell {

// Reads strict JSON. Enum values may be in any letter case, and dtypes may have
// their short names. An error gives only the cause.
absl::Status ParseMessageJson(absl::string_view json,
                              google::protobuf::Message& message);

// On one line, with the field names of the protos.
absl::StatusOr<std::string> MessageJson(
    const google::protobuf::Message& message);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_JSON_MESSAGE_JSON_H_
