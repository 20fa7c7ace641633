#include "client/cli/models/check_flags.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "client/cli/values.h"
#include "core/base/text.h"

namespace tensorwell::cli {
namespace {

std::vector<Flag> CheckFlags() {
  const auto flag = [](const char* name, const char* value, const char* help) {
    return Flag{
        .name = name,
        .value = value,
        .help = help,
        .group = "Tolerance (default: bit for bit, unless there is a --model)"};
  };
  return {
      flag("--accumulate", "DTYPE",
           "For a product: allow for the rounding of a kernel that adds in "
           "this dtype. For a model, the default is float32."),
      flag("--proven", "", "With it: allow for the worst case of rounding."),
      flag("--input-precision", "NAME",
           "With it or a model: the kernel cuts its inputs to tf32, float16 or "
           "bfloat16."),
      flag("--rounding", "LEVEL",
           "Likewise: where a 16-bit kernel may round: fused, reference (the "
           "default), or everywhere, which includes partial sums."),
      flag("--flush-to-zero", "",
           "Likewise: the kernel may flush subnormals. The default for a "
           "product of bfloat16, unless it is given as =false."),
      flag("--ulps", "N", "Allow an element to be this many values away."),
      flag("--sample", "N", "Judge only about this many elements."),
      flag("--bit-exact", "",
           "Compare bits, also in a sample. With any other of these flags, -0 "
           "equals 0 and NaNs are alike."),
      flag("--allow-weak", "",
           "Pass a check that could not have failed, or that leaves values of "
           "a model unjudged.")};
}

// Reads the name of any value of an enum but its 0, in any letter case. One
// that is a dtype has its short names too.
template <typename Enum>
absl::StatusOr<Enum> ParseChoice(absl::string_view text) {
  const auto& choices = *google::protobuf::GetEnumDescriptor<Enum>();
  if (const auto dtype = ParseDType(text); dtype.ok())
    text = InfoOf(*dtype).name;
  std::vector<std::string> names;
  for (int k = 1; k < choices.value_count(); ++k) {
    names.push_back(absl::AsciiStrToLower(choices.value(k)->name()));
    if (absl::EqualsIgnoreCase(text, names.back())) {
      return static_cast<Enum>(choices.value(k)->number());
    }
  }
  return Invalid(Quote(text), " is none of ", absl::StrJoin(names, ", "));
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
  CheckOptions options = {.proven = arguments.Has("--proven"),
                          .bit_exact = arguments.Has("--bit-exact"),
                          .allow_weak = arguments.Has("--allow-weak")};
  if (arguments.Has("--flush-to-zero")) options.flush_to_zero = true;
  if (arguments.switched_off.contains("--flush-to-zero"))
    options.flush_to_zero = false;
  TW_ASSIGN_OR_RETURN(options.accumulate,
                      arguments.Parse("--accumulate", ParseDType));
  TW_ASSIGN_OR_RETURN(
      options.input_precision,
      arguments.Parse("--input-precision",
                      ParseChoice<v1::CheckOptions::Precision>));
  TW_ASSIGN_OR_RETURN(
      options.rounding,
      arguments.Parse("--rounding", ParseChoice<v1::CheckOptions::Rounding>));
  TW_ASSIGN_OR_RETURN(options.ulps, arguments.Parse("--ulps", ParseUint64));
  TW_ASSIGN_OR_RETURN(const uint64_t sample,
                      arguments.Parse("--sample", ParseUint64));
  options.sample = static_cast<int64_t>(std::min<uint64_t>(sample, INT64_MAX));
  return options;
}

}  // namespace tensorwell::cli
