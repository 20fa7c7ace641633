// Fill: each portion becomes one message, or several if it is a large grain.
// For a caller in this process it can go straight to the caller's memory.
#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/tensor/wire.h"
#include "server/engine/handlers/handlers.h"
#include "server/engine/handlers/messages.h"
#include "server/engine/handlers/slice_reader.h"
#include "tensorwell/v1/fill.pb.h"

namespace tensorwell::server {
namespace {

// In one message. A complex element is two numbers.
constexpr int64_t kMaxReadableNumbers = 1 << 16;
static_assert(kMaxReadableNumbers * kMaxReadableElementBytes <=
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
  FillHandler(const Resources& resources, std::optional<FillTarget> target)
      : resources_(resources), target_(target) {}

  absl::StatusOr<Footprint> Accept(Request& bytes) override {
    v1::FillRequest request;
    TW_ASSIGN_OR_RETURN(const int64_t parsed_bytes, Parse(bytes, request));
    if (!request.has_spec()) return MissingSpec();
    return AcceptWithSpec(std::move(request), parsed_bytes,
                          [=, this](v1::FillRequest& parsed) {
                            return Begin(parsed, parsed_bytes);
                          });
  }

  Step Next() override {
    if (started_ && next_ == end_) return Idle{};
    started_ = true;
    const Portion portion = slice_->PortionAt(next_, end_);
    next_ += portion.count;
    return Task{portion.lane, [this, portion] { return Generate(portion); }};
  }

  std::string Subject() const override {
    return slice_ ? slice_->spec().Summary() : "";
  }

 private:
  absl::StatusOr<Footprint> Begin(v1::FillRequest& request,
                                  int64_t parsed_bytes) {
    TW_ASSIGN_OR_RETURN(slice_,
                        SliceReader::Open(std::move(*request.mutable_spec()),
                                          request.slice(), *this, resources_));
    const int64_t size = slice_->selection().size();
    next_ = request.offset();
    int64_t count = size - std::clamp<int64_t>(next_, 0, size);
    if (request.has_count()) count = std::min(count, request.count());
    TW_RETURN_IF_ERROR(slice_->CheckRead(next_, count));
    end_ = next_ + count;
    raw_ = target_ || request.encoding() == v1::RAW;
    if (target_) {
      first_ = next_;
      TW_ASSIGN_OR_RETURN(out_, (*target_)(slice_->selection().shape(),
                                           *slice_->spec().type, count));
    }

    // A list is held twice, as a message and as its bytes.
    const int64_t list_bytes = raw_ ? 0
                                    : slice_->MaxPortionElements(count) *
                                          slice_->spec().type->parts() * 2 *
                                          kMaxReadableElementBytes;
    return Footprint{
        .held = kCompiledCopies * parsed_bytes + slice_->HeldBytes(),
        .per_task = slice_->MaxReadBytes(count) + list_bytes};
  }

  Delivery Generate(const Portion& portion) const {
    if (target_) {
      slice_->ReadInto(portion, out_ + (portion.offset - first_) *
                                           slice_->spec().type->size);
      return nullptr;
    }
    const Buffer elements = slice_->Read(portion);
    return cancelled() ? nullptr : Send(Encode(portion, elements));
  }

  Replies Encode(const Portion& portion, const Buffer& elements) const {
    const DTypeInfo& type = *slice_->spec().type;
    const int size = type.size;
    const int64_t most =
        raw_ ? kChunkBytes / size : kMaxReadableNumbers / type.parts();
    Replies replies;
    int64_t done = 0;
    do {
      const int64_t count = std::min(most, portion.count - done);
      const Buffer run(elements, elements.get() + done * size);
      replies.push_back(EncodeRun(portion.offset + done, run, count * size));
      done += count;
    } while (done < portion.count);
    return replies;
  }

  Reply EncodeRun(int64_t offset, const Buffer& elements, int64_t bytes) const {
    const Selection& selection = slice_->selection();
    const DTypeInfo& type = *slice_->spec().type;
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
  std::unique_ptr<const SliceReader> slice_;
  // In the caller's memory, element `first_` of the slice goes to `out_`.
  const std::optional<FillTarget> target_;
  std::byte* out_ = nullptr;
  int64_t first_ = 0;
  int64_t next_ = 0;
  int64_t end_ = 0;
  bool raw_ = false;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Handler> NewFillHandler(const Resources& resources) {
  return std::make_unique<FillHandler>(resources, std::nullopt);
}

std::unique_ptr<Handler> NewFillInPlaceHandler(const Resources& resources,
                                               FillTarget target) {
  return std::make_unique<FillHandler>(resources, target);
}

}  // namespace tensorwell::server
