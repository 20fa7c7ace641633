#include "client/cli/models/plan_flags.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/cli/spec_flags.h"
#include "client/cli/values.h"
#include "core/base/text.h"

namespace tensorwell::cli {
namespace {

// A name may hold an '=', and so may a strategy's flags, but not its first
// word.
absl::StatusOr<v1::Rule> ParseRule(absl::string_view text) {
  const size_t first = text.find('=');
  if (first == absl::string_view::npos) {
    return Invalid("expected PATTERN=STRATEGY or PATTERN=keep");
  }
  const size_t split = text.rfind('=', text.find(" -", first));
  const absl::string_view action =
      absl::StripAsciiWhitespace(text.substr(split + 1));
  const std::string pattern(absl::StripAsciiWhitespace(text.substr(0, split)));
  v1::Rule rule;
  rule.set_pattern(pattern);
  if (absl::EqualsIgnoreCase(action, "keep")) {
    rule.set_keep(true);
  } else {
    TW_ASSIGN_OR_RETURN(*rule.mutable_fill(), ParseInitializer(action));
  }
  return rule;
}

}  // namespace

void AddPlanFlags(Command& command, const std::string& float_default,
                  const std::string& integer_default) {
  command.flags.insert(
      command.flags.end(),
      {{.name = "--float",
        .value = "STRATEGY",
        .help = "For float tensors, such as 'normal --std 0.02'. Default: " +
                float_default},
       {.name = "--int",
        .value = "STRATEGY",
        .help = "For integer tensors. Default: " + integer_default},
       {.name = "--all",
        .value = "STRATEGY",
        .help = "For both, with its parameters truncated for integers"},
       {.name = "--rule",
        .value = "PATTERN=STRATEGY",
        .help =
            "For names that match, with * and ?; the strategy may be 'keep'. "
            "The first match wins",
        .repeated = true},
       {.name = "--optional-rule",
        .value = "PATTERN=STRATEGY",
        .help = "A rule that may match no name. It comes after every --rule",
        .repeated = true},
       {.name = "--seed",
        .value = "N",
        .help = "For strategies that have no --seed of their own. Default: 0"},
       {.name = "--same-stream",
        .help = "Draw all tensors from one stream, not one for each name"}});
}

absl::StatusOr<v1::ModelPlan> ReadPlanFlags(const Arguments& arguments) {
  v1::ModelPlan plan;
  if (arguments.Has("--float")) {
    TW_ASSIGN_OR_RETURN(*plan.mutable_floats(),
                        arguments.Parse("--float", ParseInitializer));
  }
  if (arguments.Has("--int")) {
    TW_ASSIGN_OR_RETURN(*plan.mutable_integers(),
                        arguments.Parse("--int", ParseInitializer));
  }
  if (arguments.Has("--all")) {
    TW_ASSIGN_OR_RETURN(*plan.mutable_all(),
                        arguments.Parse("--all", ParseInitializer));
  }
  for (const bool optional : {false, true}) {
    const std::string flag = optional ? "--optional-rule" : "--rule";
    for (const std::string& text : arguments.All(flag)) {
      absl::StatusOr<v1::Rule> rule = ParseRule(text);
      if (!rule.ok()) return InContext(flag + " " + Quote(text), rule.status());
      rule->set_optional(optional);
      *plan.add_rules() = *std::move(rule);
    }
  }
  TW_ASSIGN_OR_RETURN(const uint64_t seed,
                      arguments.Parse("--seed", ParseUint64));
  plan.set_seed(seed);
  plan.set_same_stream(arguments.Has("--same-stream"));
  return plan;
}

}  // namespace tensorwell::cli
