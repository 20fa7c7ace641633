// Hands commands and their flags to CLI11. No other file includes it, since it
// is slow to compile.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/cli/command.h"
#include "client/cli/terminal.h"
#include "core/base/text.h"
#include "core/base/version.h"

namespace tensorwell::cli {
namespace {

constexpr int kHelpIndent = 28;
constexpr int kHelpWidth = 100;

bool IsPositional(const Flag& flag) { return flag.name[0] != '-'; }
bool IsSwitch(const Flag& flag) {
  return flag.value.empty() && !IsPositional(flag);
}

std::string Wrap(absl::string_view text) {
  std::string wrapped;
  size_t column = kHelpIndent;
  for (const absl::string_view word : absl::StrSplit(text, ' ')) {
    const bool full = column + word.size() > kHelpWidth;
    if (!wrapped.empty()) wrapped += full ? '\n' : ' ';
    column = (full ? kHelpIndent : column) + word.size() + 1;
    absl::StrAppend(&wrapped, word);
  }
  return wrapped;
}

std::string NamesOf(const auto& items) {
  return absl::StrJoin(items, ", ", [](std::string* out, const auto& item) {
    out->append(item.name);
  });
}

// Shows "--seed N", without CLI11's notes on types and counts.
class HelpFormatter final : public CLI::Formatter {
 public:
  explicit HelpFormatter(const std::string& next_word) {
    label("SUBCOMMAND", next_word);
    column_width(kHelpIndent);
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string value = option->get_type_name();
    return value.empty() ? "" : " " + value;
  }

  // Commands and strategies come before flags.
  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    const std::string help =
        absl::StrCat(make_description(app), make_usage(app, name),
                     make_positionals(app), make_subcommands(app, mode),
                     make_groups(app, mode), "\n", make_footer(app));
    return absl::StrReplaceAll(help, {{"\n\n\n", "\n\n"}});
  }
};

// The CLI11 options that stand for flags, those of outer commands first.
using Options = std::vector<std::pair<const Flag*, CLI::Option*>>;

// A flag may be added again to an inner command, but only its first option
// reads the environment.
void AddFlags(const std::vector<Flag>& flags, CLI::App& app, Options& options) {
  app.allow_extras();  // CheckNothingLeft has the better message.
  for (const Flag& flag : flags) {
    std::string names = flag.name;
    if (flag.letter != 0) names += {',', '-', flag.letter};
    CLI::Option* option = IsSwitch(flag)
                              ? app.add_flag(names)->take_last()
                              : app.add_option(names)->expected(1)->take_all();
    std::string help = flag.help;
    if (!flag.environment.empty()) {
      help += " [$" + flag.environment + "]";
      if (std::ranges::count(options, &flag, &Options::value_type::first) == 0)
        option->envname(flag.environment);
    }
    option->description(Wrap(help))->type_name(flag.value);
    if (flag.repeated && IsPositional(flag))
      option->expected(-1)->allow_extra_args();
    if (!flag.group.empty()) option->group(flag.group);
    options.emplace_back(&flag, option);
  }
}

// Only a variant that `line` mentions gets its flags; the others are there to
// be listed.
void AddCommand(const Command& command, const std::vector<Flag>& common_flags,
                const std::string& line, CLI::App& app, Options& options) {
  AddFlags(command.flags, app, options);
  AddFlags(common_flags, app, options);
  app.require_subcommand(0, 1);
  if (!command.examples.empty())
    app.footer("Examples:\n  " + absl::StrJoin(command.examples, "\n  "));
  const std::string mentioned =
      absl::StrReplaceAll(absl::AsciiStrToLower(line), {{"_", "-"}});
  for (const Variant& variant : command.variants) {
    CLI::App& child = *app.add_subcommand(variant.name, Wrap(variant.summary));
    child.group("Strategies")->ignore_case();
    if (!absl::StrContains(mentioned, variant.name)) continue;
    if (absl::StrContains(variant.name, '-'))
      child.alias(absl::StrReplaceAll(variant.name, {{"-", "_"}}));
    for (const auto* flags : {&variant.flags, &command.flags, &common_flags})
      AddFlags(*flags, child, options);
  }
}

absl::Status CheckNothingLeft(const CLI::App& app, const Command& command,
                              const Variant* variant) {
  std::vector<std::string> left = app.remaining();
  std::erase(left, "--");
  if (left.empty()) return absl::OkStatus();
  const std::string word = Quote(left[0]);
  if (variant != nullptr) {
    return Invalid(variant->name, " does not take ", word, "; it takes ",
                   NamesOf(variant->flags), variant->flags.empty() ? "" : ", ",
                   NamesOf(command.flags));
  }
  if (!command.variants.empty() && !absl::StartsWith(left[0], "-")) {
    const auto file = std::ranges::find_if(command.flags, IsPositional);
    return Invalid(
        word, " is no strategy",
        file == command.flags.end()
            ? ""
            : absl::StrCat(", and ", command.name, " takes one ", file->name),
        "; the strategies are ", NamesOf(command.variants));
  }
  return Invalid(command.name, " does not take ", word, "; it takes ",
                 NamesOf(command.flags), command.flags.empty() ? "--help" : "",
                 command.variants.empty()
                     ? ""
                     : ", and a strategy followed by its own flags");
}

// What `app` has parsed for `command`. An inner option replaces an outer one,
// or adds to it for a repeated flag.
absl::StatusOr<Arguments> ArgumentsOf(const CLI::App& app,
                                      const Command& command,
                                      const Options& options) {
  Arguments arguments;
  TW_RETURN_IF_ERROR(CheckNothingLeft(app, command, nullptr));
  for (const CLI::App* chosen : app.get_subcommands()) {
    arguments.variant = chosen->get_name();
    const Variant& variant =
        *std::ranges::find(command.variants, arguments.variant, &Variant::name);
    TW_RETURN_IF_ERROR(CheckNothingLeft(*chosen, command, &variant));
  }
  for (const auto& [flag, option] : options) {
    if (option->count() == 0) continue;
    if (!flag->repeated) arguments.values.erase(flag->name);
    if (IsSwitch(*flag) && !option->as<bool>()) {
      arguments.switched_off.insert(flag->name);
    } else {
      std::ranges::copy(option->results(),
                        std::back_inserter(arguments.values[flag->name]));
    }
  }
  for (const Flag& flag : command.flags) {
    if (flag.required && !arguments.Has(flag.name))
      return Invalid(command.name, " needs ", flag.name, "; see --help");
  }
  return arguments;
}

// CLI11 wants the words last to first, and would give "--name=" the next word.
std::vector<std::string> ForParser(const std::vector<std::string>& words) {
  std::vector<std::string> reversed;
  for (auto word = words.rbegin(); word != words.rend(); ++word) {
    if (absl::StartsWith(*word, "--") && word->find('=') == word->size() - 1) {
      reversed.emplace_back();
      reversed.push_back(word->substr(0, word->size() - 1));
    } else {
      reversed.push_back(*word);
    }
  }
  return reversed;
}

}  // namespace

absl::Status RunCommandLine(const std::vector<Command>& commands,
                            const std::vector<Flag>& common_flags,
                            const std::vector<std::string>& words) {
  CLI::App app("Reproducible tensors from short specs, and determinants.",
               "tensorwell");
  app.formatter(std::make_shared<HelpFormatter>("COMMAND"));
  const auto strategy_formatter = std::make_shared<HelpFormatter>("STRATEGY");
  app.set_version_flag("--version", absl::StrCat("tensorwell ", Version()));
  app.require_subcommand(0, 1);
  Options options;
  AddFlags(common_flags, app, options);
  std::string footer = "Examples:\n";
  for (const Command& command : commands) {
    CLI::App& child = *app.add_subcommand(command.name, command.summary);
    child.group("Commands")->formatter(strategy_formatter);
    if (!command.examples.empty()) footer += "  " + command.examples[0] + "\n";
    if (std::ranges::find(words, command.name) == words.end()) continue;
    AddCommand(command, common_flags, absl::StrJoin(words, " "), child,
               options);
  }
  app.footer(footer + "\nFor more, run: tensorwell COMMAND --help");

  try {
    app.parse(ForParser(words));
    if (const auto left = app.remaining(); !left.empty()) {
      return Invalid(Quote(left[0]), " is no command; use one of ",
                     NamesOf(commands));
    }
    for (const CLI::App* chosen : app.get_subcommands()) {
      const Command& command =
          *std::ranges::find(commands, chosen->get_name(), &Command::name);
      TW_ASSIGN_OR_RETURN(const Arguments arguments,
                          ArgumentsOf(*chosen, command, options));
      return command.run(arguments);
    }
  } catch (const CLI::CallForHelp&) {
    return Print(app.help());
  } catch (const CLI::CallForVersion& version) {
    return Print(absl::StrCat(version.what(), "\n"));
  } catch (const CLI::ParseError& error) {
    return Invalid(error.what(), "; see --help");
  }
  return Invalid("give a command: ", NamesOf(commands), "; see --help");
}

absl::StatusOr<Arguments> ParseArguments(const Command& command,
                                         const std::string& line) try {
  CLI::App app;
  app.set_help_flag();
  Options options;
  AddCommand(command, {}, line, app, options);
  app.parse(line);
  return ArgumentsOf(app, command, options);
} catch (const CLI::ParseError& error) {
  return Invalid(error.what());
}

}  // namespace tensorwell::cli
