#include "client/cli/help_commands.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_replace.h"
#include "client/cli/terminal.h"
#include "core/base/text.h"
#include "core/tensor/dtype.h"

namespace tensorwell::cli {
namespace {

// For both shells. Given the words typed so far, it sets `choices` for the last
// of them, and `files` if that may be a file.
constexpr char kChoices[] = R"(_tensorwell_choices() {
  local command='' last='' values='' flags='--help' valued='' next='@COMMANDS@'
  while [ $# -gt 1 ]; do
    [ "$1" = = ] || last=$1 values=''
    case $command:$1 in
@CASES@    esac
    shift
  done
  case " $valued " in
    *" $last "*) [ -z "$last" ] || { next='' files=yes; } ;;
  esac
  [ -z "$values" ] || next=${values//,/} files=''
  case $last:$1 in
    *:-*) choices="$flags $valued" files='' ;;
    --*dtype:* | --accumulate:*) choices='@DTYPES@' files='' ;;
    *) choices=$next ;;
  esac
}
)";

constexpr char kBash[] = R"(@CHOICES@
_tensorwell() {
  local choices='' files='' word=${COMP_WORDS[COMP_CWORD]}
  _tensorwell_choices "${COMP_WORDS[@]:1:COMP_CWORD}"
  mapfile -t COMPREPLY < <(compgen -W "$choices" ${files:+-f} -- "${word#=}")
  # Otherwise a folder called inputs would put a slash after that command.
  [ -z "$files" ] || compopt -o filenames 2>/dev/null
}
complete -F _tensorwell tensorwell
)";

// It may be sourced, or be loaded from $fpath as _tensorwell.
constexpr char kZsh[] = R"(#compdef tensorwell
@CHOICES@
_tensorwell() {
  local choices='' files=''
  local -a typed=("${(@)words[2,CURRENT]}")
  if compset -P '--*='; then typed[-1]=("${IPREFIX%=}" "$PREFIX"); fi
  _tensorwell_choices "${(@)typed}"
  compadd -- ${=choices}
  [[ -z $files ]] || _files
}
compdef _tensorwell tensorwell
[[ $funcstack[1] != _tensorwell ]] || _tensorwell
)";

std::string SpacedNames(const auto& items) {
  std::string names;
  for (const auto& item : items) absl::StrAppend(&names, " ", item.name);
  return names;
}

// Shell commands that add `flags` to what _tensorwell_choices offers.
std::string Offering(const std::vector<Flag>& flags) {
  std::string switches;
  std::string valued;
  std::string more;
  for (const Flag& flag : flags) {
    if (flag.name[0] != '-') {
      more = " files=yes";
      continue;
    }
    std::string& list = flag.value.empty() ? switches : valued;
    list += " " + flag.name;
    if (flag.letter != 0) list += {' ', '-', flag.letter};
  }
  return absl::StrCat("flags+='", switches, "' valued+='", valued, "'", more);
}

absl::Status PrintCompletion(const std::string& shell,
                             const std::vector<Command>& commands,
                             const std::vector<Flag>& common_flags) {
  if (shell != "bash" && shell != "zsh") {
    return Invalid("there is no completion for ", Quote(shell),
                   "; name bash or zsh");
  }
  std::string cases =
      "      :help) ;;\n"
      "      :completion) command=$1 next='bash zsh' ;;\n";
  for (const Command& command : commands) {
    absl::StrAppend(&cases, "      :", command.name, ") command=$1 next='",
                    SpacedNames(command.variants), "' ",
                    Offering(command.flags), "; ", Offering(common_flags),
                    " ;;\n");
    for (const Flag& flag : command.flags) {
      if (flag.choices.empty()) continue;
      absl::StrAppend(&cases, "      ", command.name, ":", flag.name,
                      ") values='", flag.choices, "' ;;\n");
    }
    for (const Variant& variant : command.variants) {
      absl::StrAppend(&cases, "      ", command.name, ":", variant.name,
                      ") next='' ", Offering(variant.flags), " ;;\n");
    }
  }
  const std::string choices =
      absl::StrReplaceAll(kChoices, {{"@COMMANDS@", SpacedNames(commands)},
                                     {"@CASES@", cases},
                                     {"@DTYPES@", SpacedNames(AllDTypes())}});
  return Print(absl::StrReplaceAll(shell == "bash" ? kBash : kZsh,
                                   {{"@CHOICES@", choices}}));
}

}  // namespace

void AddHelpCommands(std::vector<Command>& commands,
                     const std::vector<Flag>& common_flags) {
  const auto help = [&](const Arguments& arguments) {
    std::vector<std::string> words = arguments.All("COMMAND");
    // Without --help, a word that is no command is refused as usual.
    if (words.empty() ||
        std::ranges::count(commands, words[0], &Command::name) > 0) {
      words.emplace_back("--help");
    } else {
      words.resize(1);
    }
    return RunCommandLine(commands, common_flags, words);
  };
  commands.push_back(
      {.name = "help",
       .summary = "Show the flags of a command, or of its strategy",
       .flags = {{.name = "COMMAND",
                  .help = "A command, and optionally a strategy",
                  .repeated = true}},
       .examples = {"tensorwell help fill normal"},
       .run = help});
  commands.push_back(
      {.name = "completion",
       .summary = "Print a script that completes commands and flags",
       .flags = {{.name = "SHELL", .help = "bash or zsh", .required = true}},
       .examples = {"tensorwell completion bash"},
       .run = [&](const Arguments& arguments) {
         return PrintCompletion(arguments.Get("SHELL"), commands, common_flags);
       }});
}

}  // namespace tensorwell::cli
