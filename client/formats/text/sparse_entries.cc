#include "client/formats/text/sparse_entries.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <tuple>
#include <utility>

#include "client/formats/text/cursor.h"
#include "core/base/status.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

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

}  // namespace

// Zeros, except at the entries.
class SparseEntries::Elements final : public ByteSource {
 public:
  // `entries` are in row-major order, and no two share a place.
  Elements(int64_t rows, int64_t columns, int element_size,
           std::vector<Entry> entries, std::string values)
      : rows_(rows),
        columns_(columns),
        element_size_(element_size),
        entries_(std::move(entries)),
        values_(std::move(values)) {}

  int64_t size() const override { return rows_ * columns_ * element_size_; }

 private:
  int64_t StartOf(const Entry& entry) const {
    return (entry.row * columns_ + entry.column) * element_size_;
  }

  absl::Status ReadChecked(int64_t offset, absl::Span<std::byte> out) override {
    std::fill(out.begin(), out.end(), std::byte{0});
    const int64_t end = offset + std::ssize(out);
    auto entry = std::partition_point(
        entries_.begin(), entries_.end(),
        [&](const Entry& e) { return StartOf(e) + element_size_ <= offset; });
    for (; entry != entries_.end() && StartOf(*entry) < end; ++entry) {
      const int64_t start = StartOf(*entry);
      const int64_t from = std::max(start, offset);
      std::memcpy(
          out.data() + (from - offset),
          values_.data() + entry->value * element_size_ + (from - start),
          std::min(start + element_size_, end) - from);
    }
    return absl::OkStatus();
  }

  int64_t rows_;
  int64_t columns_;
  int element_size_;
  std::vector<Entry> entries_;
  std::string values_;
};

absl::Status SparseEntries::Add(int64_t row, int64_t column,
                                absl::string_view number, int64_t line) {
  entries_.push_back({row, column, numbers_.size(), line, false});
  return numbers_.Add(number, line);
}

absl::Status SparseEntries::AddMirrorImage(absl::string_view number) {
  const Entry last = entries_.back();
  entries_.push_back({last.column, last.row, numbers_.size(), last.line, true});
  return numbers_.Add(number, last.line);
}

absl::StatusOr<TensorReader> SparseEntries::Finish(int64_t rows,
                                                   int64_t columns) && {
  // The zeros that are left out are numbers too, and have a say in the dtype.
  TW_RETURN_IF_ERROR(numbers_.Add("0", 1));
  const int64_t count = numbers_.size();
  TW_ASSIGN_OR_RETURN(const TensorReader numbers,
                      std::move(numbers_).Finish({count}));
  const DTypeInfo& type = numbers.type();
  TW_ASSIGN_OR_RETURN(std::string values,
                      numbers.elements().ReadStart(count * type.size));
  const auto value_of = [&](const Entry& entry) {
    return &AsWritableBytes(values)[entry.value * type.size];
  };

  std::sort(entries_.begin(), entries_.end(),
            [](const Entry& a, const Entry& b) {
              return std::tie(a.row, a.column, a.value) <
                     std::tie(b.row, b.column, b.value);
            });
  std::vector<Entry> sums;
  for (const Entry& entry : entries_) {
    if (sums.empty() || sums.back().row != entry.row ||
        sums.back().column != entry.column) {
      sums.push_back(entry);
    } else if (sums.back().is_mirror_image != entry.is_mirror_image) {
      return InvalidAt(entry.line, "line ", sums.back().line,
                       " already gave this element, across the diagonal; list "
                       "one triangle, or call the matrix general");
    } else if (!AddElement(value_of(entry), type, value_of(sums.back()))) {
      return InvalidAt(entry.line, "it repeats the element of line ",
                       sums.back().line, ", and their sum does not fit ",
                       type.name);
    }
  }
  return TensorReader::Create(
      {"", type.dtype, {rows, columns}},
      std::make_shared<Elements>(rows, columns, type.size, std::move(sums),
                                 std::move(values)));
}

}  // namespace tensorwell
