#include "client/formats/text/print.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "client/formats/element_text.h"
#include "client/formats/text/cursor.h"
#include "client/io/callbacks.h"
#include "client/io/scratch.h"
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

// Lays out the texts of the elements that are shown, in nested brackets.
class BracketWriter {
 public:
  // `next_text` gives them in row-major order. None is longer than `width`.
  BracketWriter(ShapeView shape, absl::Span<const Edges> edges, size_t width,
                absl::FunctionRef<std::string()> next_text, ByteSink& out)
      : shape_(shape),
        edges_(edges),
        width_(width),
        next_text_(next_text),
        out_(out) {}

  absl::Status Write() && {
    if (*ElementCount(shape_) == 0) return out_.Write(AsBytes("[]\n"));
    TW_RETURN_IF_ERROR(Append(0));
    return out_.Write(AsBytes(text_ + "\n"));
  }

 private:
  absl::Status Append(size_t axis) {
    if (axis == shape_.size()) {
      const std::string element = next_text_();
      text_.append(width_ - element.size(), ' ').append(element);
      return absl::OkStatus();
    }
    const auto [head, tail] = edges_[axis];
    text_ += '[';
    for (int64_t position = 0; position < shape_[axis]; ++position) {
      if (position > 0) TW_RETURN_IF_ERROR(AppendSeparator(axis));
      if (position == head) {
        text_ += "...";
        position = shape_[axis] - tail - 1;
      } else {
        TW_RETURN_IF_ERROR(Append(axis + 1));
      }
    }
    text_ += ']';
    return absl::OkStatus();
  }

  absl::Status AppendSeparator(size_t axis) {
    const size_t newlines = shape_.size() - 1 - axis;
    const size_t column = text_.size() - line_start_;
    if (newlines == 0 && column + 1 + width_ + shape_.size() <= kLineWidth) {
      text_ += ' ';
      return absl::OkStatus();
    }
    text_.append(std::max<size_t>(newlines, 1), '\n');
    if (std::ssize(text_) >= kStreamChunkBytes) {
      TW_RETURN_IF_ERROR(out_.Write(AsBytes(std::exchange(text_, ""))));
    }
    line_start_ = text_.size();
    text_.append(axis + 1, ' ');
    return absl::OkStatus();
  }

  ShapeView shape_;
  absl::Span<const Edges> edges_;
  size_t width_;
  absl::FunctionRef<std::string()> next_text_;
  ByteSink& out_;
  std::string text_;  // That is not yet written.
  size_t line_start_ = 0;
};

// The elements that are shown, and their text.
class Corners {
 public:
  explicit Corners(const TensorInfo& info)
      : type_(InfoOf(info.dtype)),
        shape_(info.shape),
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

  absl::Status Print(ByteSink& out) const {
    auto next = texts_.begin();
    const auto next_text = [&] { return next++->second; };
    return BracketWriter(shape_, edges_, width_, next_text, out).Write();
  }

 private:
  const DTypeInfo& type_;
  ShapeView shape_;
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

absl::Status PrintTensor(const TensorInfo& info, ElementProducer produce,
                         ByteSink& out) {
  TW_ASSIGN_OR_RETURN(const int64_t byte_size, ByteSizeOf(info));
  // All elements get the width of the widest, so each waits as a line of text.
  const DTypeInfo& type = InfoOf(info.dtype);
  Scratch lines;
  size_t widest = 0;
  CallbackSink speller([&](absl::Span<const std::byte> bytes) {
    std::string text;
    for (size_t at = 0; at + type.size <= bytes.size(); at += type.size) {
      const size_t start = text.size();
      AppendElement(&bytes[at], type, text);
      widest = std::max(widest, text.size() - start);
      text += '\n';
    }
    return lines.Write(AsBytes(text));
  });
  TW_RETURN_IF_ERROR(ProduceExactly(byte_size, produce, speller));
  std::vector<Edges> whole;
  for (const int64_t extent : info.shape) whole.push_back({extent, 0});
  TextCursor cursor(lines);
  const auto next_text = [&] {
    std::string line;
    cursor.ReadLine(line);
    return line;
  };
  TW_RETURN_IF_ERROR(
      BracketWriter(info.shape, whole, widest, next_text, out).Write());
  return cursor.status();
}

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
  return corners.Print(out);
}

absl::Status PrintCornersOfStream(const TensorInfo& info,
                                  ElementProducer produce, ByteSink& out) {
  TW_ASSIGN_OR_RETURN(const int64_t byte_size, ByteSizeOf(info));
  Corners corners(info);
  CornerPicker picker(corners, InfoOf(info.dtype).size);
  TW_RETURN_IF_ERROR(ProduceExactly(byte_size, produce, picker));
  return corners.Print(out);
}

}  // namespace tensorwell
