// Fill: each chunk becomes one message, or several if it is a large granule.
#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/tensor/wire.h"
#include "server/handlers/handlers.h"
#include "server/handlers/messages.h"
#include "server/handlers/tensor_source.h"
#include "tensorwell/v1/fill.pb.h"

namespace tensorwell::server {
namespace {

constexpr int64_t kMaxReadableElements = 1 << 16;
static_assert(kMaxReadableElements * kMaxReadableElementBytes <=
              kMaxPayloadBytes);

// The bytes that go before a length-delimited field's contents.
std::string FieldPrefix(int field_number, int64_t length) {
  using google::protobuf::io::CodedOutputStream;
  constexpr int kLengthDelimited = 2;
  uint8_t prefix[16];
  uint8_t* end = CodedOutputStream::WriteTagToArray(
      field_number << 3 | kLengthDelimited, prefix);
  end = CodedOutputStream::WriteVarint64ToArray(length, end);
  return {prefix, end};
}

class FillHandler final : public Handler {
 public:
  explicit FillHandler(const Resources& resources) : resources_(resources) {}

  absl::StatusOr<Footprint> Accept(Request& bytes) override {
    v1::FillRequest request;
    TW_ASSIGN_OR_RETURN(const int64_t parsed_bytes, Parse(bytes, request));
    if (!request.has_spec()) return MissingSpec();
    TW_ASSIGN_OR_RETURN(source_,
                        TensorSource::Open(std::move(*request.mutable_spec()),
                                           request.slice(), resources_));
    const int64_t size = source_->selection().size();
    next_ = request.offset();
    int64_t count = size - std::clamp<int64_t>(next_, 0, size);
    if (request.has_count()) count = std::min(count, request.count());
    TW_RETURN_IF_ERROR(source_->CheckRead(next_, count));
    end_ = next_ + count;
    raw_ = request.encoding() == v1::RAW;

    // A list is held twice, as a message and as its bytes.
    const int64_t list_bytes =
        raw_ ? 0
             : source_->MaxChunkElements(count) * 2 * kMaxReadableElementBytes;
    return Footprint{.held = kCompiledCopies * parsed_bytes,
                     .per_task = source_->MaxReadBytes(count) + list_bytes};
  }

  Step Next() override {
    if (started_ && next_ == end_) return Idle{};
    started_ = true;
    const Chunk chunk = source_->ChunkAt(next_, end_);
    next_ += chunk.count;
    return Task{chunk.lane, [this, chunk](const std::atomic<bool>&) {
                  return Send(Encode(chunk, source_->Read(chunk)));
                }};
  }

  std::string Subject() const override {
    return source_ ? source_->spec().Summary() : "";
  }

 private:
  Replies Encode(const Chunk& chunk, const Buffer& elements) const {
    const int size = source_->spec().type->size;
    const int64_t most = raw_ ? kChunkBytes / size : kMaxReadableElements;
    Replies replies;
    int64_t done = 0;
    do {
      const int64_t count = std::min(most, chunk.count - done);
      const Buffer run(elements, elements.get() + done * size);
      replies.push_back(EncodeRun(chunk.offset + done, run, count * size));
      done += count;
    } while (done < chunk.count);
    return replies;
  }

  Reply EncodeRun(int64_t offset, const Buffer& elements, int64_t bytes) const {
    const Selection& selection = source_->selection();
    const DTypeInfo& type = *source_->spec().type;
    v1::FillResponse response;
    response.set_offset(offset);
    response.set_total(selection.size());
    v1::Tensor tensor;
    tensor.mutable_shape()->Add(selection.shape().begin(),
                                selection.shape().end());
    tensor.set_dtype(type.dtype);
    if (!raw_ || bytes == 0) {
      AppendReadable({elements.get(), static_cast<size_t>(bytes)}, type,
                     tensor);
      *response.mutable_tensor() = std::move(tensor);
      return {response.SerializeAsString()};
    }
    // With `data` as the last field of the last field, the elements end the
    // message and can go out from where they were generated.
    const std::string tensor_head =
        tensor.SerializeAsString() +
        FieldPrefix(v1::Tensor::kDataFieldNumber, bytes);
    return {response.SerializeAsString() +
                FieldPrefix(v1::FillResponse::kTensorFieldNumber,
                            std::ssize(tensor_head) + bytes) +
                tensor_head,
            elements, bytes};
  }

  const Resources& resources_;
  std::unique_ptr<const TensorSource> source_;
  int64_t next_ = 0;
  int64_t end_ = 0;
  bool raw_ = false;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Handler> NewFillHandler(const Resources& resources) {
  return std::make_unique<FillHandler>(resources);
}

}  // namespace tensorwell::server
