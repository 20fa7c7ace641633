// bernoulli: 1 where u < p, else 0.
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/fill/basic/operand.h"
#include "core/fill/basic/strategies.h"
#include "core/fill/block_filler.h"
#include "core/fill/store.h"
#include "core/random/discrete.h"
#include "core/tensor/element.h"
#include "core/tensor/wire.h"

namespace tensorwell {
namespace {

class BernoulliFiller final : public BlockFiller {
 public:
  // With no `probabilities`, the spec's one p.
  BernoulliFiller(const FillContext& context,
                  std::optional<Operand> probabilities)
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
  std::optional<Operand> probabilities_;
};

absl::Status CheckFloat(const DTypeInfo& type) {
  if (type.is_float()) return absl::OkStatus();
  return Invalid("it must have a float dtype, not ", type.name);
}

absl::Status CheckEachProbability(absl::Span<const std::byte> raw, Run held,
                                  const DTypeInfo& type) {
  for (int64_t done = 0; done < held.count; done += kBlockSize) {
    BlockArray<double> block;
    const absl::Span<double> values =
        block.first(std::min<int64_t>(kBlockSize, held.count - done));
    LoadDoubles(&raw[done * type.size], type, values);
    for (size_t k = 0; k < values.size(); ++k) {
      if (values[k] >= 0 && values[k] <= 1) continue;
      return CheckProbability(absl::StrCat("element ", held.first + done + k),
                              values[k]);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Operand> GivenOperand(const v1::Bernoulli& params,
                                     CompiledSpec& compiled) {
  const v1::Tensor& tensor = params.probabilities();
  TW_ASSIGN_OR_RETURN(const int64_t elements, ElementCount(tensor.shape()));
  TW_ASSIGN_OR_RETURN(const DType dtype, DTypeOf(tensor));
  const DTypeInfo& type = InfoOf(dtype);
  TW_RETURN_IF_ERROR(CheckFloat(type));
  TW_ASSIGN_OR_RETURN(const Shape strides,
                      BroadcastStrides(tensor.shape(), compiled.shape));
  std::string storage;
  TW_ASSIGN_OR_RETURN(const auto raw, RawElements(tensor, type, storage));
  const Run held = {params.probabilities_offset(),
                    static_cast<int64_t>(raw.size()) / type.size};
  if (params.has_probabilities_offset()) {
    if (held.first < 0 || held.first > elements - held.count) {
      return Invalid("a window of ", held.count, " elements at offset ",
                     held.first, " does not lie inside shape ",
                     FormatShape(tensor.shape()));
    }
    compiled.window = {strides, held};
  } else if (held.count != elements) {
    return Invalid("shape ", FormatShape(tensor.shape()), " needs ", elements,
                   " elements, but ", held.count, " are given");
  }
  TW_RETURN_IF_ERROR(CheckEachProbability(raw, held, type));
  std::string kept(reinterpret_cast<const char*>(raw.data()), raw.size());
  return Operand(MakeStoredElements(std::move(kept), held.first, type), type,
                 compiled.shape, strides);
}

absl::StatusOr<Operand> GeneratedOperand(v1::TensorSpec& spec,
                                         const FillContext& context) {
  TW_ASSIGN_OR_RETURN(CompiledSpec inner,
                      Compile(std::move(spec), context.options));
  TW_RETURN_IF_ERROR(CheckFloat(*inner.type));
  if (inner.window) {
    return Invalid("a nested spec cannot hold a window; give its whole tensor");
  }
  CompiledSpec& outer = context.compiled;
  TW_ASSIGN_OR_RETURN(const Shape strides,
                      BroadcastStrides(inner.shape, outer.shape));
  spec = std::move(inner.resolved);
  outer.notes = std::move(inner.notes);
  outer.granule = inner.granule;
  outer.working_bytes = inner.working_bytes;
  return Operand(inner.filler, *inner.type, outer.shape, strides);
}

// Supplies the shape and the dtype of `spec` where it has none.
template <typename Source>
void Inherit(const Source& source, DType dtype, v1::TensorSpec& spec) {
  if (spec.shape().empty()) *spec.mutable_shape() = source.shape();
  if (spec.dtype() == v1::DTYPE_UNSPECIFIED) spec.set_dtype(dtype);
}

}  // namespace

absl::Status InferFromProbabilities(v1::TensorSpec& spec) {
  v1::Bernoulli& params = *spec.mutable_bernoulli();
  if (params.has_probabilities()) {
    const absl::StatusOr<DType> dtype = DTypeOf(params.probabilities());
    if (!dtype.ok()) return InContext("probabilities", dtype.status());
    Inherit(params.probabilities(), *dtype, spec);
  } else if (params.has_probabilities_spec()) {
    v1::TensorSpec& inner = *params.mutable_probabilities_spec();
    if (inner.has_bernoulli()) {
      TW_RETURN_IF_ERROR(InferFromProbabilities(inner));
    }
    // An absent inner dtype is float32 for every strategy that can serve here.
    Inherit(inner, inner.dtype(), spec);
  }
  return absl::OkStatus();
}

absl::StatusOr<FillerPtr> CompileBernoulli(const FillContext& context) {
  v1::Bernoulli& params = *context.spec().mutable_bernoulli();
  const bool given = params.has_probabilities();
  if (params.has_probabilities_offset() && !given) {
    return Invalid("probabilities_offset needs probabilities");
  }
  if (!given && !params.has_probabilities_spec()) {
    if (!params.has_p()) params.set_p(0.5);
    TW_RETURN_IF_ERROR(CheckProbability("p", params.p()));
    return std::make_shared<BernoulliFiller>(context, std::nullopt);
  }
  absl::StatusOr<Operand> operand =
      given ? GivenOperand(params, context.compiled)
            : GeneratedOperand(*params.mutable_probabilities_spec(), context);
  if (!operand.ok()) {
    return InContext(given ? "probabilities" : "probabilities_spec",
                     operand.status());
  }
  return std::make_shared<BernoulliFiller>(context, *std::move(operand));
}

}  // namespace tensorwell
