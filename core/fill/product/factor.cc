#include "core/fill/product/factor.h"

#include <algorithm>
#include <cmath>

#include "core/fill/derived/dyadic.h"
#include "core/fill/runs.h"
#include "core/random/block.h"

namespace tensorwell::product {

Factor::Factor(const CompiledSpec& operand, int64_t step, bool absolute)
    : elements_(operand.filler),
      loader_(*operand.type),
      step_(step),
      absolute_(absolute) {}

void Factor::ReadRaw(Lines lines, Run part, std::vector<std::byte>& raw) const {
  const size_t size = lines.size() * part.count * type().size;
  if (raw.size() < size) raw.resize(size);
  std::vector<Run> runs;
  if (step_ == 1) {
    for (const int64_t line : lines) {
      AppendRun({line + part.first, part.count}, runs);
    }
    return elements_->Fill(runs, raw.data());
  }
  std::vector<Run> across;
  for (const int64_t line : lines) AppendRun({line, 1}, across);
  std::byte* out = raw.data();
  for (int64_t k = 0; k < part.count; ++k) {
    for (const Run run : across) {
      AppendRun({run.first + (part.first + k) * step_, run.count}, runs);
    }
    if (runs.size() >= kBlockSize || k + 1 == part.count) {
      elements_->Fill(runs, out);
      out = raw.data() + (k + 1) * lines.size() * type().size;
      runs.clear();
    }
  }
}

void Factor::Widen(const std::byte* raw, absl::Span<double> out) const {
  loader_.Load(raw, out);
  if (!absolute_) return;
  for (double& value : out) value = std::abs(value);
}

void Factor::WidenRows(const std::byte* raw, const MatrixView& out) const {
  for (int64_t row = 0; row < out.rows; ++row) {
    Widen(raw + row * out.columns * type().size,
          absl::MakeSpan(out[row], out.columns));
  }
}

void Factor::WidenTransposed(const std::byte* raw,
                             const MatrixView& out) const {
  // Squares that stay in the L1 cache, and fill whole cache lines of `out`.
  constexpr int64_t kWidth = 8;
  constexpr int64_t kHeight = 128;
  double square[kWidth][kHeight];
  for (int64_t top = 0; top < out.rows; top += kHeight) {
    const int64_t height = std::min(kHeight, out.rows - top);
    for (int64_t left = 0; left < out.columns; left += kWidth) {
      const int64_t width = std::min(kWidth, out.columns - left);
      for (int64_t j = 0; j < width; ++j) {
        Widen(raw + ((left + j) * out.rows + top) * type().size,
              absl::MakeSpan(square[j], height));
      }
      for (int64_t i = 0; i < height; ++i) {
        double* row = out[top + i] + left;
        for (int64_t j = 0; j < width; ++j) row[j] = square[j][i];
      }
    }
  }
}

void Factor::ReadAsRows(Lines lines, Run part, std::vector<std::byte>& raw,
                        const MatrixView& out) const {
  ReadRaw(lines, part, raw);
  step_ == 1 ? WidenRows(raw.data(), out) : WidenTransposed(raw.data(), out);
}

void Factor::ReadAsColumns(Lines lines, Run part, std::vector<std::byte>& raw,
                           const MatrixView& out) const {
  ReadRaw(lines, part, raw);
  step_ == 1 ? WidenTransposed(raw.data(), out) : WidenRows(raw.data(), out);
}

void Factor::ReadExactly(Lines lines, Run part, std::vector<std::byte>& raw,
                         Dyadic* out) const {
  ReadRaw(lines, part, raw);
  const bool by_lines = step_ == 1;
  const int64_t rows = by_lines ? std::ssize(lines) : part.count;
  std::vector<double> values(by_lines ? part.count : lines.size());
  const int64_t stride = by_lines ? 1 : part.count;
  for (int64_t row = 0; row < rows; ++row) {
    const std::byte* elements = &raw[row * values.size() * type().size];
    Dyadic* first = out + (by_lines ? row * part.count : row);
    if (outgrows_double()) {
      for (int64_t k = 0; k < std::ssize(values); ++k) {
        first[k * stride] = Dyadic::Of(elements + k * type().size, type());
        if (absolute_) first[k * stride].negative = false;
      }
    } else {
      Widen(elements, absl::MakeSpan(values));
      for (int64_t k = 0; k < std::ssize(values); ++k)
        first[k * stride] = Dyadic::Of(values[k]);
    }
  }
}

}  // namespace tensorwell::product
