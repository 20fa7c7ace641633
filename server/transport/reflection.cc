#include "server/transport/reflection.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <utility>

#include "grpc/reflection/v1/reflection.grpc.pb.h"
#include "grpc/reflection/v1alpha/reflection.grpc.pb.h"

namespace tensorwell::server {

// The build defines it.
const google::protobuf::DescriptorPool& CommentedProtos();

namespace {

using google::protobuf::FileDescriptor;
using Inquiry = grpc::reflection::v1::ServerReflectionRequest;
using Information = grpc::reflection::v1::ServerReflectionResponse;

// With none, grpcurl prints the fields' own names, as the manual does.
void ClearJsonNames(google::protobuf::DescriptorProto& message) {
  for (auto& field : *message.mutable_field()) field.clear_json_name();
  for (auto& nested : *message.mutable_nested_type()) ClearJsonNames(nested);
}

// Adds `file`, and after it all that it imports.
void AddFiles(const FileDescriptor* file, Information& answer) {
  std::vector<const FileDescriptor*> files = {file};
  for (size_t next = 0; next < files.size(); ++next) {
    file = files[next];
    google::protobuf::FileDescriptorProto proto;
    file->CopyTo(&proto);
    file->CopySourceCodeInfoTo(&proto);
    for (auto& message : *proto.mutable_message_type()) ClearJsonNames(message);
    answer.mutable_file_descriptor_response()->add_file_descriptor_proto(
        proto.SerializeAsString());
    for (int k = 0; k < file->dependency_count(); ++k) {
      if (std::ranges::count(files, file->dependency(k)) == 0) {
        files.push_back(file->dependency(k));
      }
    }
  }
}

Information AnswerTo(const Inquiry& inquiry,
                     const std::vector<std::string>& services) {
  const google::protobuf::DescriptorPool& protos = CommentedProtos();
  const FileDescriptor* file =
      inquiry.has_file_by_filename()
          ? protos.FindFileByName(inquiry.file_by_filename())
          : protos.FindFileContainingSymbol(inquiry.file_containing_symbol());
  const std::string& extended = inquiry.all_extension_numbers_of_type();
  Information answer;
  answer.set_valid_host(inquiry.host());
  *answer.mutable_original_request() = inquiry;
  if (file != nullptr) {
    AddFiles(file, answer);
  } else if (inquiry.has_list_services()) {
    for (const std::string& name : services) {
      answer.mutable_list_services_response()->add_service()->set_name(name);
    }
  } else if (protos.FindMessageTypeByName(extended) != nullptr) {
    answer.mutable_all_extension_numbers_response()->set_base_type_name(
        extended);
  } else {
    answer.mutable_error_response()->set_error_code(grpc::NOT_FOUND);
    answer.mutable_error_response()->set_error_message("the API has none");
  }
  return answer;
}

template <typename Version>
class ReflectionService final : public Version::Service {
 public:
  explicit ReflectionService(std::vector<std::string> services)
      : services_(std::move(services)) {}

  grpc::Status ServerReflectionInfo(
      grpc::ServerContext*,
      grpc::ServerReaderWriter<Information, Inquiry>* stream) override {
    for (Inquiry inquiry; stream->Read(&inquiry);) {
      if (!stream->Write(AnswerTo(inquiry, services_))) break;
    }
    return grpc::Status::OK;
  }

 private:
  const std::vector<std::string> services_;
};

}  // namespace

std::vector<std::unique_ptr<grpc::Service>> NewReflectionServices(
    std::vector<std::string> services) {
  using V1 = grpc::reflection::v1::ServerReflection;
  using V1Alpha = grpc::reflection::v1alpha::ServerReflection;
  services.emplace_back(V1::service_full_name());
  services.emplace_back(V1Alpha::service_full_name());
  std::vector<std::unique_ptr<grpc::Service>> versions;
  versions.push_back(std::make_unique<ReflectionService<V1>>(services));
  versions.push_back(std::make_unique<ReflectionService<V1Alpha>>(services));
  return versions;
}

}  // namespace tensorwell::server
