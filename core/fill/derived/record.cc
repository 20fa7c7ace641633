// record: in each row, the raw bytes of a row of each field.
#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/fill/derived/derivation.h"
#include "core/fill/derived/strategies.h"

namespace tensorwell {
namespace {

struct RecordField {
  FillerPtr elements;
  int element_size;
  // Its bytes in a row of the record.
  int64_t begin;
  int64_t end;
};

class RecordFiller final : public DerivedFiller {
 public:
  RecordFiller(const FillContext& context, std::vector<RecordField> fields)
      : DerivedFiller(context), fields_(std::move(fields)) {}

 private:
  void Derive(const Block& block, std::byte* out) const override {
    for (const RecordField& field : fields_) CopyField(field, block, out);
  }

  void CopyField(const RecordField& field, const Block& block,
                 std::byte* out) const {
    struct Copy {
      int from;  // In the bytes that are read.
      int to;
      int size;
    };
    BlockArray<Copy> copies;
    size_t copy_count = 0;
    RunList sources;
    const int size = field.element_size;
    const int64_t per_row = (field.end - field.begin) / size;
    int64_t read = 0;
    int64_t passed = 0;
    ForEachRowPiece(block.runs, fields_.back().end, [&](RowPiece piece) {
      // Bytes of the field's own row. They may begin or end inside an element.
      const int64_t start = piece.column - field.begin;
      const int64_t begin = std::max<int64_t>(start, 0);
      const int64_t end =
          std::min(start + piece.count, field.end - field.begin);
      if (begin < end) {
        const int64_t count = GroupsOf(size, end) - begin / size;
        sources.Add({piece.row * per_row + begin / size, count});
        copies[copy_count++] = {static_cast<int>(read + begin % size),
                                static_cast<int>(passed + begin - start),
                                static_cast<int>(end - begin)};
        read += count * size;
      }
      passed += piece.count;
    });
    // At worst each byte is of another element of the widest dtype.
    alignas(64) std::byte raw[2 * sizeof(double) * kBlockSize];
    sources.ReadFrom(*field.elements, raw);
    for (const Copy& copy : copies.first(copy_count)) {
      std::memcpy(out + copy.to, raw + copy.from, copy.size);
    }
  }

  std::vector<RecordField> fields_;
};

ShapeView RowsOf(const Operand& field) {
  return ShapeView(field.tensor.shape).first(field.tensor.shape.size() - 1);
}

}  // namespace

absl::StatusOr<FillerPtr> CompileRecord(const FillContext& context) {
  if (context.type().dtype != v1::UINT8) {
    return Invalid("it yields bytes, so its dtype is uint8, not ",
                   context.type().name);
  }
  if (context.operands.empty()) {
    return Invalid("`fields` is required: a list of specs or tensors");
  }
  const Operand& first = context.operands.front();
  std::vector<RecordField> fields;
  int64_t row_bytes = 0;
  for (const Operand& field : context.operands) {
    const Shape& shape = field.tensor.shape;
    if (shape.empty()) {
      return Invalid(field.name, " is a scalar; give it a last axis of 1");
    }
    if (RowsOf(field) != RowsOf(first)) {
      return Invalid(field.name, " has shape ", FormatShape(shape), " and ",
                     first.name, " ", FormatShape(first.tensor.shape),
                     ", but only the last extents may differ");
    }
    const int size = field.tensor.type->size;
    if (shape.back() > (INT64_MAX - row_bytes) / size) {
      return Invalid("a row would pass 2^63-1 bytes");
    }
    const int64_t begin =
        std::exchange(row_bytes, row_bytes + shape.back() * size);
    fields.push_back({field.tensor.filler, size, begin, row_bytes});
  }
  Shape shape = first.tensor.shape;
  shape.back() = row_bytes;
  TW_RETURN_IF_ERROR(SetDerivedShape(context, shape));
  for (const Operand& field : context.operands) {
    const double share = static_cast<double>(field.tensor.shape.back()) /
                         static_cast<double>(std::max<int64_t>(row_bytes, 1));
    TW_RETURN_IF_ERROR(ChargeFor(field, {.fresh = share}, context));
  }
  return std::make_shared<RecordFiller>(context, std::move(fields));
}

}  // namespace tensorwell
