#include "core/fill/basic/operand.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/tensor/element.h"

namespace tensorwell {
namespace {

class StoredElements final : public Filler {
 public:
  StoredElements(std::string raw, int64_t first, int element_size)
      : raw_(std::move(raw)),
        first_(first),
        end_(first + static_cast<int64_t>(raw_.size()) / element_size),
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
  std::string raw_;
  int64_t first_;
  int64_t end_;
  int element_size_;
};

}  // namespace

Operand::Operand(FillerPtr elements, const DTypeInfo& type, ShapeView shape,
                 ShapeView strides)
    : elements_(std::move(elements)), type_(type) {
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] <= 1) continue;
    if (!axes_.empty() &&
        strides[axis] == axes_.back().stride * axes_.back().extent) {
      axes_.back().extent *= shape[axis];
    } else {
      axes_.push_back({shape[axis], strides[axis]});
    }
  }
  if (axes_.empty()) axes_.push_back({1, 0});
}

int64_t Operand::IndexFor(int64_t element) const {
  int64_t index = 0;
  for (const Axis& axis : axes_) {
    index += element % axis.extent * axis.stride;
    element /= axis.extent;
  }
  return index;
}

void Operand::Read(const Block& block, double* out) const {
  // Each piece of a row is a run of the operand, or one element repeated.
  const Axis row = axes_.front();
  BlockArray<Run> sources;
  BlockArray<int> lengths;
  size_t pieces = 0;
  for (Run run : block.runs) {
    while (run.count > 0) {
      const int64_t length =
          std::min(run.count, row.extent - run.first % row.extent);
      sources[pieces] = {IndexFor(run.first), row.stride == 0 ? 1 : length};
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
    const double value =
        DecodeFloat(LoadBits(raw + piece * type_.size, type_), type_);
    out = std::fill_n(out, lengths[piece], value);
  }
}

FillerPtr MakeStoredElements(std::string raw, int64_t first,
                             const DTypeInfo& type) {
  return std::make_shared<StoredElements>(std::move(raw), first, type.size);
}

}  // namespace tensorwell
