#include "client/cpp/client.h"

#include <algorithm>
#include <utility>

#include "client/cpp/internal/check_call.h"
#include "client/cpp/internal/connection.h"
#include "client/cpp/internal/det_call.h"
#include "client/cpp/internal/fill_call.h"
#include "client/cpp/internal/question.h"
#include "core/base/status.h"
#include "core/tensor/det_warnings.h"
#include "core/tensor/operand_field.h"

namespace tensorwell {
namespace {

template <typename Response>
absl::StatusOr<Response> Ask(Connection& connection, absl::string_view method,
                             const google::protobuf::Message& request) {
  Question<Response> question({method}, request);
  TW_RETURN_IF_ERROR(connection.Run(question, connection.Deadline()));
  return std::move(question.answer());
}

// Hands on elements whole and aligned, though a transport cuts them anywhere.
class ChunkAligner {
 public:
  explicit ChunkAligner(ChunkConsumer consume) : consume_(consume) {}

  absl::Status operator()(const RawChunk& raw) const {
    const int size = InfoOf(raw.dtype).size;
    Chunk chunk = {raw.shape, raw.dtype, raw.offset, raw.total, {}};
    if (raw.pieces.size() == 1) chunk.bytes = raw.pieces[0];
    if (raw.pieces.size() <= 1 &&
        reinterpret_cast<uintptr_t>(chunk.bytes.data()) % size == 0) {
      return consume_(chunk);
    }
    buffer_.resize(
        std::max(buffer_.size(), std::min(raw.byte_size, kBufferBytes)));
    size_t held = 0;
    size_t left = raw.byte_size;
    for (absl::Span<const std::byte> piece : raw.pieces) {
      while (!piece.empty()) {
        const size_t taken = std::min(piece.size(), kBufferBytes - held);
        std::copy_n(piece.data(), taken, &buffer_[held]);
        piece.remove_prefix(taken);
        held += taken;
        left -= taken;
        if (held < kBufferBytes && left > 0) continue;
        chunk.bytes = {buffer_.data(), std::exchange(held, 0)};
        TW_RETURN_IF_ERROR(consume_(chunk));
        chunk.offset += std::ssize(chunk.bytes) / size;
      }
    }
    return absl::OkStatus();
  }

 private:
  // Small enough to stay in the CPU's cache, which a whole message would not.
  static constexpr size_t kBufferBytes = 128 << 10;

  const ChunkConsumer consume_;
  mutable std::vector<std::byte> buffer_;
};

template <typename Input>
absl::StatusOr<v1::DetResponse> GatherDet(Connection& connection,
                                          const Input& input,
                                          const DetOptions& options) {
  v1::DetResponse whole;
  TW_RETURN_IF_ERROR(
      RunDet(connection, input, options, [&](const v1::DetResponse& part) {
        AppendAnswers(part, whole);
        return absl::OkStatus();
      }));
  whole.clear_offset();
  return whole;
}

}  // namespace

Client::Client(std::shared_ptr<Connection> connection)
    : connection_(std::move(connection)) {}

v1::FillRequest Client::RequestFor(const v1::TensorSpec& spec) {
  v1::FillRequest request;
  *request.mutable_spec() = spec;
  return request;
}

absl::StatusOr<Tensor> Client::Fill(const v1::TensorSpec& spec) const {
  return Fill(RequestFor(spec));
}

absl::StatusOr<Tensor> Client::Fill(const v1::FillRequest& request) const {
  absl::StatusOr<Tensor> tensor;
  TW_RETURN_IF_ERROR(connection_->FillInto(
      request,
      [&](ShapeView shape, const DTypeInfo& type,
          int64_t count) -> absl::StatusOr<std::byte*> {
        const bool flat = request.offset() != 0 || request.has_count();
        tensor = Tensor::Allocate(
            flat ? Shape{count} : Shape(shape.begin(), shape.end()),
            type.dtype);
        if (!tensor.ok()) return tensor.status();
        return tensor->bytes().data();
      }));
  return tensor;
}

absl::Status Client::FillBytes(const v1::FillRequest& request, DType dtype,
                               absl::Span<std::byte> out) const {
  return connection_->FillInto(
      request,
      [&](ShapeView, const DTypeInfo& type,
          int64_t count) -> absl::StatusOr<std::byte*> {
        if (dtype != v1::DTYPE_UNSPECIFIED) {
          TW_RETURN_IF_ERROR(CheckElementType(type.dtype, dtype));
        }
        if (absl::int128{count} * type.size == out.size()) return out.data();
        return Invalid("the result is ", count, " ", type.name,
                       " elements, but the buffer has ", out.size(), " bytes");
      });
}

absl::Status Client::FillChunks(const v1::TensorSpec& spec,
                                ChunkConsumer consume) const {
  return FillChunks(RequestFor(spec), consume);
}

absl::Status Client::FillChunks(const v1::FillRequest& request,
                                ChunkConsumer consume) const {
  return RunFill(*connection_, request, Pace::kReader, ChunkAligner(consume));
}

absl::Status Client::FillChunks(const v1::FillRequest& request,
                                const TensorSource& probabilities,
                                ChunkConsumer consume) const {
  v1::FillRequest named = request;
  if (StrategyParams(named.spec()) == nullptr)
    named.mutable_spec()->mutable_bernoulli();
  if (!OperandField::WindowedIn(named.spec())) {
    return Invalid("only the strategy bernoulli takes probabilities");
  }
  return RunFillWithOperand(*connection_, std::move(named), probabilities,
                            Pace::kReader, ChunkAligner(consume));
}

absl::StatusOr<v1::DescribeResponse> Client::Describe(
    const v1::DescribeRequest& request) const {
  return Ask<v1::DescribeResponse>(*connection_, "Describe", request);
}

absl::StatusOr<v1::DescribeResponse> Client::Describe(
    const v1::DescribeRequest& request,
    absl::FunctionRef<void(const v1::DescribeProgress&)> observe) const {
  Question<v1::DescribeProgress> question({"StreamDescribe"}, request, observe);
  TW_RETURN_IF_ERROR(connection_->Run(question, connection_->Deadline()));
  if (!question.answer().has_answer()) return BadAnswer("it ends too soon");
  return question.answer().answer();
}

absl::StatusOr<v1::DetResponse> Client::Det(const TensorView& matrices,
                                            const DetOptions& options) const {
  TW_ASSIGN_OR_RETURN(const TensorSource source, TensorSource::Of(matrices));
  return GatherDet(*connection_, source, options);
}

absl::StatusOr<v1::DetResponse> Client::Det(const v1::TensorSpec& spec,
                                            const DetOptions& options) const {
  return GatherDet(*connection_, spec, options);
}

absl::Status Client::DetChunks(const TensorSource& matrices,
                               const DetOptions& options,
                               DetConsumer consume) const {
  return RunDet(*connection_, matrices, options, consume);
}

absl::Status Client::DetChunks(const v1::TensorSpec& spec,
                               const DetOptions& options,
                               DetConsumer consume) const {
  return RunDet(*connection_, spec, options, consume);
}

absl::StatusOr<v1::CheckResponse> Client::Check(
    const TensorView& actual, v1::TensorSpec expected,
    const CheckOptions& options) const {
  TW_ASSIGN_OR_RETURN(const TensorSource source, TensorSource::Of(actual));
  return Check(source, std::move(expected), options);
}

absl::StatusOr<v1::CheckResponse> Client::Check(
    const TensorSource& actual, v1::TensorSpec expected,
    const CheckOptions& options) const {
  v1::CheckRequest request;
  *request.mutable_spec() = std::move(expected);
  return RunCheck(*connection_, std::move(request), &actual, options);
}

absl::StatusOr<v1::CheckResponse> Client::Check(
    v1::Formula formula, const CheckOptions& options) const {
  v1::CheckRequest request;
  *request.mutable_formula() = std::move(formula);
  return RunCheck(*connection_, std::move(request), nullptr, options);
}

absl::StatusOr<v1::CheckResponse> Client::CheckDet(
    const TensorView& actual, derived::Operand matrices,
    const CheckOptions& options) const {
  TW_ASSIGN_OR_RETURN(const TensorSource source, TensorSource::Of(actual));
  return CheckDet(source, std::move(matrices), options);
}

absl::StatusOr<v1::CheckResponse> Client::CheckDet(
    const TensorSource& actual, derived::Operand matrices,
    const CheckOptions& options) const {
  v1::CheckRequest request;
  *request.mutable_det_of() = std::move(matrices).Release();
  return RunCheck(*connection_, std::move(request), &actual, options);
}

absl::StatusOr<std::vector<v1::PlannedTensor>> Client::Plan(
    const v1::PlanRequest& request) const {
  TW_ASSIGN_OR_RETURN(auto plan,
                      Ask<v1::PlanResponse>(*connection_, "Plan", request));
  auto& tensors = *plan.mutable_tensors();
  if (request.has_model() && tensors.size() != request.model().tensors_size()) {
    return BadAnswer("it plans ", tensors.size(), " tensors of ",
                     request.model().tensors_size());
  }
  return std::vector<v1::PlannedTensor>(
      std::make_move_iterator(tensors.begin()),
      std::make_move_iterator(tensors.end()));
}

absl::StatusOr<v1::GetInfoResponse> Client::GetInfo() const {
  return Ask<v1::GetInfoResponse>(*connection_, "GetInfo",
                                  v1::GetInfoRequest());
}

absl::Status Client::CheckHealth() const { return connection_->CheckHealth(); }

}  // namespace tensorwell
