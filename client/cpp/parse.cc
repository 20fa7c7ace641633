#include "client/cpp/parse.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/json/message_json.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/tensor/parse_number.h"

namespace tensorwell {
namespace {

absl::Status ParseAxis(absl::string_view text, v1::AxisSlice& axis) {
  if (text == "...") {
    axis.set_ellipsis(true);
    return absl::OkStatus();
  }
  const std::vector<absl::string_view> parts = absl::StrSplit(text, ':');
  if (text.empty() || parts.size() > 3) {
    return Invalid(Quote(text), " is not an index, start:stop:step or ...");
  }
  if (parts.size() == 1) {
    TW_ASSIGN_OR_RETURN(const int64_t index, ParseInt64(text));
    axis.set_index(index);
    return absl::OkStatus();
  }
  constexpr void (v1::AxisSlice::*kSetters[])(int64_t) = {
      &v1::AxisSlice::set_start, &v1::AxisSlice::set_stop,
      &v1::AxisSlice::set_step};
  for (size_t i = 0; i < parts.size(); ++i) {
    if (absl::StripAsciiWhitespace(parts[i]).empty()) continue;
    TW_ASSIGN_OR_RETURN(const int64_t value, ParseInt64(parts[i]));
    (axis.*kSetters[i])(value);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::TensorSpec> ParseSpec(absl::string_view json) {
  v1::TensorSpec spec;
  const absl::Status status = ParseMessageJson(json, spec);
  if (status.ok()) return spec;
  return Invalid("not a spec (", status.message(), "); one looks like ",
                 R"({"shape": [2, 3], "normal": {"std": 2}})");
}

absl::StatusOr<AxisSlices> ParseSlice(absl::string_view index) {
  index = absl::StripAsciiWhitespace(index);
  if (absl::StartsWith(index, "[") && absl::EndsWith(index, "]")) {
    index = absl::StripAsciiWhitespace(index.substr(1, index.size() - 2));
  }
  AxisSlices slices;
  if (index.empty()) return slices;
  for (const absl::string_view entry :
       absl::StrSplit(absl::StripSuffix(index, ","), ',')) {
    TW_RETURN_IF_ERROR(
        ParseAxis(absl::StripAsciiWhitespace(entry), *slices.Add()));
  }
  return slices;
}

}  // namespace tensorwell
