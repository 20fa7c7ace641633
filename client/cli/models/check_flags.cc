#include "client/cli/models/check_flags.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "client/cli/values.h"
#include "core/base/text.h"

namespace tensorwell::cli {
namespace {

std::vector<Flag> CheckFlags() {
  const auto flag = [](const char* name, const char* value, const char* help) {
    return Flag{.name = name,
                .value = value,
                .help = help,
                .group = "Tolerance (default: bit for bit)"};
  };
  return {
      flag("--accumulate", "DTYPE",
           "For a product: allow for the rounding of a kernel that adds in "
           "this dtype."),
      flag("--proven", "", "With it: allow for the worst case of rounding."),
      flag("--input-precision", "NAME",
           "With it: the kernel cuts its inputs to tf32 or bfloat16."),
      flag("--flush-to-zero", "",
           "With it: the kernel may flush subnormals. The default for "
           "bfloat16, unless it is given as =false."),
      flag("--ulps", "N", "Allow an element to be this many values away."),
      flag("--sample", "N", "Judge only about this many elements.")};
}

absl::StatusOr<v1::CheckOptions::Precision> ParsePrecision(
    absl::string_view text) {
  v1::CheckOptions::Precision precision = {};
  if (v1::CheckOptions::Precision_Parse(absl::AsciiStrToUpper(text),
                                        &precision)) {
    return precision;
  }
  return Invalid(Quote(text), " is neither tf32 nor bfloat16");
}

}  // namespace

void AddCheckFlags(Command& command) {
  std::ranges::copy(CheckFlags(), std::back_inserter(command.flags));
}

bool GivesCheckFlags(const Arguments& arguments) {
  return std::ranges::any_of(
      CheckFlags(), [&](const Flag& flag) { return arguments.Has(flag.name); });
}

absl::StatusOr<CheckOptions> ReadCheckFlags(const Arguments& arguments) {
  CheckOptions options = {.proven = arguments.Has("--proven")};
  if (arguments.Has("--flush-to-zero")) options.flush_to_zero = true;
  if (arguments.switched_off.contains("--flush-to-zero"))
    options.flush_to_zero = false;
  TW_ASSIGN_OR_RETURN(options.accumulate,
                      arguments.Parse("--accumulate", ParseDType));
  TW_ASSIGN_OR_RETURN(options.input_precision,
                      arguments.Parse("--input-precision", ParsePrecision));
  TW_ASSIGN_OR_RETURN(options.ulps, arguments.Parse("--ulps", ParseUint64));
  TW_ASSIGN_OR_RETURN(const uint64_t sample,
                      arguments.Parse("--sample", ParseUint64));
  options.sample = static_cast<int64_t>(std::min<uint64_t>(sample, INT64_MAX));
  return options;
}

}  // namespace tensorwell::cli
