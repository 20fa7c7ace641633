#include "client/cpp/internal/det_call.h"

#include <algorithm>
#include <map>
#include <utility>

#include "client/cpp/internal/upload.h"
#include "core/base/status.h"
#include "core/tensor/det_warnings.h"

namespace tensorwell {
namespace {

// Input of at most this many elements fits one message, and so does its answer,
// exact digits included.
constexpr int64_t kMaxUnaryElements = 4096;

template <typename List>
void DropFirst(int count, List& list) {
  list.erase(list.begin(), list.begin() + std::min(count, list.size()));
}

// Checks answers, and numbers them within the whole batch.
class DetConversation : public Conversation {
 public:
  DetConversation(const DetOptions& options, DetConsumer consume)
      : options_(options), consume_(consume) {}

  absl::Status Run(Connection& connection) {
    TW_RETURN_IF_ERROR(connection.Run(*this, connection.Deadline()));
    if (complete()) return absl::OkStatus();
    return BadAnswer("it ends early, at matrix ", answered_);
  }

  int64_t progress() const final { return answered_; }
  bool complete() const final { return answered_ == total_; }

  absl::Status Receive(WireMessage& wire) final {
    TW_RETURN_IF_ERROR(ParseResponse(wire, response_));
    if (total_ < 0) {
      total_ = response_.total();
      shape_ = response_.shape();
    }
    TW_RETURN_IF_ERROR(CheckResponse());
    const auto repeated = static_cast<int>(
        std::min<int64_t>(answered_ - next_, response_.det_size()));
    next_ += response_.det_size();
    for (auto* list :
         {response_.mutable_det(), response_.mutable_sign(),
          response_.mutable_log_abs_det(), response_.mutable_rcond(),
          response_.mutable_condition(), response_.mutable_det_imag(),
          response_.mutable_sign_imag()}) {
      DropFirst(repeated, *list);
    }
    DropFirst(repeated, *response_.mutable_exact());
    RenumberWarnings();
    *response_.mutable_shape() = shape_;
    response_.set_total(total_);
    response_.set_offset(answered_);
    answered_ += response_.det_size();
    return consume_(response_);
  }

 protected:
  // Begins an attempt whose input starts at matrix `first` of the batch, and
  // returns its first request, with the options set.
  v1::DetRequest& BeginAt(int64_t first) {
    first_ = next_ = first;
    repeated_warnings_ = first < answered_ ? warned_ : WarningCounts{};
    request_.Clear();
    if (options_.exact) request_.set_exact(*options_.exact);
    request_.set_rcond(options_.rcond);
    request_.set_condition(options_.condition);
    // A server refuses a field that it does not know, so the default is unsaid.
    if (options_.round_to != v1::FLOAT64)
      request_.set_round_to(options_.round_to);
    return request_;
  }

  v1::DetRequest& request() { return request_; }

 private:
  using WarningCounts =
      std::map<int, int64_t>;  // Matrices, by kind of warning.

  // Numbers the warnings within the whole batch, and takes out of them the
  // matrices that an earlier attempt has answered.
  void RenumberWarnings() {
    DetWarnings warnings;
    warnings.Swap(response_.mutable_warnings());
    for (v1::DetWarning& warning : warnings) {
      int64_t& to_repeat = repeated_warnings_[warning.kind()];
      const int64_t repeated = std::min(to_repeat, warning.count());
      to_repeat -= repeated;
      if (repeated == warning.count()) continue;
      warning.set_count(warning.count() - repeated);
      warning.set_first(std::max(first_ + warning.first(), answered_));
      warned_[warning.kind()] += warning.count();
      *response_.add_warnings() = warning;
    }
  }

  absl::Status CheckResponse() const {
    const int count = response_.det_size();
    if (response_.offset() != next_ - first_ ||
        response_.total() != total_ - first_ || count > total_ - next_) {
      return BadAnswer("it does not go on at matrix ", next_, " of ", total_);
    }
    if (response_.sign_size() != count ||
        response_.log_abs_det_size() != count ||
        response_.rcond_size() != (options_.rcond ? count : 0) ||
        response_.condition_size() != (options_.condition ? count : 0) ||
        response_.sign_imag_size() != response_.det_imag_size() ||
        (response_.det_imag_size() != count && !response_.det_imag().empty()) ||
        (response_.exact_size() != count && !response_.exact().empty())) {
      return BadAnswer("its lists differ in length");
    }
    return absl::OkStatus();
  }

  const DetOptions options_;
  const DetConsumer consume_;
  v1::DetRequest request_;
  v1::DetResponse response_;
  google::protobuf::RepeatedField<int64_t> shape_;
  int64_t total_ = -1;    // Until the first response.
  int64_t answered_ = 0;  // Matrices handed to the consumer.
  int64_t first_ = 0;
  int64_t next_ = 0;  // The matrix that this attempt answers next.
  WarningCounts warned_;
  WarningCounts
      repeated_warnings_;  // Those that this attempt has yet to repeat.
};

// A spec cannot be cut, so a later attempt answers the first matrices again.
class GeneratedDet final : public DetConversation {
 public:
  GeneratedDet(const v1::TensorSpec& spec, const DetOptions& options,
               DetConsumer consume)
      : DetConversation(options, consume), spec_(spec) {}

  Method Begin() override {
    *BeginAt(0).mutable_spec() = spec_;
    return {"StreamDet"};
  }

  absl::StatusOr<Request> NextRequest() override { return Request{&request()}; }

 private:
  const v1::TensorSpec& spec_;
};

class UploadedDet final : public DetConversation {
 public:
  UploadedDet(const TensorSource& matrices, int64_t size, int64_t per_upload,
              const DetOptions& options, DetConsumer consume)
      : DetConversation(options, consume),
        matrices_(matrices),
        size_(size),
        per_upload_(per_upload) {}

  Method Begin() override {
    const int64_t order = matrices_.shape.back();
    const int64_t total = *ElementCount(*BatchShapeOf(matrices_.shape));
    const Shape shape = progress() == 0
                            ? matrices_.shape
                            : Shape{total - progress(), order, order};
    DeclareUpload(shape, matrices_.dtype,
                  *BeginAt(progress()).mutable_matrices());
    sent_ = progress() * order * order;
    opening_ = true;
    return {std::max(size_, total) <= kMaxUnaryElements ? "Det" : "StreamDet"};
  }

  absl::StatusOr<Request> NextRequest() override {
    v1::Tensor& tensor = *request().mutable_matrices();
    if (!std::exchange(opening_, false)) {
      request().clear_exact();
      request().clear_rcond();
      request().clear_condition();
      request().clear_round_to();
      tensor.clear_shape();
      tensor.clear_dtype();
    }
    const int64_t count = std::min(per_upload_, size_ - sent_);
    TW_RETURN_IF_ERROR(ReadUpload(matrices_, sent_, count, tensor));
    sent_ += count;
    return Request{&request(), sent_ == size_};
  }

 private:
  const TensorSource& matrices_;
  const int64_t size_;  // In elements, like the next two.
  const int64_t per_upload_;
  int64_t sent_ = 0;
  bool opening_ = true;
};

}  // namespace

absl::Status RunDet(Connection& connection, const TensorSource& matrices,
                    const DetOptions& options, DetConsumer consume) {
  const Shape& shape = matrices.shape;
  TW_ASSIGN_OR_RETURN(const int64_t size, ElementCount(shape));
  TW_ASSIGN_OR_RETURN(const int64_t per_upload, ElementsPerUpload(matrices));
  TW_RETURN_IF_ERROR(BatchShapeOf(shape).status());
  return UploadedDet(matrices, size, per_upload, options, consume)
      .Run(connection);
}

absl::Status RunDet(Connection& connection, const v1::TensorSpec& spec,
                    const DetOptions& options, DetConsumer consume) {
  return GeneratedDet(spec, options, consume).Run(connection);
}

}  // namespace tensorwell
