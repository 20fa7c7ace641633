#ifndef TENSORWELL_CLIENT_CLI_PROTO_COMMENTS_H_
#define TENSORWELL_CLIENT_CLI_PROTO_COMMENTS_H_

#include <google/protobuf/descriptor.h>

#include <string>

namespace tensorwell::cli {

// The comment above a field of spec.proto or plan.proto, on one line.
std::string CommentOf(const google::protobuf::FieldDescriptor& field);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_PROTO_COMMENTS_H_
