#include "client/formats/text/entries.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "client/formats/element_order.h"
#include "client/formats/text/cells.h"
#include "client/formats/text/numbers.h"
#include "client/formats/text/pattern.h"
#include "client/formats/text/readers.h"
#include "client/io/callbacks.h"
#include "core/base/text.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

struct Entry {
  int64_t index;  // Row-major.
  int64_t line;
  bool is_mirror_image;  // Of the entry that the line gives.
  std::byte value[sizeof(double)] = {};
};

// Zeros, except at the entries, which are in order and share no place.
SharedSource SparseElements(int64_t count, int64_t size,
                            std::vector<Entry> entries) {
  return CallbackSource(
      count * size, [size, entries = std::move(entries)](
                        int64_t offset, absl::Span<std::byte> out) {
        std::ranges::fill(out, std::byte{0});
        for (auto entry = std::ranges::lower_bound(entries, offset / size, {},
                                                   &Entry::index);
             entry != entries.end(); ++entry) {
          for (int64_t i = 0; i < size; ++i) {
            const int64_t at = entry->index * size + i - offset;
            if (at >= std::ssize(out)) return absl::OkStatus();
            if (at >= 0) out[at] = entry->value[i];
          }
        }
        return absl::OkStatus();
      });
}

// False if the dtype does not hold the sum.
bool AddElement(const std::byte* term, const DTypeInfo& type, std::byte* sum) {
  if (type.is_float()) {
    const auto bits =
        EncodeFloatIfItFits(DecodeFloat(LoadBits(sum, type), type) +
                                DecodeFloat(LoadBits(term, type), type),
                            type);
    if (bits) StoreBits(*bits, type, sum);
    return bits.has_value();
  }
  const absl::int128 total = LoadInteger(sum, type) + LoadInteger(term, type);
  StoreBits(absl::Int128Low64(total), type, sum);
  return total >= type.min_integer() && total <= type.max_integer();
}

// Puts each of `numbers` at the place of its entry.
absl::StatusOr<TensorReader> Scatter(NumberCollector numbers,
                                     std::vector<Entry> entries,
                                     const Shape& shape) {
  // The zeros that are left out are numbers too, and have a say in the dtype.
  TW_RETURN_IF_ERROR(numbers.Add("0", 1));
  TW_ASSIGN_OR_RETURN(const TensorReader values,
                      std::move(numbers).Finish({std::ssize(entries) + 1}));
  const DTypeInfo& type = values.type();
  TW_ASSIGN_OR_RETURN(const std::string bytes,
                      values.elements().ReadStart(values.elements().size()));
  for (size_t i = 0; i < entries.size(); ++i)
    std::copy_n(&AsBytes(bytes)[i * type.size], type.size, entries[i].value);
  std::ranges::stable_sort(entries, {}, &Entry::index);
  std::vector<Entry> sums;
  sums.reserve(entries.size());
  for (const Entry& entry : entries) {
    if (sums.empty() || sums.back().index != entry.index) {
      sums.push_back(entry);
    } else if (sums.back().is_mirror_image != entry.is_mirror_image) {
      return InvalidAt(entry.line, "line ", sums.back().line,
                       " already gave this element, across the diagonal; list "
                       "one triangle, or call the matrix general");
    } else if (!AddElement(entry.value, type, sums.back().value)) {
      return InvalidAt(entry.line, "it repeats the element of line ",
                       sums.back().line, ", and their sum does not fit ",
                       type.name);
    }
  }
  return TensorReader::Create(
      {"", type.dtype, shape},
      SparseElements(shape[0] * shape[1], type.size, std::move(sums)));
}

std::string Negated(absl::string_view number) {
  if (absl::ConsumePrefix(&number, "-")) return absl::StrCat(number);
  return absl::StrCat("-", absl::StripPrefix(number, "+"));
}

class EntryReader : Declaration {
 public:
  // Of a complex matrix, it reads one part: 0 is the real one.
  EntryReader(const Declaration& matrix, DType dtype, int part)
      : Declaration(matrix),
        part_(part),
        numbers_(dtype, field == "real" || field == "double") {}

  absl::StatusOr<TensorReader> Read(TextCursor text) && {
    const int64_t count = CountLines();
    int64_t done = 0;
    int64_t last = line;
    for (Line next; next.Read(text); last = next.number) {
      if (!next.comment.empty() && IsDeclaration(next.comment))
        return InvalidAt(
            next.number,
            "a second variable or file starts here; save one matrix to a file");
      if (next.is_empty()) continue;
      if (done++ == count)
        return InvalidAt(next.number, "more entries than the ", count,
                         " of the header");
      TW_RETURN_IF_ERROR(ReadLine(Cells(next.text, ' '), next.number));
    }
    if (done < count)
      return InvalidAt(last, "cut short: ", done, " of ", count, " entries");
    if (!is_dense_)
      return Scatter(std::move(numbers_), std::move(entries_), {rows, columns});
    TW_ASSIGN_OR_RETURN(const TensorReader stored,
                        std::move(numbers_).Finish({rows, columns}));
    return layout == kRows ? stored : FromColumnMajor(stored);
  }

 private:
  int64_t CountLines() const {
    if (layout == kCoordinates) return entries;
    if (layout != kColumns)
      return layout == kDiagonal ? std::min(rows, columns) : rows;
    return is_dense_ ? rows * columns
                     : rows * (is_skew_ ? rows - 1 : rows + 1) / 2;
  }

  absl::Status ReadLine(const Cells& cells, int64_t at) {
    if (std::ssize(cells) != indices_ + values_) {
      return InvalidAt(
          at, "expected ", indices_ + values_, " numbers, not ", cells.size(),
          field == "complex" ? "; the last is the imaginary part" : "");
    }
    for (int i = 0; i < indices_; ++i) {
      const int64_t extent = i == 0 ? rows : columns;
      int64_t& index = i == 0 ? row_ : column_;
      if (!absl::SimpleAtoi(cells[i].text, &index) || index < 1 ||
          index > extent) {
        return InvalidAt(at, Quote(cells[i].text),
                         " is no index; here they start at 1 and end at ",
                         extent);
      }
      --index;
    }
    if (layout != kRows)
      return Add(values_ == 0 ? "1" : cells[indices_ + part_].text, at);
    for (const Cell& cell : cells) TW_RETURN_IF_ERROR(Add(cell.text, at));
    return absl::OkStatus();
  }

  absl::Status Add(absl::string_view value, int64_t at) {
    static const Pattern kZero(R"([-+]?[0.]+([de].*)?)");
    if (is_integer_ && KindOfNumber(value) != NumberKind::kInteger)
      return InvalidAt(at, Quote(value),
                       " is not an integer, though the banner says so");
    TW_RETURN_IF_ERROR(numbers_.Add(value, at));
    if (is_dense_) return absl::OkStatus();
    if (is_skew_ && row_ == column_ && !kZero.Matches(value))
      return InvalidAt(at, "the diagonal of a skew-symmetric matrix is 0, not ",
                       Quote(value));
    entries_.push_back(
        {row_ * columns + column_, at, /*is_mirror_image=*/false});
    if (!is_general_ && row_ != column_) {
      const bool negated = is_skew_ || (part_ == 1 && symmetry == "hermitian");
      TW_RETURN_IF_ERROR(numbers_.Add(negated ? Negated(value) : value, at));
      entries_.push_back(
          {column_ * columns + row_, at, /*is_mirror_image=*/true});
    }
    // On to the next place, for lines that do not give theirs.
    if (layout != kColumns || ++row_ == rows)
      row_ = ++column_ + (is_skew_ ? 1 : 0);
    return absl::OkStatus();
  }

  const int part_;
  // How many of each a line holds.
  const int64_t indices_ = layout == kCoordinates   ? 2
                           : layout == kPermutation ? 1
                                                    : 0;
  const int64_t values_ = layout == kRows      ? columns
                          : field == "complex" ? 2
                          : field == "pattern" ? 0
                                               : 1;
  const bool is_integer_ = field.ends_with("integer");
  const bool is_general_ = symmetry == "general";
  const bool is_skew_ = symmetry == "skew-symmetric";
  const bool is_dense_ = layout == kRows || (layout == kColumns && is_general_);
  int64_t row_ = is_skew_ ? 1 : 0;
  int64_t column_ = 0;
  NumberCollector numbers_;
  std::vector<Entry> entries_;  // One for each number, unless `is_dense_`.
};

}  // namespace

absl::StatusOr<TensorReader> ReadEntries(const TextCursor& text,
                                         const Declaration& matrix,
                                         DType dtype) {
  const auto size = ByteSize({matrix.rows, matrix.columns}, sizeof(double));
  if (!size.ok()) return InvalidAt(matrix.line, size.status().message());
  if (matrix.symmetry != "general" && matrix.rows != matrix.columns)
    return InvalidAt(matrix.line, "a symmetric matrix must be square");
  if (matrix.field != "complex")
    return EntryReader(matrix, dtype, 0).Read(text);
  const DTypeInfo& type =
      InfoOf(dtype == v1::DTYPE_UNSPECIFIED ? v1::COMPLEX128 : dtype);
  if (type.is_real())
    return Invalid("a complex matrix cannot be read as ", type.name);
  TW_ASSIGN_OR_RETURN(const TensorReader real,
                      EntryReader(matrix, type.part, 0).Read(text));
  TW_ASSIGN_OR_RETURN(const TensorReader imaginary,
                      EntryReader(matrix, type.part, 1).Read(text));
  return JoinParts(real, imaginary, type.dtype);
}

}  // namespace tensorwell
