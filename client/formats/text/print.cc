#include "client/formats/text/print.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "client/formats/element_text.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

// NumPy's defaults.
constexpr int64_t kMaxWholeElements = 1000;
constexpr int64_t kEdgePositions = 3;
constexpr size_t kLineWidth = 75;

// NumPy would print millions of elements of a tensor with many axes. Past these
// limits an outer axis shows its first position alone.
constexpr int kMaxAxesWithTwoEdges = 4;
constexpr int64_t kMaxShownElements = 10000;

// An axis shows its first `head` and its last `tail` positions.
struct Edges {
  int64_t head;
  int64_t tail;
};

std::vector<Edges> ChooseEdges(ShapeView shape) {
  const bool whole = *ElementCount(shape) <= kMaxWholeElements;
  std::vector<Edges> edges(shape.size());
  int64_t shown = 1;
  int two_edged = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    Edges& own = edges[axis];
    own = whole || shape[axis] <= 2 * kEdgePositions
              ? Edges{shape[axis], 0}
              : Edges{kEdgePositions, kEdgePositions};
    if (shown * (own.head + own.tail) > kMaxShownElements ||
        (own.tail > 0 && ++two_edged > kMaxAxesWithTwoEdges)) {
      own = {1, 0};
    }
    shown *= own.head + own.tail;
  }
  return edges;
}

// The elements that are shown, and their text.
class Corners {
 public:
  explicit Corners(const TensorInfo& info)
      : type_(InfoOf(info.dtype)),
        shape_(info.shape),
        strides_(Strides(shape_)),
        edges_(ChooseEdges(shape_)) {}

  std::vector<Box> Boxes() const {
    std::vector<Box> boxes;
    if (*ElementCount(shape_) == 0) return boxes;
    Shape sides;
    for (const Edges& edges : edges_) sides.push_back(edges.tail > 0 ? 2 : 1);
    Shape side(shape_.size(), 0);
    do {
      Box& box = boxes.emplace_back();
      for (size_t axis = 0; axis < shape_.size(); ++axis) {
        const auto [head, tail] = edges_[axis];
        box.start.push_back(side[axis] == 0 ? 0 : shape_[axis] - tail);
        box.extent.push_back(side[axis] == 0 ? head : tail);
      }
    } while (Advance(side, sides));
    return boxes;
  }

  // The row-major indices of a box's elements.
  std::vector<int64_t> IndicesOf(const Box& box) const {
    std::vector<int64_t> indices;
    ForEachRun(shape_, box, [&](int64_t first, int64_t count) {
      for (int64_t i = 0; i < count; ++i) indices.push_back(first + i);
      return absl::OkStatus();
    }).IgnoreError();
    return indices;
  }

  void Set(int64_t index, const std::byte* element) {
    std::string& text = texts_[index];
    AppendElement(element, type_, text);
    width_ = std::max(width_, text.size());
  }

  std::string Text() const {
    if (texts_.empty()) return "[]\n";
    std::string text;
    Append(0, 0, text);
    return text + "\n";
  }

 private:
  void Append(size_t axis, int64_t index, std::string& text) const {
    if (axis == shape_.size()) {
      const std::string& element = texts_.at(index);
      text.append(width_ - element.size(), ' ').append(element);
      return;
    }
    const auto [head, tail] = edges_[axis];
    text += '[';
    for (int64_t position = 0; position < shape_[axis]; ++position) {
      if (position > 0) AppendSeparator(axis, text);
      if (position == head) {
        text += "...";
        position = shape_[axis] - tail - 1;
      } else {
        Append(axis + 1, index + position * strides_[axis], text);
      }
    }
    text += ']';
  }

  void AppendSeparator(size_t axis, std::string& text) const {
    size_t newlines = shape_.size() - 1 - axis;
    const size_t column = text.size() - (text.rfind('\n') + 1);
    if (newlines == 0 && column + 1 + width_ + shape_.size() > kLineWidth) {
      newlines = 1;
    }
    text.append(newlines, '\n').append(newlines > 0 ? axis + 1 : 1, ' ');
  }

  const DTypeInfo& type_;
  ShapeView shape_;
  Shape strides_;
  std::vector<Edges> edges_;
  std::map<int64_t, std::string> texts_;  // By row-major index.
  size_t width_ = 0;
};

// Picks the elements that are shown from a stream of all of them.
class CornerPicker final : public ByteSink {
 public:
  CornerPicker(Corners& corners, int element_size)
      : corners_(corners), element_size_(element_size) {
    for (const Box& box : corners.Boxes()) {
      for (const int64_t index : corners.IndicesOf(box))
        wanted_.push_back(index);
    }
    std::sort(wanted_.rbegin(), wanted_.rend());
  }

  absl::Status Write(absl::Span<const std::byte> bytes) override {
    const int64_t first = passed_;
    passed_ += std::ssize(bytes) / element_size_;
    for (; !wanted_.empty() && wanted_.back() < passed_; wanted_.pop_back()) {
      corners_.Set(wanted_.back(),
                   bytes.data() + (wanted_.back() - first) * element_size_);
    }
    return absl::OkStatus();
  }

 private:
  Corners& corners_;
  int element_size_;
  std::vector<int64_t> wanted_;  // Descending.
  int64_t passed_ = 0;
};

}  // namespace

absl::Status PrintCorners(const TensorInfo& info, BoxProducer produce,
                          ByteSink& out) {
  TW_RETURN_IF_ERROR(ElementCount(info.shape).status());
  const int size = InfoOf(info.dtype).size;
  Corners corners(info);
  for (const Box& box : corners.Boxes()) {
    const std::vector<int64_t> indices = corners.IndicesOf(box);
    StringSink elements;
    TW_RETURN_IF_ERROR(ProduceExactly(
        std::ssize(indices) * size,
        [&](ByteSink& sink) { return produce(box, sink); }, elements));
    for (size_t i = 0; i < indices.size(); ++i) {
      corners.Set(indices[i], AsBytes(elements.bytes()).data() + i * size);
    }
  }
  return out.Write(AsBytes(corners.Text()));
}

absl::Status PrintTensor(const TensorInfo& info, ElementProducer produce,
                         ByteSink& out) {
  TW_ASSIGN_OR_RETURN(const int64_t byte_size, ByteSizeOf(info));
  Corners corners(info);
  CornerPicker picker(corners, InfoOf(info.dtype).size);
  TW_RETURN_IF_ERROR(ProduceExactly(byte_size, produce, picker));
  return out.Write(AsBytes(corners.Text()));
}

}  // namespace tensorwell
