// Commands, on CLI11. No other file includes it, since it is slow to compile.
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

// The flags of one word of the command line: the program, a command or a
// variant.
class Scope {
 public:
  explicit Scope(CLI::App& app) : app_(&app) { app.allow_extras(); }

  CLI::App& app() const { return *app_; }

  void Add(const std::vector<Flag>& flags) {
    for (const Flag& flag : flags)
      options_.emplace_back(&flag, AddOption(flag));
  }

  // Makes flags that are not given fall back on their variables.
  void UseEnvironment() {
    for (auto& [flag, option] : options_) option->envname(flag->environment);
  }

  // Replaces what outer scopes gave, or adds to it for a repeated flag.
  void Collect(Arguments& arguments) const {
    for (const auto& [flag, option] : options_) {
      if (option->count() == 0) continue;
      if (!flag->repeated) arguments.values.erase(flag->name);
      if (IsSwitch(*flag) && !option->as<bool>()) {
        arguments.switched_off.insert(flag->name);
        continue;
      }
      for (const std::string& value : option->results()) {
        arguments.values[flag->name].push_back(value);
      }
    }
  }

 private:
  CLI::Option* AddOption(const Flag& flag) {
    std::string names = flag.name;
    if (flag.letter != 0) names += {',', '-', flag.letter};
    std::string help = flag.help;
    if (!flag.environment.empty()) help += " [$" + flag.environment + "]";
    CLI::Option* option = IsSwitch(flag) ? app_->add_flag(names)
                                         : app_->add_option(names)->expected(1);
    option->description(Wrap(help))->type_name(flag.value)->take_all();
    if (IsSwitch(flag)) option->take_last();
    if (flag.repeated && IsPositional(flag)) {
      option->expected(-1)->allow_extra_args();
    }
    if (!flag.group.empty()) option->group(flag.group);
    return option;
  }

  CLI::App* app_;
  std::vector<std::pair<const Flag*, CLI::Option*>> options_;
};

// A command and its variants, attached to a parser.
class CommandParser {
 public:
  // Only a variant that `line` mentions gets its flags; the others are there to
  // be listed.
  CommandParser(const Command& command, const std::vector<Flag>& common_flags,
                CLI::App& app, const std::string& line)
      : command_(command), scope_(app) {
    scope_.Add(command.flags);
    scope_.UseEnvironment();
    scope_.Add(common_flags);
    app.require_subcommand(0, 1);
    if (!command.examples.empty()) {
      app.footer("Examples:\n  " + absl::StrJoin(command.examples, "\n  "));
    }
    const std::string mentioned =
        absl::StrReplaceAll(absl::AsciiStrToLower(line), {{"_", "-"}});
    for (const Variant& variant : command.variants) {
      Scope& scope = variants_.emplace_back(
          *app.add_subcommand(variant.name, Wrap(variant.summary)));
      scope.app().group("Strategies")->ignore_case();
      if (!absl::StrContains(mentioned, variant.name)) continue;
      if (absl::StrContains(variant.name, '-')) {
        scope.app().alias(absl::StrReplaceAll(variant.name, {{"-", "_"}}));
      }
      scope.Add(variant.flags);
      scope.Add(command.flags);
      scope.Add(common_flags);
    }
  }

  const Command& command() const { return command_; }
  bool chosen() const { return scope_.app().parsed(); }

  absl::Status Collect(Arguments& arguments) const {
    scope_.Collect(arguments);
    TW_RETURN_IF_ERROR(CheckNothingLeft(scope_, nullptr));
    for (size_t i = 0; i < variants_.size(); ++i) {
      if (!variants_[i].app().parsed()) continue;
      arguments.variant = command_.variants[i].name;
      variants_[i].Collect(arguments);
      TW_RETURN_IF_ERROR(CheckNothingLeft(variants_[i], &command_.variants[i]));
    }
    for (const Flag& flag : command_.flags) {
      if (flag.required && !arguments.Has(flag.name)) {
        return Invalid(command_.name, " needs ", flag.name, "; see --help");
      }
    }
    return absl::OkStatus();
  }

 private:
  absl::Status CheckNothingLeft(const Scope& scope,
                                const Variant* variant) const {
    std::vector<std::string> left = scope.app().remaining();
    std::erase(left, "--");
    if (left.empty()) return absl::OkStatus();
    const std::string word = Quote(left[0]);
    if (variant != nullptr) {
      return Invalid(variant->name, " does not take ", word, "; it takes ",
                     NamesOf(variant->flags),
                     variant->flags.empty() ? "" : ", ",
                     NamesOf(command_.flags));
    }
    if (!command_.variants.empty() && !absl::StartsWith(left[0], "-")) {
      return Invalid(word, " is no strategy; use one of ",
                     NamesOf(command_.variants));
    }
    return Invalid(command_.name, " does not take ", word, "; it takes ",
                   NamesOf(command_.flags),
                   command_.flags.empty() ? "--help" : "",
                   command_.variants.empty()
                       ? ""
                       : ", and a strategy followed by its own flags");
  }

  const Command& command_;
  Scope scope_;
  std::vector<Scope> variants_;
};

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
  Scope program(app);
  program.Add(common_flags);
  program.UseEnvironment();
  std::vector<CommandParser> parsers;
  std::string footer = "Examples:\n";
  for (const Command& command : commands) {
    CLI::App& child = *app.add_subcommand(command.name, command.summary);
    child.group("Commands")->formatter(strategy_formatter);
    if (!command.examples.empty()) footer += "  " + command.examples[0] + "\n";
    if (std::ranges::find(words, command.name) == words.end()) continue;
    parsers.emplace_back(command, common_flags, child,
                         absl::StrJoin(words, " "));
  }
  app.footer(footer + "\nFor more, run: tensorwell COMMAND --help");

  Arguments arguments;
  try {
    app.parse(ForParser(words));
    program.Collect(arguments);
    if (const auto left = app.remaining(); !left.empty()) {
      return Invalid(Quote(left[0]), " is no command; use one of ",
                     NamesOf(commands));
    }
    for (const CommandParser& parser : parsers) {
      if (!parser.chosen()) continue;
      TW_RETURN_IF_ERROR(parser.Collect(arguments));
      return parser.command().run(arguments);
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
                                         const std::string& line) {
  CLI::App app;
  app.set_help_flag();
  const CommandParser parser(command, {}, app, line);
  Arguments arguments;
  try {
    app.parse(line);
    TW_RETURN_IF_ERROR(parser.Collect(arguments));
  } catch (const CLI::ParseError& error) {
    return Invalid(error.what());
  }
  return arguments;
}

}  // namespace tensorwell::cli
