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

using Note = v1::CheckNote;

// When a note is sent.
enum class Role {
  kFact,      // Whenever it holds for an element.
  kWeakness,  // Only to tell why a verdict is weak.
  kRemedy,    // Only if it would let all wrong elements pass.
};

struct NoteWords {
  Note::Kind kind;
  Role role;
  absl::string_view words;  // They follow "for 3 elements, ".
  // Of remedies that set the same option, only the first that helps is sent.
  absl::string_view option = "";
};

constexpr NoteWords kNotes[] = {
    {Note::EXACT_SUMS, Role::kFact,
     "the inputs make every sum exact, so only equality passes"},
    {Note::REPEATED_TERMS, Role::kFact,
     "the terms of the sum repeat and round alike, which widens the bound"},
    {Note::NO_BOUND, Role::kFact,
     "no bound can be given, so nothing is known; use smaller or better "
     "conditioned inputs"},
    {Note::WIDE_BOUND, Role::kWeakness,
     "half the true value would pass too; use shorter sums, more precision, or "
     "inputs whose results are well inside the dtype's range"},
    {Note::NOT_FINITE, Role::kWeakness,
     "the result is NaN or infinite, whatever else went into it; use fewer "
     "special values, or smaller inputs"},
    {Note::ZERO_OPERAND, Role::kWeakness,
     "an operand is all zeros, so the other does not matter; fill it"},
    {Note::WITHIN_REFERENCE_ROUNDING, Role::kRemedy,
     "rounding where the reference does would explain the error; if the kernel "
     "may do that, set the option `rounding` to reference",
     "rounding"},
    {Note::WITHIN_ROUNDING_EVERYWHERE, Role::kRemedy,
     "rounding partial results to 16 bits would explain the error; if the "
     "kernel may do that, set the option `rounding` to everywhere",
     "rounding"},
    {Note::WITHIN_TF32, Role::kRemedy,
     "inputs cut to TF32 would explain the error; if the kernel may do that, "
     "set the option `input_precision` to tf32",
     "input_precision"},
    {Note::WITHIN_FLOAT16, Role::kRemedy,
     "inputs cut to float16 would explain the error; if the kernel may do "
     "that, set the option `input_precision` to float16",
     "input_precision"},
    {Note::WITHIN_BFLOAT16, Role::kRemedy,
     "inputs cut to bfloat16 would explain the error; if the kernel may do "
     "that, set the option `input_precision` to bfloat16",
     "input_precision"},
    {Note::FLUSHED_TO_ZERO, Role::kRemedy,
     "flushing subnormals would explain the error; if the kernel may do that, "
     "use the option `flush_to_zero`",
     "flush_to_zero"},
    {Note::WITHIN_PROVEN_BOUND, Role::kRemedy,
     "the error is within the proven bound; if the kernel's rounding errors "
     "lean one way, ask for that with the option `proven`",
     "proven"},
    {Note::ACCUMULATOR_OVERFLOW, Role::kFact,
     "a partial sum may have overflowed the accumulator; use smaller inputs"},
    {Note::NO_ACCUMULATOR, Role::kFact,
     "the cause may be mere rounding; to allow for it, use the option "
     "`accumulate`"},
    {Note::NARROW_DTYPE, Role::kFact,
     "the dtype is narrower than is expected; state the kernel's dtype in the "
     "spec, or cast to it at the end of the reference"},
};

// Whether `type` has every value of `other`. Both are real.
bool HoldsValuesOf(const DTypeInfo& type, const DTypeInfo& other) {
  if (other.is_float()) {
    return type.is_float() && type.mantissa_bits >= other.mantissa_bits &&
           type.max_finite >= other.max_finite;
  }
  if (type.is_float()) {
    return other.max_integer() <= absl::int128{2} << type.mantissa_bits;
  }
  return type.min_integer() <= other.min_integer() &&
         type.max_integer() >= other.max_integer();
}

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
  const auto count = [&outcomes](Outcome outcome) {
    return Contains(outcomes, outcome) ? std::ranges::count(outcomes, outcome)
                                       : 0;
  };
  wrong_ += count(Outcome::kWrong);
  tally_.Merge(findings.tally);
  tally_.notes[Note::NO_BOUND] += count(Outcome::kNoBound);
  ForEachRowPiece(
      runs, shape_.empty() ? 1 : shape_.back(), [&](RowPiece piece) {
        pattern_.Add(piece.row, piece.column, outcomes.first(piece.count));
        map_.Add(piece.row, piece.column, outcomes.first(piece.count));
        outcomes.remove_prefix(piece.count);
      });
}

void Report::RequireValuesOf(const DTypeInfo& stated) {
  if (!HoldsValuesOf(PartOf(type_), PartOf(stated))) unmet_type_ = &stated;
}

bool Report::IsWeak() const {
  if (wrong_ > 0 || checked_ == 0) return false;
  const auto& notes = tally_.notes;
  const int64_t silent = notes[Note::NOT_FINITE] + notes[Note::NO_BOUND];
  if (silent >= checked_ - checked_ / 10) return true;
  return PartOf(type_).is_float() && tally_.telling == 0 &&
         (notes[Note::WIDE_BOUND] > 0 ||
          notes[Note::ZERO_OPERAND] + silent == checked_);
}

std::string Report::Headline(const v1::CheckResponse& response) const {
  if (unmet_type_ != nullptr) {
    return absl::StrCat("the tensor is ", type_.name, ", but should be ",
                        unmet_type_->name);
  }
  const std::string among =
      checked_ == response.total()
          ? CountedElements(checked_)
          : absl::StrCat("a sample of ", checked_, " among ",
                         CountedElements(response.total()));
  if (wrong_ > 0) {
    return absl::StrCat(wrong_, " of ", among, wrong_ == 1 ? " is" : " are",
                        " wrong");
  }
  if (response.passed()) return absl::StrCat("none of ", among, " is wrong");
  return absl::StrCat(
      "none of ", among, response.has_worst() ? " is wrong" : " can be judged",
      ", but the check is too weak to pass; see the notes, or use the option "
      "`allow_weak`");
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

std::string Report::AddNotes(v1::CheckResponse& response) const {
  std::string text;
  absl::string_view named_option;
  for (const auto& [kind, role, words, option] : kNotes) {
    const int64_t count = kind == Note::NARROW_DTYPE && unmet_type_ != nullptr
                              ? response.total()
                              : tally_.notes[kind];
    if (count == 0 || (role == Role::kWeakness && !response.weak()) ||
        (role == Role::kRemedy && (count < wrong_ || option == named_option))) {
      continue;
    }
    named_option = option;
    v1::CheckNote& note = *response.add_notes();
    note.set_kind(kind);
    note.set_count(count);
    absl::StrAppend(&text, "\nnote:    for ", CountedElements(count), ", ",
                    words);
  }
  return text;
}

v1::CheckResponse Report::Finish(bool allow_weak) const {
  const DefaultFloatEnvironment environment;
  v1::CheckResponse response;
  response.set_weak(IsWeak());
  response.set_passed(wrong_ == 0 && unmet_type_ == nullptr &&
                      (allow_weak || !response.weak()));
  response.set_total(*ElementCount(shape_));
  response.set_checked(checked_);
  response.set_wrong(wrong_);
  if (tally_.worst.index >= 0) {
    *response.mutable_worst() = ElementOf(tally_.worst, shape_, type_);
  }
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
  text += AddNotes(response);
  response.set_text(std::move(text));
  return response;
}

}  // namespace tensorwell::check
