#include "client/cpp/internal/check_call.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/cpp/internal/upload.h"
#include "core/base/status.h"
#include "core/tensor/given_operands.h"

namespace tensorwell {
namespace {

// Takes the elements of operands out of `request`, but for those of the first
// few small ones.
std::vector<std::string> DetachOperands(v1::CheckRequest& request) {
  constexpr size_t kSmallBytes = 4096;
  size_t room = kUploadBytes;
  std::vector<std::string> detached;
  for (const GivenOperand& given : GivenOperandsIn(request)) {
    v1::Tensor& tensor = *given.tensor;
    const DTypeInfo* type = FindDType(tensor.dtype());
    // A tensor of the wrong size stays, for the engine to refuse.
    if (tensor.data().size() > std::min(kSmallBytes, room) && type != nullptr &&
        ByteSize(tensor.shape(), type->size).value_or(0) ==
            std::ssize(tensor.data())) {
      detached.push_back(std::exchange(*tensor.mutable_data(), {}));
    }
    room -= std::min(room, tensor.data().size());
  }
  return detached;
}

// Sends the first request, the operands that are detached from it, and
// `actual` if there is one.
class CheckConversation final : public Conversation {
 public:
  CheckConversation(v1::CheckRequest first, bool lends,
                    const TensorSource* actual, int64_t size,
                    int64_t per_upload)
      : first_(std::move(first)),
        operands_(DetachOperands(first_)),
        lends_(lends),
        actual_(actual),
        size_(size),
        per_upload_(per_upload) {}

  Method Begin() override {
    sent_ = {};
    return {"Check"};
  }

  absl::StatusOr<Request> NextRequest() override {
    const bool is_first = !std::exchange(sent_.has_begun, true);
    if (actual_ == nullptr || sent_.operands < operands_.size()) {
      Request request = is_first ? Request{&first_} : NextOfOperand();
      request.last = actual_ == nullptr && sent_.operands == operands_.size();
      return request;
    }
    later_.clear_operand_piece();
    v1::CheckRequest& request = is_first ? first_ : later_;
    const int64_t count = std::min(per_upload_, size_ - sent_.elements);
    TW_RETURN_IF_ERROR(
        ReadUpload(*actual_, sent_.elements, count, *request.mutable_actual()));
    sent_.elements += count;
    return Request{&request, sent_.elements == size_};
  }

  absl::Status Receive(WireMessage& wire) override {
    return ParseResponse(wire, verdict_.emplace());
  }

  bool complete() const override { return verdict_.has_value(); }

  absl::StatusOr<v1::CheckResponse> TakeVerdict() {
    if (!verdict_) return BadAnswer("it has no verdict");
    return *std::move(verdict_);
  }

 private:
  // What this attempt has sent.
  struct Sent {
    bool has_begun = false;
    size_t operands = 0;
    size_t operand_bytes = 0;  // Of the next one.
    int64_t elements = 0;      // Of `actual_`.
  };

  Request NextOfOperand() {
    const absl::string_view operand = operands_[sent_.operands];
    if (lends_) {
      ++sent_.operands;
      return {.message = nullptr,
              .lent = {reinterpret_cast<const std::byte*>(operand.data()),
                       operand.size()}};
    }
    const absl::string_view piece =
        operand.substr(sent_.operand_bytes, kUploadBytes);
    later_.clear_actual();
    later_.mutable_operand_piece()->set_data(piece.data(), piece.size());
    sent_.operand_bytes += piece.size();
    if (sent_.operand_bytes == operand.size()) {
      ++sent_.operands;
      sent_.operand_bytes = 0;
    }
    return {&later_};
  }

  v1::CheckRequest first_;
  v1::CheckRequest later_;
  const std::vector<std::string> operands_;
  const bool lends_;
  const TensorSource* actual_;
  const int64_t size_;  // In elements, like the next.
  const int64_t per_upload_;
  Sent sent_;
  std::optional<v1::CheckResponse> verdict_;
};

}  // namespace

absl::StatusOr<v1::CheckResponse> RunCheck(Connection& connection,
                                           v1::CheckRequest expected,
                                           const TensorSource* actual,
                                           const CheckOptions& options) {
  int64_t size = 0;
  int64_t per_upload = 0;
  if (actual != nullptr) {
    TW_ASSIGN_OR_RETURN(size, ElementCount(actual->shape));
    TW_ASSIGN_OR_RETURN(per_upload, ElementsPerUpload(*actual));
    DeclareUpload(actual->shape, actual->dtype, *expected.mutable_actual());
  }
  v1::CheckOptions& chosen = *expected.mutable_options();
  chosen.set_accumulate(options.accumulate);
  chosen.set_proven(options.proven);
  chosen.set_input_precision(options.input_precision);
  if (options.flush_to_zero) chosen.set_flush_to_zero(*options.flush_to_zero);
  chosen.set_ulps(options.ulps);
  chosen.set_sample(options.sample);
  chosen.set_bit_exact(options.bit_exact);
  chosen.set_allow_weak(options.allow_weak);
  chosen.set_rounding(options.rounding);
  CheckConversation conversation(std::move(expected), connection.borrows(),
                                 actual, size, per_upload);
  TW_RETURN_IF_ERROR(connection.Run(conversation, connection.Deadline()));
  return conversation.TakeVerdict();
}

}  // namespace tensorwell
