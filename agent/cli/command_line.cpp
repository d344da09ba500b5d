#include "cli/command_line.hpp"

#include <csignal>
#include <exception>
#include <print>

#include <CLI/CLI.hpp>
#include <openssl/crypto.h>

#include "cli/command_table.hpp"
#include "cli/terminal.hpp"

namespace podgc {
namespace {

void split_pod_name(Arguments& arguments, bool needs_namespace) {
  if (const std::size_t slash = arguments.pod.find('/'); slash != std::string::npos) {
    const std::string prefix = arguments.pod.substr(0, slash);
    // kubectl prints names as pod/NAME.
    if (arguments.ns.empty()) {
      arguments.ns = prefix;
    } else if (prefix != "pod" && prefix != arguments.ns) {
      throw CLI::ValidationError("-n and NS/NAME specify different namespaces");
    }
    arguments.pod.erase(0, slash + 1);
  }
  if (needs_namespace && (arguments.ns.empty() || arguments.pod.empty())) {
    throw CLI::ValidationError("specify the pod as NAMESPACE/NAME, or add -n");
  }
}

Exit parse_and_run_command(int argc, const char* const* argv) {
  Arguments arguments;
  const bool is_plugin = argc > 0 && Path(argv[0]).filename() == "kubectl-podgc";
  CLI::App app(kProgramSummary, is_plugin ? "kubectl podgc" : "podgc");
  app.get_formatter()->column_width(36);
  app.set_version_flag("--version",
                       std::format("podgc {}\n{}", PODGC_VERSION, OpenSSL_version(OPENSSL_VERSION)));
  app.require_subcommand(0, 1);
  add_cluster_flags(app, arguments);
  for (const Command& command : get_commands()) {
    CLI::App& flags = *app.add_subcommand(command.name, command.summary);
    command.add_flags(flags, arguments);
    flags.footer(std::format("Examples:\n{}", command.examples));
  }
  app.footer(
      "Examples:\n  podgc plan\n  podgc sweep --causes evicted --older-than 1h\n\n"
      "Exit status: 0 success, 1 failure, 2 invalid flags, 3 a sweep did not delete all due pods.");

  try {
    app.parse(argc, argv);
    split_pod_name(arguments, app.got_subcommand("explain") || app.got_subcommand("logs"));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Exit::Ok;
  } catch (const CLI::ParseError& error) {
    print_message(std::format("podgc: {}. See --help.", error.what()));
    return Exit::Usage;
  }
  for (const Command& command : get_commands()) {
    if (app.got_subcommand(command.name)) return command.run(arguments);
  }
  std::print(stderr, "{}", app.help());
  return Exit::Usage;
}

}  // namespace

void run_command_line(int argc, const char* const* argv) {
  // Exceeding RLIMIT_FSIZE then fails the write, which the history writer reports and recovers from.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    exit_now(parse_and_run_command(argc, argv));
  } catch (const std::exception& error) {
    print_message(std::string("podgc: ") + error.what());
    exit_now(Exit::Failure);
  }
}

void exit_now(Exit status) {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    print_message("podgc: cannot write to standard output");
    if (status == Exit::Ok) status = Exit::Failure;
  }
  std::_Exit(std::to_underlying(status));
}

}  // namespace podgc
