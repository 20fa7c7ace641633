#include "core/tensor/selection.h"

#include <algorithm>
#include <array>

#include "absl/numeric/int128.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

bool HasRange(const v1::AxisSlice& slice) {
  return slice.has_start() || slice.has_stop() || slice.has_step();
}

absl::StatusOr<Progression> ResolveAxis(const v1::AxisSlice& slice,
                                        int64_t extent) {
  if (slice.has_index()) {
    const int64_t index = slice.index();
    if (index < -extent || index >= extent) {
      return Invalid("index ", index, " is outside an axis of extent ", extent);
    }
    return Progression{index < 0 ? index + extent : index, 1, 1};
  }
  const int64_t step = slice.has_step() ? slice.step() : 1;
  if (step == 0) return Invalid("step must not be 0");
  const int64_t begin = step > 0 ? 0 : extent - 1;
  const int64_t end = step > 0 ? extent : -1;
  const auto clip = [&](int64_t position) {
    return std::clamp(position < 0 ? position + extent : position,
                      std::min(begin, end), std::max(begin, end));
  };
  const int64_t start = slice.has_start() ? clip(slice.start()) : begin;
  const int64_t stop = slice.has_stop() ? clip(slice.stop()) : end;
  if (step > 0 ? start >= stop : start <= stop) return Progression{0, 1, 0};
  const int64_t count = (stop - start + (step > 0 ? -1 : 1)) / step + 1;
  // A step that is never taken could overflow when multiplied by a stride.
  return Progression{start, count == 1 ? 1 : step, count};
}

// One entry per axis; null keeps the whole axis.
absl::StatusOr<std::vector<const v1::AxisSlice*>> AlignWithAxes(
    const AxisSlices& slices, ShapeView shape) {
  int ellipses = 0;
  for (const v1::AxisSlice& slice : slices) {
    if (slice.ellipsis() + slice.has_index() + HasRange(slice) > 1) {
      return Invalid(
          "slice: an entry takes just one of start/stop/step, index and "
          "ellipsis");
    }
    if (slice.ellipsis()) ++ellipses;
  }
  if (ellipses > 1) return Invalid("slice: use at most one ellipsis");
  const auto named = static_cast<size_t>(slices.size() - ellipses);
  if (named > shape.size()) {
    return Invalid("slice has ", named, " entries, but shape ",
                   FormatShape(shape), " has only ", shape.size(), " axes");
  }
  std::vector<const v1::AxisSlice*> aligned;
  for (const v1::AxisSlice& slice : slices) {
    if (slice.ellipsis()) {
      aligned.resize(aligned.size() + shape.size() - named);
    } else {
      aligned.push_back(&slice);
    }
  }
  aligned.resize(shape.size());
  return aligned;
}

// Reach over the elements `first` to `last`, both included, of the `size` that
// `axes` span.
IndexBounds ReachWithin(absl::Span<const Progression> axes, ShapeView strides,
                        int64_t size, int64_t first, int64_t last) {
  if (axes.empty()) return {0, 0};
  const int64_t inner = size / axes[0].count;
  IndexBounds bounds = {INT64_MAX, INT64_MIN};
  // Rows `top` to `bottom` of this axis, each from element `from` to `to`.
  const auto include = [&](int64_t top, int64_t bottom, int64_t from,
                           int64_t to) {
    const IndexBounds row =
        ReachWithin(axes.subspan(1), strides.subspan(1), inner, from, to);
    for (const int64_t end : {top, bottom}) {
      const int64_t base = (axes[0].first + end * axes[0].step) * strides[0];
      bounds = {std::min(bounds.min, base + row.min),
                std::max(bounds.max, base + row.max)};
    }
  };
  int64_t top = first / inner;
  int64_t bottom = last / inner;
  if (top == bottom) {
    include(top, top, first % inner, last % inner);
    return bounds;
  }
  if (first % inner != 0) {
    include(top, top, first % inner, inner - 1);
    ++top;
  }
  if (last % inner != inner - 1) {
    include(bottom, bottom, 0, last % inner);
    --bottom;
  }
  if (top <= bottom) include(top, bottom, 0, inner - 1);
  return bounds;
}

}  // namespace

absl::StatusOr<Selection> Selection::Create(ShapeView tensor_shape,
                                            const AxisSlices& slices) {
  TW_RETURN_IF_ERROR(ElementCount(tensor_shape).status());
  TW_ASSIGN_OR_RETURN(const auto aligned, AlignWithAxes(slices, tensor_shape));
  Selection selection;
  for (size_t axis = 0; axis < tensor_shape.size(); ++axis) {
    const v1::AxisSlice& slice = aligned[axis] != nullptr
                                     ? *aligned[axis]
                                     : v1::AxisSlice::default_instance();
    const auto positions = ResolveAxis(slice, tensor_shape[axis]);
    if (!positions.ok()) {
      return InContext(absl::StrCat("slice, axis ", axis), positions.status());
    }
    selection.axes_.push_back(*positions);
    selection.size_ *= positions->count;
    if (!slice.has_index()) selection.shape_.push_back(positions->count);
  }
  selection.MergeAxes(tensor_shape);
  return selection;
}

void Selection::MergeAxes(ShapeView tensor_shape) {
  const Shape strides = Strides(tensor_shape);
  for (size_t axis = 0; axis < axes_.size() && size_ > 0; ++axis) {
    first_index_ += axes_[axis].first * strides[axis];
    const Loop loop = {axes_[axis].step * strides[axis], axes_[axis].count};
    if (loop.count == 1) continue;
    if (!loops_.empty() &&
        loops_.back().step == absl::int128{loop.step} * loop.count) {
      loops_.back() = {loop.step, loops_.back().count * loop.count};
    } else {
      loops_.push_back(loop);
    }
  }
  if (loops_.empty()) loops_.push_back({1, 1});
}

void Selection::ForEachProgression(
    int64_t offset, int64_t count,
    absl::FunctionRef<void(Progression)> visit) const {
  if (count == 0) return;
  const Loop inner = loops_.back();
  const size_t outer_levels = loops_.size() - 1;
  std::array<int64_t, kMaxRank> positions;
  int64_t row_start = first_index_;
  int64_t column = offset % inner.count;
  int64_t row = offset / inner.count;
  for (size_t level = outer_levels; level-- > 0;) {
    positions[level] = row % loops_[level].count;
    row /= loops_[level].count;
    row_start += positions[level] * loops_[level].step;
  }
  while (true) {
    const int64_t taken = std::min(count, inner.count - column);
    visit({row_start + column * inner.step, inner.step, taken});
    count -= taken;
    if (count == 0) return;
    column = 0;
    for (size_t level = outer_levels; level-- > 0;) {
      if (++positions[level] < loops_[level].count) {
        row_start += loops_[level].step;
        break;
      }
      row_start -= (loops_[level].count - 1) * loops_[level].step;
      positions[level] = 0;
    }
  }
}

IndexBounds Selection::Reach(int64_t offset, int64_t count,
                             ShapeView strides) const {
  return ReachWithin(axes_, strides, size_, offset, offset + count - 1);
}

}  // namespace tensorwell
