#include "client/cli/proto_comments.h"

#include <google/protobuf/descriptor.pb.h>

#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

namespace tensorwell::cli {

// A FileDescriptorSet with the comments that compiled messages lack. The build
// defines it.
extern const std::string_view kDescriptorSet;

namespace {

const google::protobuf::DescriptorPool* LoadCommentedPool() {
  google::protobuf::Arena arena;
  auto* set =
      google::protobuf::FileDescriptorSet::default_instance().New(&arena);
  auto* pool = new google::protobuf::DescriptorPool;
  if (set->ParseFromString(std::string(kDescriptorSet))) {
    for (const auto& file : set->file()) pool->BuildFile(file);
  }
  return pool;
}

}  // namespace

std::string CommentOf(const google::protobuf::FieldDescriptor& field) {
  static const auto* const pool = LoadCommentedPool();
  google::protobuf::SourceLocation location;
  if (const auto* commented = pool->FindFieldByName(field.full_name())) {
    if (!commented->GetSourceLocation(&location)) return "";
  }
  return absl::StrReplaceAll(
      absl::StripAsciiWhitespace(location.leading_comments), {{"\n", ""}});
}

}  // namespace tensorwell::cli
