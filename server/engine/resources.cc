#include "server/engine/resources.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include "tensorwell/v1/service.pb.h"

namespace tensorwell::server {
namespace {

// Protobuf builds descriptors on first use, and a lack of memory just then
// breaks them for good. So that is done before any call holds memory or
// threads.
void BuildDescriptors(const google::protobuf::FileDescriptor& file) {
  for (int k = 0; k < file.dependency_count(); ++k)
    BuildDescriptors(*file.dependency(k));
  if (file.message_type_count() > 0) {
    google::protobuf::MessageFactory::generated_factory()->GetPrototype(
        file.message_type(0));
  }
}

}  // namespace

Resources::Resources(int threads, const Limits& limits, Scheduling scheduling)
    : threads(threads),
      scheduling(scheduling),
      limits(limits),
      calls(limits.max_calls),
      memory(limits.max_memory_bytes),
      buffers(4 * threads + 8) {
  BuildDescriptors(*v1::GetInfoRequest::descriptor()->file());
}

}  // namespace tensorwell::server
