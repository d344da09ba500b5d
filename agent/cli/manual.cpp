#include <format>
#include <print>

#include "base/abseil.hpp"
#include "cli/command_table.hpp"
#include "config/options.hpp"

namespace podgc {
namespace {

std::string escape_roff(std::string_view text) {
  return "\\&" + absl::StrReplaceAll(std::string(text), {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}});
}

std::string format_man_item(std::string_view term, std::string_view text) {
  return std::format(".TP\n\\fB{}\\fR\n{}\n", escape_roff(term), escape_roff(text));
}

std::string format_man_section(const Command& command) {
  std::string text = std::format(".SS podgc {}\n{}.\n.PP\n.EX\n", command.name, escape_roff(command.summary));
  for (const std::string_view example : split(command.examples, '\n'))
    text += escape_roff(trim(example)) + "\n";
  text += ".EE\n";
  for (const FlagSpec& flag : get_flag_specs(command))
    text += format_man_item(trim(std::format("{} {}", join(flag.names, ", "), flag.value)), flag.help);
  return text;
}

}  // namespace

Exit manual_command(const Arguments& /*arguments*/) {
  std::string page = std::format(
      ".TH PODGC 1 \"\" \"podgc {}\"\n.SH NAME\npodgc \\- delete terminated Kubernetes pods\n.SH "
      "SYNOPSIS\n.B podgc\n.I COMMAND\n[\\fIFLAGS\\fR]\n.SH DESCRIPTION\n{}\n.SH COMMANDS\n",
      PODGC_VERSION, escape_roff(kProgramSummary));
  for (const Command& command : get_commands()) page += format_man_section(command);
  page += ".SH CONFIGURATION\nThe keys of /etc/podgc/podgc.yaml. Flags override the file.\n";
  for (const Option& option : get_options())
    page += format_man_item(trim(std::format("{}: {}", option.key, option.format_default())), option.help);
  page += ".SH EXIT STATUS\n" + format_man_item("0", "Success") + format_man_item("1", "Failure") +
          format_man_item("2", "Invalid flags") + format_man_item("3", "A sweep did not delete all due pods");
  std::print("{}.SH SEE ALSO\nThe manual in /usr/share/doc/podgc.\n", page);
  return Exit::Ok;
}

}  // namespace podgc
