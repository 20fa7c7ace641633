#include "client/cli/models/plan_text.h"

#include <algorithm>
#include <array>
#include <map>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/reports.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace tensorwell::cli {
namespace {

// One very long cell should not widen every row.
constexpr size_t kWidestColumn = 80;

// The part of a spec that its tensor does not supply. A preset's specs of
// quantised tensors run to thousands of characters and would bury the reasons,
// so only their start is given.
std::string StrategyText(const v1::PlannedTensor& tensor) {
  constexpr size_t kLongestWholeSpec = 120;
  v1::TensorSpec spec = tensor.spec();
  spec.clear_shape();
  spec.clear_dtype();
  spec.clear_name();
  std::string text = SpecJson(spec);
  if (tensor.basis() != v1::PlannedTensor::PRESET ||
      text.size() <= kLongestWholeSpec)
    return text;
  size_t end = kWidestColumn - 3;
  // Not inside a character of a name.
  while ((text[end] & 0xC0) == 0x80) --end;
  return text.substr(0, end) + "...";
}

// Keeping is advised only where nothing else is possible.
std::string ActionOf(const v1::NeededRule& rule) {
  if (!rule.has_constant()) return "keep";
  return rule.constant() == 0
             ? "constant"
             : "constant --value " + FormatDouble(rule.constant());
}

}  // namespace

std::string PlanText(const std::vector<v1::PlannedTensor>& plan) {
  std::vector<std::array<std::string, 3>> rows;
  std::array<size_t, 3> widths = {};
  for (const v1::PlannedTensor& tensor : plan) {
    const v1::TensorSpec& spec = tensor.spec();
    rows.push_back({absl::Utf8SafeCEscape(tensor.name()), "", "keep"});
    if (tensor.has_spec()) {
      rows.back()[1] =
          absl::StrCat(InfoOf(spec.dtype()).name, FormatShape(spec.shape()));
      rows.back()[2] = StrategyText(tensor);
    }
    for (size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::clamp(rows.back()[i].size(), widths[i], kWidestColumn);
    }
  }
  std::string text;
  for (size_t row = 0; row < rows.size(); ++row) {
    for (size_t i = 0; i < widths.size(); ++i) {
      absl::StrAppendFormat(&text, "%-*s  ", widths[i], rows[row][i]);
    }
    absl::StrAppend(&text, "(", plan[row].reason(), ")\n");
  }
  return text;
}

std::string ListTensors(const std::vector<std::string>& names) {
  constexpr size_t kMostNames = 10;
  std::string text = absl::StrCat(
      names.size(), names.size() == 1 ? " tensor (" : " tensors (");
  for (size_t i = 0; i < std::min(names.size(), kMostNames); ++i) {
    absl::StrAppend(&text, i == 0 ? "" : ", ", Quote(names[i]));
  }
  return text + (names.size() > kMostNames ? ", ...)" : ")");
}

absl::Status CheckNoRuleIsNeeded(const std::vector<v1::PlannedTensor>& plan) {
  constexpr size_t kMostRules = 20;
  std::map<std::string, std::vector<std::string>> names_by_cause;
  absl::flat_hash_set<absl::string_view> patterns;
  std::string flags;
  bool offers_constants = false;
  bool can_keep = false;
  for (const v1::PlannedTensor& tensor : plan) {
    if (!tensor.has_needs_rule()) continue;
    const v1::NeededRule& rule = tensor.needs_rule();
    can_keep = rule.can_keep();
    if (!rule.has_constant() && !can_keep) {
      return Invalid(ListTensors({tensor.name()}), ": ", tensor.reason(),
                     "; give the whole file, or take it out of the header");
    }
    if (names_by_cause.size() < kMostRules)
      names_by_cause[tensor.reason()].push_back(tensor.name());
    if (!patterns.insert(rule.pattern()).second || patterns.size() > kMostRules)
      continue;
    offers_constants |= rule.has_constant();
    absl::StrAppend(&flags, " --rule \"", rule.pattern(), "=", ActionOf(rule),
                    "\"");
  }
  if (patterns.empty()) return absl::OkStatus();
  std::string text;
  for (const auto& [cause, names] : names_by_cause)
    absl::StrAppend(&text, ListTensors(names), ": ", cause, "; ");
  return Invalid(
      text, "ahead of any other rule, add", flags,
      patterns.size() > kMostRules ? ", and then more" : "",
      offers_constants ? "; another strategy will do too" : "",
      can_keep ? "; =keep leaves the real values in the output" : "");
}

}  // namespace tensorwell::cli
