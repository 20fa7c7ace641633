#include "client/formats/element_order.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "client/formats/box.h"
#include "client/io/scratch.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

constexpr int64_t kTileElements = int64_t{1} << 20;

class SwappedSource final : public ByteSource {
 public:
  SwappedSource(SharedSource elements, int element_size)
      : elements_(std::move(elements)), element_size_(element_size) {}

  int64_t size() const override { return elements_->size(); }

 private:
  absl::Status ReadChecked(int64_t offset, absl::Span<std::byte> out) override {
    // The range may begin or end inside an element.
    const int64_t skipped = offset % element_size_;
    const int64_t count =
        (skipped + std::ssize(out) + element_size_ - 1) / element_size_;
    TW_ASSIGN_OR_RETURN(
        std::string whole,
        elements_->ReadString(offset - skipped, count * element_size_));
    for (auto at = whole.begin(); at != whole.end(); at += element_size_) {
      std::reverse(at, at + element_size_);
    }
    std::memcpy(out.data(), whole.data() + skipped, out.size());
    return absl::OkStatus();
  }

  SharedSource elements_;
  int element_size_;
};

class JoinedParts final : public ByteSource {
 public:
  JoinedParts(const TensorReader& real, const TensorReader& imaginary)
      : parts_{real.shared_elements(), imaginary.shared_elements()},
        part_size_(real.type().size) {}

  int64_t size() const override { return 2 * parts_[0]->size(); }

 private:
  absl::Status ReadChecked(int64_t offset, absl::Span<std::byte> out) override {
    // The range may begin or end inside an element.
    const int64_t element_size = 2 * part_size_;
    const int64_t first = offset / element_size;
    const int64_t count =
        (offset + std::ssize(out) - 1) / element_size - first + 1;
    std::string whole(count * element_size, '\0');
    for (int part = 0; part < 2; ++part) {
      TW_ASSIGN_OR_RETURN(
          const std::string numbers,
          parts_[part]->ReadString(first * part_size_, count * part_size_));
      for (int64_t k = 0; k < count; ++k) {
        numbers.copy(&whole[(2 * k + part) * part_size_], part_size_,
                     k * part_size_);
      }
    }
    std::memcpy(out.data(), whole.data() + offset % element_size, out.size());
    return absl::OkStatus();
  }

  SharedSource parts_[2];
  int64_t part_size_;
};

Shape Reversed(ShapeView shape) { return {shape.rbegin(), shape.rend()}; }

// Grows a tile from both ends in turn: its first axes make long runs in the
// source, and its last axes in the result.
Shape TileExtent(ShapeView shape) {
  Shape tile(shape.size(), 1);
  const auto grow = [&](size_t axis) {
    tile[axis] = std::min(2 * tile[axis], shape[axis]);
  };
  size_t front = 0;
  size_t back = shape.size() - 1;
  while (front <= back && *ElementCount(tile) <= kTileElements / 4) {
    if (tile[front] == shape[front]) {
      ++front;
    } else if (tile[back] == shape[back]) {
      --back;
    } else {
      grow(front);
      grow(back);
    }
  }
  return tile;
}

template <size_t kSize>
void TransposeAs(ShapeView extent, const std::byte* in, std::byte* out) {
  const Shape strides = Reversed(Strides(Reversed(extent)));
  Shape row(extent.size() - 1, 0);
  do {
    int64_t first = 0;
    for (size_t axis = 0; axis < row.size(); ++axis) {
      first += row[axis] * strides[axis];
    }
    for (int64_t i = 0; i < extent.back(); ++i, out += kSize) {
      std::memcpy(out, in + (first + i * strides.back()) * kSize, kSize);
    }
  } while (Advance(row, extent));
}

// From column-major to row-major, in memory.
void Transpose(ShapeView extent, int size, const std::byte* in,
               std::byte* out) {
  switch (size) {
    case 1:
      return TransposeAs<1>(extent, in, out);
    case 2:
      return TransposeAs<2>(extent, in, out);
    case 4:
      return TransposeAs<4>(extent, in, out);
    case 8:
      return TransposeAs<8>(extent, in, out);
    default:
      return TransposeAs<16>(extent, in, out);
  }
}

absl::Status TransposeTile(const TensorReader& stored, ShapeView shape,
                           const Box& tile, Scratch& out) {
  const int size = stored.type().size;
  std::vector<std::byte> columns(*ByteSize(tile.extent, size));
  std::byte* next = columns.data();
  const auto take = [&next, size](int64_t count) {
    return absl::MakeSpan(std::exchange(next, next + count * size),
                          count * size);
  };
  TW_RETURN_IF_ERROR(ForEachRun(Reversed(shape),
                                {Reversed(tile.start), Reversed(tile.extent)},
                                [&](int64_t first, int64_t count) {
                                  return stored.Read(first, take(count));
                                }));
  std::vector<std::byte> rows(columns.size());
  Transpose(tile.extent, size, columns.data(), rows.data());
  next = rows.data();
  return ForEachRun(shape, tile, [&](int64_t first, int64_t count) {
    return out.WriteAt(first * size, take(count));
  });
}

}  // namespace

SharedSource SwapBytes(SharedSource elements, int element_size) {
  return std::make_shared<SwappedSource>(std::move(elements), element_size);
}

absl::StatusOr<TensorReader> JoinParts(const TensorReader& real,
                                       const TensorReader& imaginary,
                                       DType dtype) {
  TensorInfo info = real.info();
  info.dtype = dtype;
  TW_RETURN_IF_ERROR(ByteSizeOf(info).status());
  return TensorReader::Create(std::move(info),
                              std::make_shared<JoinedParts>(real, imaginary));
}

absl::StatusOr<TensorReader> FromColumnMajor(const TensorReader& stored) {
  Shape shape = stored.info().shape;
  std::erase(shape, 1);
  if (shape.size() < 2 || stored.size() == 0) return stored;

  const Shape extent = TileExtent(shape);
  Shape grid(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    grid[axis] = (shape[axis] - 1) / extent[axis] + 1;
  }
  auto rows = std::make_shared<Scratch>();
  Shape position(shape.size(), 0);
  do {
    Box tile = {position, extent};
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      tile.start[axis] *= extent[axis];
      tile.extent[axis] =
          std::min(extent[axis], shape[axis] - tile.start[axis]);
    }
    TW_RETURN_IF_ERROR(TransposeTile(stored, shape, tile, *rows));
  } while (Advance(position, grid));
  return TensorReader::Create(stored.info(), std::move(rows));
}

}  // namespace tensorwell
