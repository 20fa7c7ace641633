#include "server/transport/conversions.h"

#include <google/protobuf/message_lite.h>
#include <grpcpp/support/proto_buffer_reader.h>
#include <grpcpp/support/slice.h>

#include <string>
#include <utility>

namespace tensorwell::server {
namespace {

class BufferedRequest final : public Request {
 public:
  explicit BufferedRequest(grpc::ByteBuffer& buffer)
      : size_(static_cast<int64_t>(buffer.Length())) {
    buffer_.Swap(&buffer);
  }

  int64_t size() const override { return size_; }

  bool ParseInto(google::protobuf::MessageLite& message) override {
    grpc::ProtoBufferReader reader(&buffer_);
    return reader.status().ok() && message.ParseFromZeroCopyStream(&reader);
  }

 private:
  grpc::ByteBuffer buffer_;
  const int64_t size_;
};

// A slice over bytes that `owner` keeps alive.
template <typename Owner>
grpc::Slice Lend(const void* bytes, size_t size, std::unique_ptr<Owner> owner) {
  return {const_cast<void*>(bytes), size,
          [](void* held) { delete static_cast<Owner*>(held); },
          owner.release()};
}

}  // namespace

grpc::Status ToGrpcStatus(const absl::Status& status) {
  constexpr size_t kMaxBytes = 1024;
  constexpr absl::string_view kCut = "...";
  std::string text(status.message());
  if (text.size() > kMaxBytes) {
    size_t kept = kMaxBytes - kCut.size();
    while (kept > 0 && (text[kept] & 0xC0) == 0x80) --kept;  // Inside UTF-8.
    text.replace(kept, std::string::npos, kCut.data(), kCut.size());
  }
  // The two libraries number their codes alike.
  return {static_cast<grpc::StatusCode>(status.code()), text};
}

grpc::ByteBuffer ToByteBuffer(Reply reply) {
  auto head = std::make_unique<std::string>(std::move(reply.head));
  const absl::string_view head_bytes = *head;
  grpc::Slice slices[2] = {
      Lend(head_bytes.data(), head_bytes.size(), std::move(head))};
  if (reply.body_size == 0) return {slices, 1};
  slices[1] = Lend(reply.body.get(), reply.body_size,
                   std::make_unique<decltype(reply.body)>(reply.body));
  return {slices, 2};
}

std::unique_ptr<Request> TakeRequest(grpc::ByteBuffer& buffer) {
  return std::make_unique<BufferedRequest>(buffer);
}

}  // namespace tensorwell::server
