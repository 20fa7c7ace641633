// rearrange: another tensor padded, seen in another shape, and transposed.
#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/fill/derived/derivation.h"
#include "core/fill/derived/strategies.h"
#include "core/fill/runs.h"
#include "core/fill/walk.h"

namespace tensorwell {
namespace {

// An axis of the operand, with and without its padding.
struct PaddedAxis {
  int64_t extent;
  int64_t padded;
};

// Innermost first. An axis is merged into the next if it has no padding, so
// only the outermost may be without any. There is at least one.
std::vector<PaddedAxis> PaddingOf(ShapeView shape, ShapeView padded) {
  std::vector<PaddedAxis> axes = {{1, 1}};
  for (size_t k = shape.size(); k-- > 0;) {
    if (axes.back().extent != axes.back().padded) axes.push_back({1, 1});
    axes.back().extent *= shape[k];
    axes.back().padded *= padded[k];
  }
  return axes;
}

class RearrangeFiller final : public DerivedFiller {
 public:
  RearrangeFiller(const FillContext& context, FillerPtr source,
                  std::vector<PaddedAxis> padding, std::vector<WalkedAxis> walk)
      : DerivedFiller(context),
        source_(std::move(source)),
        padding_(std::move(padding)),
        walk_(std::move(walk)) {}

 private:
  // What a block is made of: runs of the operand, with gaps of padding.
  struct Layout {
    struct Gap {
      int after;  // Elements of the operand that come before it.
      int size;
    };

    RunList sources;
    int held = 0;
    int gap_count = 0;
    BlockArray<Gap> gaps;
  };

  void Derive(const Block& block, std::byte* out) const override {
    Layout layout;
    const WalkedAxis last = walk_.front();
    ForEachRowPiece(block.runs, last.extent, [&](RowPiece piece) {
      const int64_t first =
          piece.column * last.stride +
          IndexAfter(absl::MakeConstSpan(walk_).subspan(1), piece.row);
      if (last.stride == 1) return AddPadded({first, piece.count}, layout);
      for (int64_t k = 0; k < piece.count; ++k) {
        AddPadded({first + k * last.stride, 1}, layout);
      }
    });
    layout.sources.ReadFrom(*source_, out);
    OpenGaps(layout, block.size, out);
  }

  // Appends a run of the padded tensor.
  void AddPadded(Run run, Layout& layout) const {
    const PaddedAxis last = padding_.front();
    if (last.extent == last.padded) {
      layout.sources.Add(run);
      layout.held += static_cast<int>(run.count);
      return;
    }
    ForEachRowPiece({&run, 1}, last.padded, [&](RowPiece piece) {
      int64_t held =
          std::clamp<int64_t>(last.extent - piece.column, 0, piece.count);
      int64_t first = piece.column;
      int64_t stride = last.extent;
      for (size_t k = 1; k < padding_.size() && held > 0; ++k) {
        const int64_t position = piece.row % padding_[k].padded;
        piece.row /= padding_[k].padded;
        if (position >= padding_[k].extent) held = 0;
        first += position * stride;
        stride *= padding_[k].extent;
      }
      if (held > 0) layout.sources.Add({first, held});
      layout.held += static_cast<int>(held);
      if (held == piece.count) return;
      layout.gaps[layout.gap_count++] = {layout.held,
                                         static_cast<int>(piece.count - held)};
    });
  }

  // Moves the operand's elements, which start `out`, to their places.
  void OpenGaps(Layout& layout, int block_size, std::byte* out) const {
    const size_t size = type().size;
    std::byte* end = out + block_size * size;
    for (int k = layout.gap_count; k-- > 0;) {
      const auto [after, gap] = layout.gaps[k];
      const size_t moved = (std::exchange(layout.held, after) - after) * size;
      std::memmove(end - moved, out + after * size, moved);
      end -= moved + gap * size;
      std::memset(end, 0, gap * size);
    }
  }

  FillerPtr source_;
  std::vector<PaddedAxis> padding_;
  std::vector<WalkedAxis> walk_;
};

absl::StatusOr<Shape> ReadPadded(ShapeView padded, const Shape& shape) {
  if (padded.empty()) return shape;
  TW_RETURN_IF_ERROR(InContext("padded", ElementCount(padded).status()));
  if (!std::ranges::equal(padded, shape, std::greater_equal())) {
    return Invalid("padded ", FormatShape(padded),
                   " must have an extent for each of shape ",
                   FormatShape(shape), ", and none smaller");
  }
  return Shape(padded.begin(), padded.end());
}

absl::StatusOr<Shape> ReadView(ShapeView view, const Shape& padded) {
  if (view.empty()) return padded;
  const absl::StatusOr<int64_t> count = ElementCount(view);
  TW_RETURN_IF_ERROR(InContext("view", count.status()));
  if (*count != *ElementCount(padded)) {
    return Invalid("view ", FormatShape(view), " has ", *count,
                   " elements, but shape ", FormatShape(padded), " has ",
                   *ElementCount(padded));
  }
  return Shape(view.begin(), view.end());
}

absl::StatusOr<Shape> ReadAxes(ShapeView given, const Shape& view) {
  Shape in_order(view.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  if (given.empty()) return in_order;
  Shape axes(given.begin(), given.end());
  for (int64_t& axis : axes) axis += axis < 0 ? std::ssize(view) : 0;
  if (axes.size() != view.size() ||
      !std::ranges::is_permutation(axes, in_order)) {
    return Invalid("axes must name each of the ", view.size(),
                   " axes of shape ", FormatShape(view), " once");
  }
  return axes;
}

ReadPattern PatternOf(absl::Span<const PaddedAxis> padding,
                      absl::Span<const WalkedAxis> walk, int64_t elements) {
  const WalkedAxis outer = walk.back();
  const bool outer_is_in_place = outer.stride * outer.extent == elements;
  return {.run = walk.front().stride == 1
                     ? std::min(walk.front().extent, padding.front().extent)
                     : 1,
          .stretch = outer_is_in_place ? outer.stride : elements};
}

}  // namespace

absl::Status InferRearrangedDType(absl::Span<const Operand> operands,
                                  v1::TensorSpec& spec) {
  if (operands.empty()) return absl::OkStatus();
  const DTypeInfo& type = *operands.front().tensor.type;
  if (spec.dtype() == v1::DTYPE_UNSPECIFIED) spec.set_dtype(type.dtype);
  if (spec.dtype() == type.dtype) return absl::OkStatus();
  return Invalid("the result has its operand's dtype, ", type.name, ", not ",
                 InfoOf(spec.dtype()).name, "; convert changes a dtype");
}

absl::StatusOr<FillerPtr> CompileRearrange(const FillContext& context) {
  TW_ASSIGN_OR_RETURN(const Operand* of, RequiredOperand(context, "of"));
  const v1::Rearrange& params = context.spec().rearrange();
  const CompiledSpec& source = of->tensor;
  TW_ASSIGN_OR_RETURN(const Shape padded,
                      ReadPadded(params.padded(), source.shape));
  TW_ASSIGN_OR_RETURN(const Shape view, ReadView(params.view(), padded));
  TW_ASSIGN_OR_RETURN(const Shape axes, ReadAxes(params.axes(), view));
  const Shape view_strides = Strides(view);
  Shape shape;
  Shape strides;  // In the padded tensor.
  for (const int64_t axis : axes) {
    shape.push_back(view[axis]);
    strides.push_back(view_strides[axis]);
  }
  TW_RETURN_IF_ERROR(SetDerivedShape(context, shape));

  std::vector<PaddedAxis> padding = PaddingOf(source.shape, padded);
  std::vector<WalkedAxis> walk = WalkOf(shape, strides);
  ReadPattern pattern = PatternOf(padding, walk, context.compiled.elements);
  // Padding lengthens the stretch, but adds nothing to read.
  if (context.compiled.elements > 0) {
    pattern.stretch =
        static_cast<int64_t>(absl::int128{pattern.stretch} * source.elements /
                             context.compiled.elements);
  }
  TW_RETURN_IF_ERROR(ChargeFor(*of, pattern, context));
  return std::make_shared<RearrangeFiller>(context, source.filler,
                                           std::move(padding), std::move(walk));
}

}  // namespace tensorwell
