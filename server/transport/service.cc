#include "server/transport/service.h"

#include "server/engine/handlers/handlers.h"
#include "server/transport/reactors.h"
#include "tensorwell/v1/service.grpc.pb.h"

namespace tensorwell::server {
namespace {

using Generated = v1::TensorService;
using grpc::ByteBuffer;
using grpc::CallbackServerContext;

// Raw methods leave parsing and serialising to the handlers, which do it on the
// workers and send elements without copying them.
using RawService = Generated::WithRawCallbackMethod_Fill<
    Generated::WithRawCallbackMethod_Describe<
        Generated::WithRawCallbackMethod_Det<
            Generated::WithRawCallbackMethod_StreamDet<
                Generated::WithRawCallbackMethod_Plan<
                    Generated::WithRawCallbackMethod_GetInfo<
                        Generated::WithRawCallbackMethod_Check<
                            Generated::WithRawCallbackMethod_StreamDescribe<
                                Generated::Service>>>>>>>>;

class Service final : public RawService {
 public:
  explicit Service(const ServiceParts& parts) : parts_(parts) {}

 private:
  NewCall For(CallbackServerContext* context, absl::string_view method) const {
    return {parts_, *context, method, *NewHandler(method, parts_.resources)};
  }

  grpc::ServerWriteReactor<ByteBuffer>* Fill(
      CallbackServerContext* context, const ByteBuffer* request) override {
    return StartServerStream(For(context, "Fill"), *request);
  }

  grpc::ServerUnaryReactor* Describe(CallbackServerContext* context,
                                     const ByteBuffer* request,
                                     ByteBuffer* response) override {
    return StartUnary(For(context, "Describe"), *request, *response);
  }

  grpc::ServerWriteReactor<ByteBuffer>* StreamDescribe(
      CallbackServerContext* context, const ByteBuffer* request) override {
    return StartServerStream(For(context, "StreamDescribe"), *request);
  }

  grpc::ServerUnaryReactor* Det(CallbackServerContext* context,
                                const ByteBuffer* request,
                                ByteBuffer* response) override {
    return StartUnary(For(context, "Det"), *request, *response);
  }

  grpc::ServerBidiReactor<ByteBuffer, ByteBuffer>* StreamDet(
      CallbackServerContext* context) override {
    return StartTwoWayStream(For(context, "StreamDet"));
  }

  grpc::ServerReadReactor<ByteBuffer>* Check(CallbackServerContext* context,
                                             ByteBuffer* response) override {
    return StartClientStream(For(context, "Check"), *response);
  }

  grpc::ServerWriteReactor<ByteBuffer>* Plan(
      CallbackServerContext* context, const ByteBuffer* request) override {
    return StartServerStream(For(context, "Plan"), *request);
  }

  grpc::ServerUnaryReactor* GetInfo(CallbackServerContext* context,
                                    const ByteBuffer* request,
                                    ByteBuffer* response) override {
    return StartUnary(For(context, "GetInfo"), *request, *response);
  }

  const ServiceParts parts_;
};

}  // namespace

std::unique_ptr<grpc::Service> NewService(const ServiceParts& parts) {
  return std::make_unique<Service>(parts);
}

}  // namespace tensorwell::server
