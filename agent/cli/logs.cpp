#include <print>

#include "cli/commands.hpp"
#include "cli/history_directories.hpp"
#include "cli/terminal.hpp"
#include "history/saved_logs.hpp"

namespace podgc {

Exit logs_command(const Arguments& arguments) {
  const Settings settings = load_settings(arguments.overrides);
  std::vector<SavedLog> logs =
      find_saved_logs(find_history_directories(arguments, settings), arguments.ns, arguments.pod);
  if (logs.empty()) {
    throw Error(
        "no log of {}/{} is saved on this host. Saving a log requires saveLogs and a kubelet that still has "
        "the log, which is rare after an eviction",
        arguments.ns, arguments.pod);
  }
  const std::string saved_containers = join(logs | std::views::transform(&SavedLog::container), ", ");
  std::erase_if(logs, [&](const SavedLog& log) {
    return !arguments.container.empty() && log.container != arguments.container;
  });
  if (logs.empty())
    throw Error("no log of container {} is saved, only of {}", arguments.container, saved_containers);
  for (const SavedLog& log : logs) {
    if (logs.size() > 1) print_line(std::format("==> {} <==", log.container));
    if (log.truncated) print_message(std::format("The log of {} is truncated.", log.container));
    std::print("{}{}", escape_multiline_text(log.text), log.text.ends_with('\n') ? "" : "\n");
  }
  return Exit::Ok;
}

}  // namespace podgc
