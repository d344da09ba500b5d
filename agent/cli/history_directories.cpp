#include "cli/history_directories.hpp"

#include <algorithm>

#include <unistd.h>

#include "base/json.hpp"
#include "cli/terminal.hpp"

namespace podgc {

std::vector<Path> find_history_directories(const Arguments& arguments, const Settings& settings) {
  const bool is_explicit = !arguments.history_directories.empty();
  const std::vector<Path> candidates =
      is_explicit
          ? arguments.history_directories
          : std::vector<Path>{settings.history.directory, get_default_history_directory(), "/var/lib/podgc"};
  std::vector<Path> sources;
  for (const Path& directory : candidates) {
    std::error_code ignored;
    if (std::ranges::any_of(sources,
                            [&](const Path& known) { return equivalent(known, directory, ignored); }))
      continue;
    if (is_explicit || access(directory.c_str(), R_OK | X_OK) == 0) {
      sources.push_back(directory);
    } else if (errno != ENOENT) {
      print_message(std::format("Cannot read {}; run this with sudo to include it.", directory.string()));
    }
  }
  return sources;
}

std::string format_entry_json(const HistoryEntry& entry) {
  if (!is_json(entry.evidence_line)) return {};
  JsonWriter added;
  added.text("outcome", to_string(entry.outcome)).optional_text("blocker", entry.denied_by);
  return std::format("{},{}", entry.evidence_line.substr(0, entry.evidence_line.size() - 1),
                     added.finish().substr(1));
}

std::string format_outcome(const HistoryEntry& entry) {
  return entry.denied_by.empty() ? std::string(to_string(entry.outcome))
                                 : std::format("{} by {}", to_string(entry.outcome), entry.denied_by);
}

}  // namespace podgc
