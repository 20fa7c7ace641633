#include "client/formats/element_order.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "client/formats/box.h"
#include "client/io/callbacks.h"
#include "client/io/scratch.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

constexpr int64_t kTileElements = int64_t{1} << 20;

// `size` bytes, of which `read(first, elements)` fills whole elements, though a
// range may begin or end inside one.
SharedSource ByWholeElements(int64_t size, int64_t element_size,
                             const auto& read) {
  return CallbackSource(
      size,
      [element_size, read](int64_t offset,
                           absl::Span<std::byte> out) -> absl::Status {
        const int64_t skipped = offset % element_size;
        const int64_t count =
            (skipped + std::ssize(out) - 1) / element_size + 1;
        std::string elements(count * element_size, '\0');
        TW_RETURN_IF_ERROR(read(offset / element_size, elements));
        std::memcpy(out.data(), elements.data() + skipped, out.size());
        return absl::OkStatus();
      });
}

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

SharedSource SwapBytes(const SharedSource& elements, int element_size) {
  const auto read = [=](int64_t first, std::string& out) {
    absl::Status status =
        elements->Read(first * element_size, AsWritableBytes(out));
    for (auto at = out.begin(); at != out.end(); at += element_size)
      std::reverse(at, at + element_size);
    return status;
  };
  return ByWholeElements(elements->size(), element_size, read);
}

absl::StatusOr<TensorReader> JoinParts(const TensorReader& real,
                                       const TensorReader& imaginary,
                                       DType dtype) {
  TensorInfo info = real.info();
  info.dtype = dtype;
  TW_ASSIGN_OR_RETURN(const int64_t byte_size, ByteSizeOf(info));
  const size_t size = real.type().size;
  const auto read = [=](int64_t first, std::string& out) -> absl::Status {
    std::string numbers(out.size() / 2, '\0');
    for (const size_t start : {size_t{0}, size}) {
      TW_RETURN_IF_ERROR((start == 0 ? real : imaginary)
                             .Read(first, AsWritableBytes(numbers)));
      for (size_t at = 0; at < numbers.size(); at += size)
        numbers.copy(&out[2 * at + start], size, at);
    }
    return absl::OkStatus();
  };
  return TensorReader::Create(
      std::move(info), ByWholeElements(byte_size, InfoOf(dtype).size, read));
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
