#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/enum.hpp"
#include "config/settings.hpp"
#include "history/search.hpp"

namespace podgc {

enum class Exit : std::uint8_t {
  Ok = 0,
  Failure = 1,     // invalid config, unreachable cluster, failed check, or pod not found
  Usage = 2,       // invalid flags
  Unfinished = 3,  // a sweep did not delete all due pods
};

enum class Output : std::uint8_t { Table, Json, Name };
constexpr auto get_enum_names(Output /*tag*/) {
  return make_string_array("table", "json", "name");
}

enum class GroupBy : std::uint8_t { Cause, Node, Owner, Namespace, Workload, Reason, Container };
constexpr auto get_enum_names(GroupBy /*tag*/) {
  return make_string_array("cause", "node", "owner", "namespace", "workload", "reason", "container");
}

enum class Shell : std::uint8_t { Bash, Zsh, Fish };
constexpr auto get_enum_names(Shell /*tag*/) {
  return make_string_array("bash", "zsh", "fish");
}

// The parsed command line. Each command reads only the members that it has flags for.
struct Arguments {
  Overrides overrides;
  std::string ns;
  std::string selector;  // unparsed
  std::string pod;       // NAME or NS/NAME
  std::string container;
  std::vector<std::string> dumps;  // -f
  Output output = Output::Table;
  bool list = false;
  bool dry_run = false;
  bool yes = false;
  bool offline = false;
  bool ignore_pause = false;
  Duration pause_for{};
  std::string reason;
  std::vector<Path> history_directories;
  HistoryQuery query;
  std::optional<std::size_t> limit;
  Shell shell = Shell::Bash;
  std::optional<GroupBy> summary;

  // 0 means unlimited.
  [[nodiscard]] std::size_t get_row_limit() const { return limit.value_or(output == Output::Table ? 50 : 0); }
};

// Each may throw Error, which is printed as one line.
Exit run_command(const Arguments& arguments);
Exit sweep_command(const Arguments& arguments);
Exit plan_command(const Arguments& arguments);
Exit explain_command(const Arguments& arguments);
Exit top_command(const Arguments& arguments);
Exit history_command(const Arguments& arguments);
Exit logs_command(const Arguments& arguments);
Exit pause_command(const Arguments& arguments);
Exit resume_command(const Arguments& arguments);
Exit status_command(const Arguments& arguments);
Exit check_command(const Arguments& arguments);
Exit completion_command(const Arguments& arguments);
Exit manual_command(const Arguments& arguments);

// Flushes stdout and exits without running destructors, which would join a thread that may be blocked on disk
// I/O or a DNS lookup.
[[noreturn]] void exit_now(Exit status);

}  // namespace podgc
