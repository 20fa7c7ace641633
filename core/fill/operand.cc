#include "core/fill/operand.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/status.h"
#include "core/tensor/element.h"
#include "core/tensor/wire.h"

namespace tensorwell {
namespace {

// The raw elements from index `first` on. All others are 0.
class StoredElements final : public Filler {
 public:
  // Copies `raw`, unless it is `borrowed`.
  StoredElements(absl::Span<const std::byte> raw, bool borrowed, int64_t first,
                 int element_size)
      : copy_(raw.begin(), borrowed ? raw.begin() : raw.end()),
        raw_(borrowed ? raw : copy_),
        first_(first),
        end_(first + std::ssize(raw) / element_size),
        element_size_(element_size) {}

  void Fill(absl::Span<const Run> runs, std::byte* out) const override {
    for (const Run& run : runs) {
      // A strided read also asks for elements that it then drops.
      const int64_t from = std::max(run.first, first_);
      const int64_t to = std::min(run.first + run.count, end_);
      if (to - from < run.count) std::memset(out, 0, run.count * element_size_);
      if (from < to) {
        std::memcpy(out + (from - run.first) * element_size_,
                    raw_.data() + (from - first_) * element_size_,
                    (to - from) * element_size_);
      }
      out += run.count * element_size_;
    }
  }

 private:
  std::vector<std::byte> copy_;
  absl::Span<const std::byte> raw_;
  int64_t first_;
  int64_t end_;
  int element_size_;
};

absl::Status LoadGiven(const v1::Tensor& given,
                       std::optional<int64_t> window_offset,
                       const DetachedElements* detached, Operand& operand) {
  CompiledSpec& tensor = operand.tensor;
  TW_ASSIGN_OR_RETURN(tensor.elements, ElementCount(given.shape()));
  tensor.shape.assign(given.shape().begin(), given.shape().end());
  TW_ASSIGN_OR_RETURN(const DType dtype, DTypeOf(given));
  tensor.type = &InfoOf(dtype);
  std::string storage;
  TW_ASSIGN_OR_RETURN(auto raw, RawElements(given, *tensor.type, storage));
  const bool is_detached = detached != nullptr && detached->contains(&given);
  if (is_detached) raw = detached->at(&given);
  const Run held = {window_offset.value_or(0),
                    std::ssize(raw) / tensor.type->size};
  if (!window_offset && held.count != tensor.elements) {
    return Invalid("shape ", FormatShape(tensor.shape), " needs ",
                   tensor.elements, " elements, but ", held.count,
                   " are given");
  }
  if (held.first < 0 || held.first > tensor.elements - held.count) {
    return Invalid("a window of ", held.count, " elements at offset ",
                   held.first, " does not lie inside shape ",
                   FormatShape(tensor.shape));
  }
  operand.given = held;
  tensor.filler = std::make_shared<StoredElements>(raw, is_detached, held.first,
                                                   tensor.type->size);
  return absl::OkStatus();
}

absl::Status CompileGenerated(v1::TensorSpec& spec,
                              const CompileOptions& options, Operand& operand) {
  TW_ASSIGN_OR_RETURN(operand.tensor, Compile(std::move(spec), options));
  if (operand.tensor.window) {
    return Invalid("a nested spec cannot hold a window; give its whole tensor");
  }
  spec = std::move(operand.tensor.resolved);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<Operand>> Operand::Open(
    const OperandField& field, google::protobuf::Message& params,
    const CompileOptions& options) {
  Operand operand = {field.name(), {}, {}};
  const std::optional<int64_t> offset = field.window_offset(params);
  if (const v1::Tensor* given = field.tensor(params)) {
    TW_RETURN_IF_ERROR(InContext(
        operand.name, LoadGiven(*given, offset, options.detached, operand)));
    return operand;
  }
  if (offset) return Invalid(operand.name, "_offset needs ", operand.name);
  if (field.spec(params) == nullptr) {
    if (!field.descriptor().is_repeated()) return std::nullopt;
    return Invalid(operand.name, " is empty; give it a spec or a tensor");
  }
  TW_RETURN_IF_ERROR(InContext(
      field.spec_name(),
      CompileGenerated(field.mutable_spec(params), options, operand)));
  return operand;
}

void Operand::ExpectJumpsWithin(int64_t stretch) const {
  if (stretch <= tensor.cached_stretch) return;
  for (const auto& cache : tensor.caches) cache->KeepAll();
}

int64_t Operand::CachedStretchOf(ShapeView shape, ShapeView strides) const {
  if (tensor.cached_stretch >= tensor.elements) return INT64_MAX;
  int64_t stretch = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 0) break;
    const int64_t steps =
        strides[axis] == 0
            ? shape[axis]
            : std::max<int64_t>(tensor.cached_stretch / strides[axis], 1);
    if (steps < shape[axis]) return stretch * steps;
    stretch *= shape[axis];
  }
  return INT64_MAX;
}

absl::StatusOr<BroadcastOperand> BroadcastOperand::Create(
    const Operand& operand, CompiledSpec& outer) {
  const CompiledSpec& inner = operand.tensor;
  TW_ASSIGN_OR_RETURN(const Shape strides,
                      BroadcastStrides(inner.shape, outer.shape));
  if (operand.given && operand.given->count < inner.elements) {
    outer.window = {operand.name, strides, *operand.given};
  }
  outer.grain_size = std::max(outer.grain_size, inner.grain_size);
  outer.cached_stretch = operand.CachedStretchOf(outer.shape, strides);
  outer.fan_in = inner.fan_in;
  outer.terms = inner.terms;
  BroadcastOperand broadcast(inner, outer.shape, strides);
  // Each block, and each row within it, is a run of the operand.
  const int64_t run =
      std::min<int64_t>(broadcast.axes_.front().extent, kBlockSize);
  outer.cost.per_element +=
      inner.cost.per_element + inner.cost.per_run / static_cast<double>(run);
  outer.cost.per_run += inner.cost.per_run;
  return broadcast;
}

BroadcastOperand::BroadcastOperand(const CompiledSpec& operand, ShapeView shape,
                                   ShapeView strides)
    : elements_(operand.filler),
      type_(*operand.type),
      axes_(WalkOf(shape, strides)) {}

void BroadcastOperand::Read(const Block& block, double* out) const {
  // Each piece of a row is a run of the operand, or one element repeated.
  const WalkedAxis row = axes_.front();
  BlockArray<Run> sources;
  BlockArray<int> lengths;
  size_t pieces = 0;
  for (Run run : block.runs) {
    while (run.count > 0) {
      const int64_t length =
          std::min(run.count, row.extent - run.first % row.extent);
      sources[pieces] = {IndexAfter(axes_, run.first),
                         row.stride == 0 ? 1 : length};
      lengths[pieces++] = static_cast<int>(length);
      run = {run.first + length, run.count - length};
    }
  }
  alignas(64) std::byte raw[kBlockSize * sizeof(double)];
  elements_->Fill(sources.first(pieces), raw);
  if (row.stride != 0) {
    return LoadDoubles(raw, type_, absl::MakeSpan(out, block.size));
  }
  for (size_t piece = 0; piece < pieces; ++piece) {
    double value = 0;
    LoadDoubles(raw + piece * type_.size, type_, {&value, 1});
    out = std::fill_n(out, lengths[piece], value);
  }
}

}  // namespace tensorwell
