# Writes the descriptor set in the file INPUT as C++ source, to the file OUTPUT. That defines
# CommentedProtos() in NAMESPACE.

file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
file(WRITE ${OUTPUT} "#include <google/protobuf/descriptor.pb.h>
namespace ${NAMESPACE} {
const google::protobuf::DescriptorPool& CommentedProtos() {
  static const auto* const kPool = [] {
    static const char kBytes[] = \"${bytes}\";
    google::protobuf::Arena arena;
    auto* set = google::protobuf::FileDescriptorSet::default_instance().New(&arena);
    auto* pool = new google::protobuf::DescriptorPool;
    if (set->ParseFromArray(kBytes, sizeof kBytes - 1)) {
      for (const auto& file : set->file()) pool->BuildFile(file);
    }
    return pool;
  }();
  return *kPool;
}
}
")
