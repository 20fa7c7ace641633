#include "client/cli/proto_comments.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

namespace tensorwell::cli {

// The build defines it.
const google::protobuf::DescriptorPool& CommentedProtos();

std::string CommentOf(const google::protobuf::FieldDescriptor& field) {
  google::protobuf::SourceLocation location;
  if (const auto* commented =
          CommentedProtos().FindFieldByName(field.full_name())) {
    if (!commented->GetSourceLocation(&location)) return "";
  }
  return absl::StrReplaceAll(
      absl::StripAsciiWhitespace(location.leading_comments), {{"\n", ""}});
}

}  // namespace tensorwell::cli
