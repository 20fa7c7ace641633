// bernoulli: 1 where u < p, else 0.
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/fill/basic/strategies.h"
#include "core/fill/block_filler.h"
#include "core/fill/operand.h"
#include "core/fill/store.h"
#include "core/random/discrete.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

class BernoulliFiller final : public BlockFiller {
 public:
  // With no `probabilities`, the spec's one p.
  BernoulliFiller(const FillContext& context,
                  std::optional<BroadcastOperand> probabilities)
      : BlockFiller(context.type().size),
        type_(context.type()),
        one_(type_.is_float() ? EncodeFloat(1, type_) : 1),
        words_(context.Open("bernoulli")),
        p_(context.spec().bernoulli().p()),
        probabilities_(std::move(probabilities)) {}

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    BlockArray<uint8_t> scratch;
    const bool flags_are_elements = type_.size == 1 && one_ == 1;
    uint8_t* flags =
        flags_are_elements ? reinterpret_cast<uint8_t*>(out) : scratch.data();
    if (probabilities_) {
      BlockArray<double> p;
      probabilities_->Read(block, p.data());
      BernoulliFlags(*words_, 0, block, p.data(), flags);
    } else {
      BernoulliFlags(*words_, 0, block, p_, flags);
    }
    if (!flags_are_elements)
      StoreFlags(scratch.first(block.size), one_, type_, out);
  }

  const DTypeInfo& type_;
  uint64_t one_;
  std::unique_ptr<const WordSource> words_;
  double p_;
  std::optional<BroadcastOperand> probabilities_;
};

absl::Status CheckEachProbability(const CompiledSpec& tensor, Run held) {
  for (int64_t done = 0; done < held.count; done += kBlockSize) {
    const Run run = {held.first + done,
                     std::min<int64_t>(kBlockSize, held.count - done)};
    BlockArray<double> raw, values;
    auto* elements = reinterpret_cast<std::byte*>(raw.data());
    tensor.filler->Fill({&run, 1}, elements);
    LoadDoubles(elements, *tensor.type, values.first(run.count));
    for (int k = 0; k < run.count; ++k) {
      if (values[k] >= 0 && values[k] <= 1) continue;
      return CheckProbability(absl::StrCat("element ", run.first + k),
                              values[k]);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<BroadcastOperand> AsProbabilities(const Operand& operand,
                                                 CompiledSpec& outer) {
  if (const DTypeInfo& type = *operand.tensor.type; !type.is_float()) {
    return Invalid("it must have a float dtype, not ", type.name);
  }
  if (operand.given) {
    TW_RETURN_IF_ERROR(CheckEachProbability(operand.tensor, *operand.given));
  }
  return BroadcastOperand::Create(operand, outer);
}

}  // namespace

absl::Status InferFromProbabilities(absl::Span<const Operand> operands,
                                    v1::TensorSpec& spec) {
  if (operands.empty()) return absl::OkStatus();
  const CompiledSpec& source = operands.front().tensor;
  if (spec.shape().empty()) {
    spec.mutable_shape()->Add(source.shape.begin(), source.shape.end());
  }
  if (spec.dtype() == v1::DTYPE_UNSPECIFIED) spec.set_dtype(source.type->dtype);
  return absl::OkStatus();
}

absl::StatusOr<FillerPtr> CompileBernoulli(const FillContext& context) {
  TW_RETURN_IF_ERROR(CheckHoldsZero(context.type()));
  if (context.operands.empty()) {
    v1::Bernoulli& params = *context.spec().mutable_bernoulli();
    if (!params.has_p()) params.set_p(0.5);
    TW_RETURN_IF_ERROR(CheckProbability("p", params.p()));
    return std::make_shared<BernoulliFiller>(context, std::nullopt);
  }
  const Operand& operand = context.operands.front();
  auto probabilities = AsProbabilities(operand, context.compiled);
  TW_RETURN_IF_ERROR(
      InContext(operand.given ? "probabilities" : "probabilities_spec",
                probabilities.status()));
  return std::make_shared<BernoulliFiller>(context, *std::move(probabilities));
}

}  // namespace tensorwell
