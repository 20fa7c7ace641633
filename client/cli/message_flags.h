// Flags derived from a message's fields: `allow_empty` becomes --allow-empty,
// and the field's comment becomes its help.
#ifndef TENSORWELL_CLIENT_CLI_MESSAGE_FLAGS_H_
#define TENSORWELL_CLIENT_CLI_MESSAGE_FLAGS_H_

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "client/cli/command.h"

namespace tensorwell::cli {

// "fixed_sum" and "LOW_RANK" become "fixed-sum" and "low-rank".
std::string KebabCase(absl::string_view name);

// A flag for each field that holds a number, a bool, an enum or text. A
// number's exact twins share its flag, and a repeated number takes a list.
std::vector<Flag> MessageFlags(const google::protobuf::Descriptor& type);

// Sets the fields of `message` whose flags were given.
absl::Status ReadMessageFlags(const Arguments& arguments,
                              google::protobuf::Message& message);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_MESSAGE_FLAGS_H_
