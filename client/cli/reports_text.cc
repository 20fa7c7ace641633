#include <algorithm>
#include <cmath>
#include <iterator>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/reports.h"
#include "client/cli/terminal.h"
#include "client/formats/element_text.h"
#include "core/base/printable.h"
#include "core/base/text.h"
#include "core/tensor/dtype.h"
#include "core/tensor/element.h"
#include "core/tensor/shape.h"

namespace tensorwell::cli {
namespace {

void AppendRow(std::string& text, absl::string_view label,
               absl::string_view value) {
  absl::StrAppendFormat(&text, "%-12s %s\n", label, value);
}

// An element that came as a double, in the fewest digits that its dtype needs.
std::string ElementText(double value, const DTypeInfo& type) {
  if (!type.is_float()) {
    return absl::StrFormat("%s%.0f", std::abs(value) < 0x1p53 ? "" : "about ",
                           value);
  }
  std::string text;
  AppendRounded(value, type, text);
  return text;
}

void AppendStatistics(std::string& text, const v1::Statistics& statistics,
                      const DTypeInfo& type) {
  if (statistics.finite_count() > 0) {
    AppendRow(text, "min", ElementText(statistics.min(), type));
    AppendRow(text, "max", ElementText(statistics.max(), type));
    AppendRow(text, "mean", absl::StrFormat("%.9g", statistics.mean()));
    AppendRow(text, "std", absl::StrFormat("%.9g", statistics.std()));
  }
  if (!type.is_float()) return;
  AppendRow(text, "non-finite",
            absl::StrFormat("%d NaN, %d +inf, %d -inf", statistics.nan_count(),
                            statistics.positive_infinity_count(),
                            statistics.negative_infinity_count()));
}

// The interval of a bin, with just enough digits to tell its edges apart.
std::string BinLabel(const v1::Histogram& histogram, int bin,
                     const DTypeInfo& type) {
  const double low = histogram.edges(bin);
  const double high = histogram.edges(bin + 1);
  if (low == high) return ElementText(low, type);
  const double largest = std::max(std::abs(histogram.edges(0)),
                                  std::abs(*histogram.edges().rbegin()));
  if (!type.is_float() && largest < 1e12) {
    const double first = std::ceil(low) + 0.0;  // Never -0.
    const double last = std::ceil(high) - 1;
    return first >= last ? absl::StrFormat("%.0f", first)
                         : absl::StrFormat("%.0f to %.0f", first, last);
  }
  if (histogram.logarithmic()) {
    return absl::StrFormat("%.3g to %9.3g", low, high);
  }
  const double width = histogram.edges(1) - histogram.edges(0);
  const auto digits = [](double ratio) {
    return static_cast<int>(
        std::clamp(std::ceil(std::log10(ratio)) + 1, 0.0, 17.0));
  };
  if (largest < 1e9 && width > 1e-6) {
    const int decimals = digits(1 / width);
    const auto size =
        static_cast<int>(absl::StrFormat("%.*f", decimals, -largest).size());
    return absl::StrFormat("%.*f to %*.*f", decimals, low, size, decimals,
                           high);
  }
  const int decimals = digits(largest / width);
  return absl::StrFormat("%.*e to % .*e", decimals, low, decimals, high);
}

void AppendHistogram(std::string& text, const v1::Histogram& histogram,
                     const DTypeInfo& type, int columns) {
  const int bins =
      std::min(histogram.counts_size(), histogram.edges_size() - 1);
  if (bins <= 0) return;
  std::vector<std::string> labels;
  int label_width = 0;
  int64_t tallest = 1;
  for (int bin = 0; bin < bins; ++bin) {
    labels.push_back(BinLabel(histogram, bin, type));
    label_width = std::max(label_width, static_cast<int>(labels.back().size()));
    tallest = std::max(tallest, histogram.counts(bin));
  }
  const auto count_width = static_cast<int>(absl::StrCat(tallest).size());
  const int bar_width =
      std::clamp(columns - label_width - count_width - 5, 8, 60);
  text += '\n';
  for (int bin = 0; bin < bins; ++bin) {
    const int64_t count = histogram.counts(bin);
    const std::string bar = Bar(
        static_cast<double>(count) / static_cast<double>(tallest), bar_width);
    absl::StrAppendFormat(&text, "%*s  %*d │%s\n", label_width, labels[bin],
                          count_width, count,
                          absl::StripTrailingAsciiWhitespace(bar));
  }
}

// The cells of min, max, mean, std and non-finite.
std::vector<std::string> StatisticsCells(const v1::DescribeResponse& facts) {
  const v1::Statistics& found = facts.statistics();
  std::vector<std::string> cells;
  for (const double value :
       {found.min(), found.max(), found.mean(), found.std()}) {
    cells.push_back(found.has_min() ? absl::StrFormat("%.4g", value) : "");
  }
  const int64_t non_finite = found.nan_count() +
                             found.positive_infinity_count() +
                             found.negative_infinity_count();
  cells.push_back(facts.has_statistics() ? absl::StrCat(non_finite) : "");
  return cells;
}

// A line for each tensor, in columns.
std::string TableText(absl::Span<const Description> tensors) {
  const bool has_statistics = std::ranges::any_of(
      tensors, &v1::DescribeResponse::has_statistics, &Description::facts);
  std::vector<std::vector<std::string>> rows = {{"name", "dtype", "shape"}};
  if (has_statistics)
    rows[0].insert(rows[0].end(), {"min", "max", "mean", "std", "non-finite"});
  rows[0].emplace_back();
  double bytes = 0;
  for (const auto& [name, dtype, facts] : tensors) {
    bytes += static_cast<double>(facts.byte_size());
    std::vector<std::string> row = {Printable(name), dtype,
                                    FormatShape(facts.shape())};
    if (has_statistics)
      std::ranges::move(StatisticsCells(facts), std::back_inserter(row));
    row.push_back(facts.sha256());
    if (!row.back().empty()) rows[0].back() = "sha256";
    rows.push_back(std::move(row));
  }
  std::vector<int> widths(rows[0].size());
  for (const auto& row : rows) {
    for (size_t k = 0; k < row.size(); ++k) {
      widths[k] = std::clamp(static_cast<int>(row[k].size()), widths[k], 100);
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t k = 0; k < row.size(); ++k) {
      absl::StrAppendFormat(&text, "%-*s  ", widths[k], row[k]);
    }
    absl::StripTrailingAsciiWhitespace(&text);
    text += '\n';
  }
  return absl::StrCat(text, "\n", tensors.size(), " tensors, ",
                      FormatBytes(bytes), "\n");
}

}  // namespace

std::string DescriptionText(absl::Span<const Description> tensors,
                            int columns) {
  if (tensors.size() != 1) return TableText(tensors);
  const auto& [name, dtype, facts] = tensors[0];
  std::string text = facts.summary() + "\n\n";
  for (const std::string& note : facts.notes()) AppendRow(text, "note", note);
  if (facts.has_spec()) AppendRow(text, "spec", SpecJson(facts.spec()));
  if (!name.empty()) AppendRow(text, "name", Printable(name));
  AppendRow(text, "shape", FormatShape(facts.shape()));
  AppendRow(text, "dtype", dtype);
  AppendRow(text, "elements", absl::StrCat(facts.elements()));
  const absl::StatusOr<DType> known = ParseDType(dtype);
  if (known.ok() || facts.has_byte_size()) {
    AppendRow(text, "size",
              FormatBytes(known.ok() ? static_cast<double>(facts.elements()) *
                                           InfoOf(*known).size
                                     : static_cast<double>(facts.byte_size())));
  }
  if (!facts.determinant().empty()) {
    AppendRow(text, "determinant", facts.determinant());
  }
  if (!facts.sha256().empty()) AppendRow(text, "sha256", facts.sha256());
  if (!known.ok()) return text;
  const DTypeInfo& part = PartOf(InfoOf(*known));
  if (facts.has_statistics()) AppendStatistics(text, facts.statistics(), part);
  AppendHistogram(text, facts.histogram(), part, columns);
  return text;
}

std::string InfoText(const v1::GetInfoResponse& info) {
  std::string text;
  AppendRow(text, "version", info.version());
  AppendRow(text, "SIMD target", info.simd_target());
  AppendRow(text, "threads", absl::StrCat(info.threads()));
  text += "\nLimits:\n";
  for (const v1::Limit& limit : info.limits()) {
    absl::StrAppendFormat(&text, "  %-22s %9s  %s\n", limit.flag(),
                          absl::EndsWith(limit.flag(), "-bytes")
                              ? FormatBytes(static_cast<double>(limit.value()))
                              : absl::StrCat(limit.value()),
                          limit.description());
  }
  text += "\nRequests for tensorwell.v1.TensorService/Fill:\n";
  for (const v1::Example& example : info.examples()) {
    absl::StrAppendFormat(&text, "  %-17s %s\n", example.strategy(),
                          example.request());
  }
  return text;
}

}  // namespace tensorwell::cli
