#include <format>
#include <print>

#include "base/abseil.hpp"
#include "cli/command_table.hpp"

namespace podgc {
namespace {

std::string single_quote(const std::string& text) {
  return "'" + absl::StrReplaceAll(text, {{"'", R"('\'')"}}) + "'";
}

std::string make_bash_cases(const Command& command) {
  std::vector<std::string> words;
  std::string cases;
  for (const FlagSpec& flag : get_flag_specs(command)) {
    const auto& flag_words = flag.names.empty() ? flag.choices : flag.names;
    words.insert(words.end(), flag_words.begin(), flag_words.end());
    if (flag.value.empty() || flag.names.empty()) continue;
    std::vector<std::string> patterns;
    for (const std::string& name : flag.names) patterns.push_back(std::format("{}:{}", command.name, name));
    const bool is_path = flag.value == "FILE" || flag.value == "DIR";
    cases += std::format("    {}) {} ;;\n", join(patterns, "|"),
                         is_path ? "compopt -o default 2>/dev/null; return 0"
                                 : std::format("words='{}'", join(flag.choices, " ")));
  }
  return cases + std::format("    {}:*) words='{}' ;;\n", command.name, join(words, " "));
}

std::string make_bash_script() {
  std::vector<std::string> commands;
  std::string cases;
  for (const Command& command : get_commands()) {
    commands.emplace_back(command.name);
    cases += make_bash_cases(command);
  }
  return std::format(R"sh(_podgc() {{
  local word command='' words='' current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
  # Bash splits --flag=value into three words.
  [[ $previous != = ]] || previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  [[ $current != = ]] || current=''
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $word in {0}) command=$word && break ;; esac
  done
  case $command:$previous in
{1}    *) words='{2} --help --version' ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -F _podgc podgc
)sh",
                     join(commands, "|"), cases, join(commands, " "));
}

std::string make_zsh_arguments(const FlagSpec& flag) {
  std::string action = flag.choices.empty() ? " " : std::format("({})", join(flag.choices, " "));
  if (flag.value == "FILE" || flag.value == "DIR") action = flag.value == "DIR" ? "_files -/" : "_files";
  const std::string value = flag.value.empty() ? "" : std::format(":{}:{}", flag.value, action);
  if (flag.names.empty()) return " " + single_quote(value);
  std::string text;
  for (const std::string& name : flag.names) {
    text += " \\\n      " +
            single_quote(std::format("{}{}[{}]{}", name, !value.empty() && name.starts_with("--") ? "=" : "",
                                     absl::StrReplaceAll(flag.help, {{"]", "\\]"}}), value));
  }
  return text;
}

std::string make_zsh_script() {
  std::string commands;
  std::string cases;
  for (const Command& command : get_commands()) {
    commands += std::format("    {}\n", single_quote(std::format("{}:{}", command.name, command.summary)));
    cases += std::format("    {}) _arguments", command.name);
    for (const FlagSpec& flag : get_flag_specs(command)) cases += make_zsh_arguments(flag);
    cases += " ;;\n";
  }
  return std::format(R"sh(#compdef podgc
_podgc() {{
  local -a commands=(
{}  )
  ((CURRENT > 2)) || {{ _describe command commands; return }}
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _podgc ]]; then _podgc "$@"; else compdef _podgc podgc; fi
)sh",
                     commands, cases);
}

std::string make_fish_options(const FlagSpec& flag) {
  std::string text;
  for (const std::string& name : flag.names)
    text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
  if (!flag.value.empty() && !flag.names.empty())
    text += flag.value == "FILE" || flag.value == "DIR" ? " -r -F" : " -x";
  if (!flag.choices.empty()) text += std::format(" -a '{}'", join(flag.choices, " "));
  return text;
}

std::string make_fish_script() {
  std::string script = "complete -c podgc -f\n";
  for (const Command& command : get_commands()) {
    script += std::format("complete -c podgc -n __fish_use_subcommand -a {} -d {}\n", command.name,
                          single_quote(command.summary));
    for (const FlagSpec& flag : get_flag_specs(command)) {
      if (const std::string options = make_fish_options(flag); !options.empty())
        script += std::format("complete -c podgc -n '__fish_seen_subcommand_from {}'{} -d {}\n", command.name,
                              options, single_quote(flag.help));
    }
  }
  return script;
}

}  // namespace

Exit completion_command(const Arguments& arguments) {
  switch (arguments.shell) {
    case Shell::Bash: std::print("{}", make_bash_script()); break;
    case Shell::Zsh: std::print("{}", make_zsh_script()); break;
    case Shell::Fish: std::print("{}", make_fish_script()); break;
  }
  return Exit::Ok;
}

}  // namespace podgc
