#include "client/cli/fixed_sum.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/tensor/number.h"

namespace tensorwell::cli {

bool AsksForSumOfFloats(const Arguments& arguments) {
  const auto is_float = [&](const char* flag) {
    const std::string text = absl::AsciiStrToLower(arguments.Get(flag));
    return absl::StrContains(text, '.') && !absl::StrContains(text, 'e');
  };
  return arguments.variant == "fixed-sum" &&
         (is_float("--sum") || is_float("--min") || is_float("--max"));
}

absl::Status CheckSumSurvives(const Client& client,
                              const v1::TensorSpec& spec) {
  const std::optional<Number> asked = GetNumber(spec.fixed_sum(), "sum");
  if (!asked) return absl::OkStatus();
  v1::DescribeRequest request;
  *request.mutable_spec() = spec;
  TW_ASSIGN_OR_RETURN(const auto described, client.Describe(request));
  const DTypeInfo& type = InfoOf(described.spec().dtype());
  const Number rounded =
      GetNumber(described.spec().fixed_sum(), "sum").value_or(*asked);
  if (std::abs(rounded.real() - asked->real()) <=
      std::abs(asked->real()) * std::exp2(-type.mantissa_bits / 2.0)) {
    return absl::OkStatus();
  }
  return Invalid("fixed_sum: ", type.name,
                 " values are multiples of the ulp at the larger bound, and "
                 "would sum to ",
                 rounded.ToString(), " and not ", asked->ToString(),
                 "; bring --min and --max nearer 0, or widen the dtype");
}

}  // namespace tensorwell::cli
