#include "client/cpp/internal/fill_call.h"

#include <algorithm>
#include <string>
#include <utility>

#include "client/cpp/internal/upload.h"
#include "core/base/status.h"
#include "core/tensor/operand_field.h"
#include "core/tensor/selection.h"
#include "core/tensor/wire.h"

namespace tensorwell {
namespace {

// Follows one slice through any number of requests for consecutive runs of it.
class FillConversation : public Conversation {
 public:
  FillConversation(Connection& connection, Pace pace, RawChunkConsumer consume)
      : connection_(connection),
        deadline_(connection.Deadline()),
        pace_(pace),
        consume_(consume) {}

  // Moves the offset and the count of `request` along as elements come.
  absl::Status Fetch(v1::FillRequest& request) {
    request.set_encoding(v1::RAW);
    request_ = &request;
    complete_ = false;
    TW_RETURN_IF_ERROR(connection_.Run(*this, deadline_));
    if (complete_) return absl::OkStatus();
    return BadAnswer("it ends early, at element ", request.offset());
  }

  Method Begin() override { return {"Fill"}; }
  absl::StatusOr<Request> NextRequest() override { return Request{request_}; }
  Pace pace() const override { return pace_; }
  int64_t progress() const override { return request_->offset(); }
  bool complete() const override { return complete_; }

  absl::Status Receive(WireMessage& response) override {
    TW_RETURN_IF_ERROR(chunk_.Parse(response));
    TW_RETURN_IF_ERROR(CheckLayout());
    if (chunk_.offset != request_->offset()) {
      return BadAnswer("element ", chunk_.offset, " came in place of element ",
                       request_->offset());
    }
    const int64_t wanted = RequestedCount(*request_, chunk_.total);
    const auto count = static_cast<int64_t>(chunk_.byte_size / type_->size);
    if (chunk_.byte_size % type_->size != 0 || count > wanted) {
      return BadAnswer(chunk_.byte_size, " bytes came where at most ", wanted,
                       " whole ", type_->name, " elements were due");
    }
    request_->set_offset(chunk_.offset + count);
    request_->set_count(wanted - count);
    complete_ = count == wanted;
    return consume_(chunk_);
  }

 private:
  absl::Status CheckLayout() {
    if (type_ == nullptr) {
      type_ = FindDType(chunk_.dtype);
      shape_ = chunk_.shape;
      total_ = ElementCount(shape_).value_or(-1);
    }
    if (type_ != nullptr && total_ >= 0 && chunk_.dtype == type_->dtype &&
        chunk_.shape == shape_ && chunk_.total == total_) {
      return absl::OkStatus();
    }
    return BadAnswer("its dtype, shape and total do not agree");
  }

  Connection& connection_;
  const absl::Time deadline_;
  const Pace pace_;
  const RawChunkConsumer consume_;
  v1::FillRequest* request_ = nullptr;
  bool complete_ = false;
  RawChunk chunk_;

  // As the first response gave them.
  const DTypeInfo* type_ = nullptr;
  Shape shape_;
  int64_t total_ = 0;
};

// The longest run from `offset`, of 1 to `most` elements, that reads no more
// than `window` consecutive elements of an operand with these `strides`.
int64_t LongestRun(const Selection& selection, ShapeView strides,
                   int64_t offset, int64_t most, int64_t window) {
  int64_t fits = 1;
  while (fits < most) {
    const int64_t middle = most - (most - fits) / 2;
    const IndexBounds reach = selection.Reach(offset, middle, strides);
    if (reach.max - reach.min < window) {
      fits = middle;
    } else {
      most = middle - 1;
    }
  }
  return fits;
}

absl::Status FetchInWindows(FillConversation& conversation,
                            v1::FillRequest& request, const OperandField& field,
                            const TensorSource& operand, int64_t window) {
  const ShapeView shape = request.spec().shape().empty()
                              ? ShapeView(operand.shape)
                              : ShapeView(request.spec().shape());
  TW_ASSIGN_OR_RETURN(const Selection selection,
                      Selection::Create(shape, request.slice()));
  const auto strides = BroadcastStrides(operand.shape, shape);
  TW_RETURN_IF_ERROR(InContext(field.full_name(), strides.status()));
  auto& params = *MutableStrategyParams(*request.mutable_spec());
  int64_t left = RequestedCount(request, selection.size());
  if (left <= 0) {
    field.set_window_offset(params, 0);
    return conversation.Fetch(request);
  }
  while (left > 0) {
    const int64_t count =
        LongestRun(selection, *strides, request.offset(), left, window);
    const IndexBounds reach =
        selection.Reach(request.offset(), count, *strides);
    TW_RETURN_IF_ERROR(ReadUpload(operand, reach.min, reach.max - reach.min + 1,
                                  field.mutable_tensor(params)));
    field.set_window_offset(params, reach.min);
    request.set_count(count);
    TW_RETURN_IF_ERROR(conversation.Fetch(request));
    left -= count;
  }
  return absl::OkStatus();
}

}  // namespace

int64_t RequestedCount(const v1::FillRequest& request, int64_t total) {
  if (request.offset() < 0) return -1;
  const int64_t rest = total - request.offset();
  return request.has_count() ? std::min(request.count(), rest) : rest;
}

absl::Status RunFill(Connection& connection, const v1::FillRequest& request,
                     Pace pace, RawChunkConsumer consume) {
  const auto field = OperandField::WindowedIn(request.spec());
  const auto* params = StrategyParams(request.spec());
  if (!field || !field->tensor(*params) || field->window_offset(*params)) {
    v1::FillRequest rest = request;
    return FillConversation(connection, pace, consume).Fetch(rest);
  }
  const v1::Tensor& given = *field->tensor(*params);
  std::string storage;
  const auto source = [&]() -> absl::StatusOr<TensorSource> {
    TW_ASSIGN_OR_RETURN(const DType dtype, DTypeOf(given));
    TW_ASSIGN_OR_RETURN(const auto bytes,
                        RawElements(given, InfoOf(dtype), storage));
    return TensorSource::Of(
        {{given.shape().begin(), given.shape().end()}, dtype, bytes});
  }();
  TW_RETURN_IF_ERROR(InContext(field->full_name(), source.status()));
  return RunFillWithOperand(connection, request, *source, pace, consume);
}

absl::Status RunFillWithOperand(Connection& connection, v1::FillRequest request,
                                const TensorSource& operand, Pace pace,
                                RawChunkConsumer consume) {
  TW_ASSIGN_OR_RETURN(const int64_t size, ElementCount(operand.shape));
  TW_ASSIGN_OR_RETURN(const int64_t window, ElementsPerUpload(operand));
  const OperandField field = *OperandField::WindowedIn(request.spec());
  auto& params = *MutableStrategyParams(*request.mutable_spec());
  field.set_window_offset(params, std::nullopt);
  v1::Tensor& sent = field.mutable_tensor(params);
  sent = v1::Tensor();
  DeclareUpload(operand.shape, operand.dtype, sent);
  FillConversation conversation(connection, pace, consume);
  if (size > window) {
    return FetchInWindows(conversation, request, field, operand, window);
  }
  TW_RETURN_IF_ERROR(ReadUpload(operand, 0, size, sent));
  return conversation.Fetch(request);
}

}  // namespace tensorwell
