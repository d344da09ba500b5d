#pragma once

#include <string>
#include <vector>

#include <boost/unordered/unordered_flat_set.hpp>

#include "base/file.hpp"
#include "base/time.hpp"

namespace podgc {

// Recovers state from the agent's own history directory. These functions block on disk I/O and throw Error.

// Pods, by hash_uid.
using UidSet = boost::unordered_flat_set<std::uint64_t>;

// The pods that have an `ending` line and no later record of their deletion.
[[nodiscard]] UidSet recover_recorded_pods(const Path& directory);
// Formats a `going` line for each of `pods`, with the namespace and name from its earlier records.
[[nodiscard]] std::vector<std::string> format_going_lines(const Path& directory, UidSet pods, Timestamp now);
// Unset if there is none.
[[nodiscard]] Timestamp find_oldest_record_time(const Path& directory);

}  // namespace podgc
