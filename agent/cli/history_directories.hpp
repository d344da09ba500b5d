#pragma once

#include <vector>

#include "cli/commands.hpp"

namespace podgc {

// Returns the --history-dir values, else those of the config's, the user's and the service's directories that
// exist. Warns on stderr if one of these defaults is unreadable.
[[nodiscard]] std::vector<Path> find_history_directories(const Arguments& arguments,
                                                         const Settings& settings);

// Returns the pod's record plus its outcome as one line of JSON, or "" if the record is corrupt.
[[nodiscard]] std::string format_entry_json(const HistoryEntry& entry);
// "deleted", or "refused by NAME".
[[nodiscard]] std::string format_outcome(const HistoryEntry& entry);

}  // namespace podgc
