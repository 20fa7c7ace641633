#include "core/check/report.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/base/float_environment.h"
#include "core/fill/runs.h"

namespace tensorwell::check {
namespace {

struct NoteWords {
  v1::CheckNote::Kind kind;
  absl::string_view words;  // They follow "for 3 elements, ".
  bool weakens_a_pass = false;
};

constexpr NoteWords kNotes[] = {
    {v1::CheckNote::EXACT_SUMS,
     "the inputs make every sum exact, so only equality passes"},
    {v1::CheckNote::REPEATED_TERMS,
     "the terms of the sum repeat, so the bound is for their worst rounding"},
    {v1::CheckNote::WIDE_BOUND,
     "the bound is larger than the value, so 0 would pass", true},
    {v1::CheckNote::NO_BOUND, "no bound can be given, so nothing is known",
     true},
    {v1::CheckNote::WITHIN_PROVEN_BOUND,
     "the error is within the proven bound; if the kernel's rounding errors "
     "lean one way, ask for that with the option `proven`"},
    {v1::CheckNote::FLUSHED_TO_ZERO,
     "flushing subnormals would explain the error; if the kernel may do that, "
     "use the option `flush_to_zero`"},
    {v1::CheckNote::ACCUMULATOR_OVERFLOW,
     "a partial sum may have overflowed the accumulator; use smaller inputs"},
    {v1::CheckNote::NO_ACCUMULATOR,
     "the cause may be mere rounding; to allow for it, use the option "
     "`accumulate`"},
};

std::string CountedElements(int64_t count) {
  return absl::StrCat(count, count == 1 ? " element" : " elements");
}

// With enough digits to tell any two values of the dtype apart, and two more.
std::string FormatNumber(const std::array<long double, 2>& parts,
                         const DTypeInfo& type) {
  const DTypeInfo& part = PartOf(type);
  const int digits =
      part.is_float() ? (part.mantissa_bits + 1) * 3 / 10 + 4 : 21;
  std::string text = absl::StrFormat("%.*g", digits, parts[0]);
  if (!type.is_real()) absl::StrAppendFormat(&text, "%+.*gi", digits, parts[1]);
  return text;
}

v1::CheckedElement ElementOf(const Comparison& comparison, ShapeView shape,
                             const DTypeInfo& type) {
  v1::CheckedElement element;
  const Shape strides = Strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    element.add_index(comparison.index / strides[axis] % shape[axis]);
  }
  for (int part = 0; part < type.parts(); ++part) {
    element.add_actual(static_cast<double>(comparison.actual[part]));
    element.add_exact(static_cast<double>(comparison.exact[part]));
  }
  element.set_bound(static_cast<double>(comparison.bound));
  return element;
}

}  // namespace

Report::Report(Shape shape, const DTypeInfo& type, std::string rule)
    : shape_(std::move(shape)),
      type_(type),
      rule_(std::move(rule)),
      pattern_(shape_),
      map_(shape_) {}

void Report::Add(absl::Span<const Run> runs, const Findings& findings) {
  absl::Span<const Outcome> outcomes = findings.outcomes;
  checked_ += std::ssize(outcomes);
  wrong_ += std::ranges::count(outcomes, Outcome::kWrong);
  tally_.Merge(findings.tally);
  tally_.notes[v1::CheckNote::NO_BOUND] +=
      std::ranges::count(outcomes, Outcome::kNoBound);
  ForEachRowPiece(
      runs, shape_.empty() ? 1 : shape_.back(), [&](RowPiece piece) {
        pattern_.Add(piece.row, piece.column, outcomes.first(piece.count));
        map_.Add(piece.row, piece.column, outcomes.first(piece.count));
        outcomes.remove_prefix(piece.count);
      });
}

std::string Report::Headline(const v1::CheckResponse& response) const {
  const std::string among =
      checked_ == response.total()
          ? CountedElements(checked_)
          : absl::StrCat("a sample of ", checked_, " among ",
                         CountedElements(response.total()));
  if (wrong_ > 0) {
    return absl::StrCat(wrong_, " of ", among, wrong_ == 1 ? " is" : " are",
                        " wrong");
  }
  return absl::StrCat("none of ", among,
                      response.passed() ? " is wrong" : " can be judged");
}

std::string Report::WorstText(const v1::CheckResponse& response) const {
  const Comparison& worst = tally_.worst;
  if (worst.excess <= 0) return "";
  std::string text = absl::StrFormat(
      "\nworst:   %s is %s, exact %s, bound %.3g",
      FormatShape(response.worst().index()), FormatNumber(worst.actual, type_),
      FormatNumber(worst.exact, type_), worst.bound);
  if (std::isfinite(worst.excess)) {
    absl::StrAppendFormat(&text, " (off by %.3g times that)", worst.excess);
  }
  return text;
}

std::string Report::MapText(const v1::CheckResponse& response) const {
  if (response.map().empty()) return "";
  std::string text = absl::StrCat(
      "\nmap:     cells of ", map_.cell_height(), " x ", map_.cell_width(),
      shape_.size() > 2 ? ", over all matrices" : "",
      "; # all wrong, x some, . none");
  int64_t row = 0;
  for (const std::string& line : response.map()) {
    absl::StrAppendFormat(&text, "\n%8d %s", row, line);
    row += std::min(map_.cell_height(), INT64_MAX - row);
  }
  return text;
}

v1::CheckResponse Report::Finish() const {
  const DefaultFloatEnvironment environment;
  v1::CheckResponse response;
  const bool has_judged = tally_.worst.index >= 0;
  response.set_passed(wrong_ == 0 && (has_judged || checked_ == 0));
  response.set_total(*ElementCount(shape_));
  response.set_checked(checked_);
  response.set_wrong(wrong_);
  if (has_judged)
    *response.mutable_worst() = ElementOf(tally_.worst, shape_, type_);
  if (wrong_ > 0 && !shape_.empty()) {
    response.set_pattern(pattern_.Describe());
    for (const std::string& line : map_.Lines()) response.add_map(line);
  }
  std::string text = absl::StrCat(Headline(response), "\nallowed: ", rule_,
                                  WorstText(response));
  if (!response.pattern().empty()) {
    absl::StrAppend(&text, "\npattern: ", response.pattern());
  }
  text += MapText(response);
  response.set_weak(false);
  for (const auto& [kind, words, weakens_a_pass] : kNotes) {
    const int64_t count = tally_.notes[kind];
    // A few values near 0 are always smaller than their bounds.
    if (count == 0 ||
        (kind == v1::CheckNote::WIDE_BOUND && count < GroupsOf(4, checked_))) {
      continue;
    }
    v1::CheckNote& note = *response.add_notes();
    note.set_kind(kind);
    note.set_count(count);
    if (weakens_a_pass) response.set_weak(true);
    absl::StrAppend(&text, "\nnote:    for ", CountedElements(count), ", ",
                    words);
  }
  response.set_text(std::move(text));
  return response;
}

}  // namespace tensorwell::check
