// record: in each row, the raw bytes of a row of each field.
#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/fill/derived/derivation.h"
#include "core/fill/derived/strategies.h"
#include "core/fill/runs.h"

namespace tensorwell {
namespace {

struct RecordField {
  FillerPtr elements;
  int element_size;
  // Its bytes in a row of the record.
  int64_t begin;
  int64_t end;
};

// Makes any bytes of the record, a block at a time.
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

// Makes runs of whole rows in batches much larger than a block. A block holds
// too few elements of a narrow field, such as a scale, to be worth a call.
class WholeRowsFiller final : public Filler {
 public:
  static constexpr int64_t kBatchBytes = int64_t{32} << 10;

  // A row has from 1 to kBatchBytes bytes. `any_bytes` makes the other runs.
  WholeRowsFiller(std::vector<RecordField> fields, FillerPtr any_bytes)
      : fields_(std::move(fields)),
        row_bytes_(fields_.back().end),
        any_bytes_(std::move(any_bytes)) {}

  void Fill(absl::Span<const Run> runs, std::byte* out) const override {
    const auto is_short = [&](Run run) {
      return run.count < kBlockSize + 2 * row_bytes_;
    };
    if (std::ranges::any_of(runs, is_short)) return any_bytes_->Fill(runs, out);
    std::vector<std::byte> scratch(kBatchBytes);
    for (const Run& run : runs) {
      const int64_t end = run.first + run.count;
      const int64_t first_row = GroupsOf(row_bytes_, run.first);
      const int64_t end_row = end / row_bytes_;
      out = FillPartOfRow(run.first, first_row * row_bytes_, out);
      for (Run rows = {first_row, 0}; rows.first < end_row;
           rows.first += rows.count) {
        rows.count = std::min(end_row - rows.first, kBatchBytes / row_bytes_);
        FillRows(rows, scratch.data(), out);
        out += rows.count * row_bytes_;
      }
      out = FillPartOfRow(end_row * row_bytes_, end, out);
    }
  }

 private:
  // Returns the end of what it wrote.
  std::byte* FillPartOfRow(int64_t begin, int64_t end, std::byte* out) const {
    const Run run = {begin, end - begin};
    if (run.count > 0) any_bytes_->Fill({&run, 1}, out);
    return out + run.count;
  }

  void FillRows(Run rows, std::byte* scratch, std::byte* out) const {
    for (const RecordField& field : fields_) {
      const int64_t bytes = field.end - field.begin;
      if (bytes == 0) continue;
      const int64_t per_row = bytes / field.element_size;
      const Run elements = {rows.first * per_row, rows.count * per_row};
      field.elements->Fill({&elements, 1}, scratch);
      for (int64_t row = 0; row < rows.count; ++row) {
        std::memcpy(out + row * row_bytes_ + field.begin, scratch + row * bytes,
                    bytes);
      }
    }
  }

  std::vector<RecordField> fields_;
  int64_t row_bytes_;
  FillerPtr any_bytes_;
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
  FillerPtr any_bytes = std::make_shared<RecordFiller>(context, fields);
  if (row_bytes == 0 || row_bytes > WholeRowsFiller::kBatchBytes) {
    return any_bytes;
  }
  return std::make_shared<WholeRowsFiller>(std::move(fields),
                                           std::move(any_bytes));
}

}  // namespace tensorwell
