#include "client/cli/det/answers.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/formats/element_text.h"
#include "client/formats/tensor_file.h"
#include "client/formats/text/cursor.h"
#include "client/io/scratch.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/tensor/element.h"
#include "core/tensor/parse_number.h"

namespace tensorwell::cli {
namespace {

// As in NumPy's printing.
constexpr int64_t kMostRowsShown = 1000;
constexpr int64_t kEdgeRows = 3;

using Row = std::vector<std::string>;

// The fewest digits that give `value` rounded to `type`, if that is a float.
void AppendReal(double value, const DTypeInfo& type, std::string& text) {
  AppendRounded(value, type.is_float() ? type : InfoOf(v1::FLOAT64), text);
}

// Appends the imaginary part to the real one in `text`, as in "1.5-2.0j".
void AppendImaginary(double value, const DTypeInfo& type, std::string& text) {
  std::string number;
  AppendReal(value, type, number);
  absl::StrAppend(&text, number.front() == '-' ? "" : "+", number, "j");
}

// The items of a JSON list, with a comma before each but the list's first.
absl::Status WriteItems(absl::Span<const double> values, const DTypeInfo& type,
                        bool first, ByteSink& out) {
  std::string text;
  for (double value : values) {
    if (!std::exchange(first, false)) text += ", ";
    if (type.is_float()) value = RoundToFloat(value, type);
    if (std::isfinite(value)) {
      AppendReal(value, type, text);
    } else {
      absl::StrAppend(&text, "\"", NonFiniteName(value), "\"");
    }
  }
  return out.Write(AsBytes(text));
}

absl::Status WriteDigits(const v1::DetResponse& part, ByteSink& out) {
  if (part.exact().empty()) return absl::OkStatus();
  return out.Write(
      AsBytes(absl::StrCat(part.offset() == 0 ? "\"" : ", \"",
                           absl::StrJoin(part.exact(), "\", \""), "\"")));
}

Row HeadingOf(const AnswerLayout& layout) {
  Row row;
  if (!layout.batch.empty()) row.emplace_back("matrix");
  row.emplace_back("det");
  if (layout.log) row.insert(row.end(), {"sign", "log_abs_det"});
  if (layout.rcond) row.emplace_back("rcond");
  if (layout.condition) row.emplace_back("condition");
  return row;
}

Row RowOf(const AnswerLayout& layout, const v1::DetResponse& part, int i) {
  Row row;
  if (!layout.batch.empty()) {
    row.push_back(FormatPosition(part.offset() + i, layout.batch));
  }
  if (part.exact().empty()) {
    AppendReal(part.det(i), layout.type, row.emplace_back());
    if (layout.complex)
      AppendImaginary(part.det_imag(i), layout.type, row.back());
  } else {
    row.push_back(part.exact(i));
  }
  if (layout.log) {
    row.push_back(FormatDouble(part.sign(i)));
    if (layout.complex)
      AppendImaginary(part.sign_imag(i), InfoOf(v1::FLOAT64), row.back());
    AppendReal(part.log_abs_det(i), InfoOf(v1::FLOAT64), row.emplace_back());
  }
  if (layout.rcond) row.push_back(absl::StrFormat("%.3g", part.rcond(i)));
  if (layout.condition)
    row.push_back(absl::StrFormat("%.3g", part.condition(i)));
  return row;
}

// Rows in right-aligned columns. They wait in a Scratch until the widest cells
// are known.
class AlignedTable {
 public:
  absl::Status Add(const Row& row) {
    widths_.resize(std::max(widths_.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths_[i] = std::max(widths_[i], row[i].size());
    }
    return rows_.Write(AsBytes(absl::StrJoin(row, "\t") + "\n"));
  }

  absl::Status WriteTo(ByteSink& out) {
    TextCursor cursor(rows_);
    std::string text;
    for (std::string line; cursor.ReadLine(line);) {
      const Row row = absl::StrSplit(line, '\t');
      for (size_t i = 0; i < row.size(); ++i) {
        text.append(widths_[i] - row[i].size() + (i > 0 ? 2 : 0), ' ');
        text += row[i];
      }
      text += '\n';
      if (std::ssize(text) < kStreamChunkBytes) continue;
      TW_RETURN_IF_ERROR(out.Write(AsBytes(text)));
      text.clear();
    }
    TW_RETURN_IF_ERROR(cursor.status());
    return out.Write(AsBytes(text));
  }

 private:
  Scratch rows_;
  std::vector<size_t> widths_;
};

// The bits of an answer in the layout's dtype. An integer must be exact.
absl::StatusOr<uint64_t> Encode(const AnswerLayout& layout,
                                const v1::DetResponse& part, int i) {
  const DTypeInfo& type = layout.type;
  if (layout.log) {
    const double log = part.log_abs_det(i);
    if (const auto bits = EncodeFloatIfItFits(log, type)) return *bits;
    return Invalid("the logarithm ", FormatDouble(log), " does not fit ",
                   type.name, "; use a wider --dtype");
  }
  if (type.is_float()) return EncodeFloat(part.det(i), type);
  const absl::StatusOr<Number> number = ParseNumber(part.exact(i));
  const auto whole = number.ok() ? number->exact() : std::nullopt;
  if (whole && *whole >= type.min_integer() && *whole <= type.max_integer()) {
    return absl::Int128Low64(*whole);
  }
  return Invalid("the determinant ", Quote(part.exact(i)), " does not fit ",
                 type.name, "; use a wider --dtype, or --format json");
}

// One object of flat lists.
absl::Status WriteAnswerJson(const AnswerLayout& layout, AnswerProducer produce,
                             ByteSink& out) {
  // Answers arrive matrix by matrix, but are written list by list. So every
  // list but the first waits in a Scratch.
  Scratch sign;
  Scratch log;
  Scratch digits;
  Scratch rcond;
  Scratch condition;
  Scratch det_imag;
  Scratch sign_imag;
  const DTypeInfo& wide = InfoOf(v1::FLOAT64);
  std::string opening =
      absl::StrCat(R"({"shape": )", FormatShape(layout.batch), R"(, "det": [)");
  TW_RETURN_IF_ERROR(produce([&](const v1::DetResponse& part) {
    const bool first = part.offset() == 0;
    TW_RETURN_IF_ERROR(out.Write(AsBytes(std::exchange(opening, ""))));
    TW_RETURN_IF_ERROR(WriteItems(part.det(), layout.type, first, out));
    TW_RETURN_IF_ERROR(WriteItems(part.sign(), wide, first, sign));
    TW_RETURN_IF_ERROR(WriteItems(part.log_abs_det(), wide, first, log));
    TW_RETURN_IF_ERROR(WriteDigits(part, digits));
    TW_RETURN_IF_ERROR(
        WriteItems(part.det_imag(), layout.type, first, det_imag));
    TW_RETURN_IF_ERROR(WriteItems(part.sign_imag(), wide, first, sign_imag));
    TW_RETURN_IF_ERROR(WriteItems(part.condition(), wide, first, condition));
    return layout.rcond ? WriteItems(part.rcond(), wide, first, rcond)
                        : absl::OkStatus();
  }));
  for (const auto& [name, items, wanted] :
       {std::tuple{"sign", &sign, true}, std::tuple{"log_abs_det", &log, true},
        std::tuple{"exact", &digits, layout.digits},
        std::tuple{"rcond", &rcond, layout.rcond},
        std::tuple{"condition", &condition, layout.condition},
        std::tuple{"det_imag", &det_imag, layout.complex},
        std::tuple{"sign_imag", &sign_imag, layout.complex}}) {
    if (!wanted) continue;
    TW_RETURN_IF_ERROR(
        out.Write(AsBytes(absl::StrCat("], \"", name, "\": ["))));
    TW_RETURN_IF_ERROR(CopyBytes(*items, out));
  }
  return out.Write(AsBytes("]}\n"));
}

// A row per matrix. A preview leaves out the middle of many.
absl::Status WriteAnswerTable(const AnswerLayout& layout,
                              AnswerProducer produce, ByteSink& out) {
  AlignedTable table;
  // A lone number needs no heading.
  if (const Row heading = HeadingOf(layout); heading.size() > 1) {
    TW_RETURN_IF_ERROR(table.Add(heading));
  }
  const bool is_preview = CodecOf(layout.format).leaves_elements_out();
  TW_RETURN_IF_ERROR(produce([&](const v1::DetResponse& part) -> absl::Status {
    for (int i = 0; i < part.det_size(); ++i) {
      const int64_t index = part.offset() + i;
      if (!is_preview || part.total() <= kMostRowsShown || index < kEdgeRows ||
          index >= part.total() - kEdgeRows) {
        TW_RETURN_IF_ERROR(table.Add(RowOf(layout, part, i)));
      } else if (index == kEdgeRows) {
        TW_RETURN_IF_ERROR(table.Add({"..."}));
      }
    }
    return absl::OkStatus();
  }));
  return table.WriteTo(out);
}

absl::Status WriteAnswerTensor(const AnswerLayout& layout,
                               AnswerProducer produce, ByteSink& out) {
  const DTypeInfo& type = layout.tensor_type;
  const auto write_elements = [&](ByteSink& elements) {
    std::vector<std::byte> bytes;
    return produce([&](const v1::DetResponse& part) {
      bytes.resize(static_cast<size_t>(part.det_size()) * type.size);
      for (int i = 0; i < part.det_size(); ++i) {
        TW_ASSIGN_OR_RETURN(const uint64_t bits, Encode(layout, part, i));
        std::byte* element = &bytes[static_cast<size_t>(i) * type.size];
        StoreBits(bits, layout.type, element);
        if (type.is_real()) continue;
        StoreBits(EncodeFloat(part.det_imag(i), layout.type), layout.type,
                  element + layout.type.size);
      }
      return elements.Write(bytes);
    });
  };
  return WriteTensor(
      layout.format,
      {layout.log ? "log_abs_det" : "det", type.dtype, layout.batch},
      write_elements, out);
}

}  // namespace

absl::Status WriteAnswers(const AnswerLayout& layout, AnswerProducer produce,
                          ByteSink& out) {
  const Codec::Report report = CodecOf(layout.format).report;
  if (report == Codec::Report::kJson)
    return WriteAnswerJson(layout, produce, out);
  if (report == Codec::Report::kTable &&
      (layout.digits || layout.log || layout.rcond || layout.condition)) {
    return WriteAnswerTable(layout, produce, out);
  }
  return WriteAnswerTensor(layout, produce, out);
}

}  // namespace tensorwell::cli
