#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "history/record.hpp"

namespace podgc {

// Every field that is set must match. Names are globs.
struct HistoryQuery {
  std::string ns;
  std::string name;
  std::string owner;  // see matches_owner
  std::string node;
  std::string rule;
  std::vector<std::string> reasons;  // the pod's or any container's, in lower case
  std::function<bool(std::span<const KeyValue>)> labels;
  std::vector<Cause> causes;
  std::vector<Outcome> outcomes;
  std::optional<Timestamp> since;
  std::optional<Timestamp> until;
  bool by_record_time = false;  // if false, `since` and `until` apply to the pod's finish time
  std::size_t limit = 0;        // report only the newest `limit` matches; 0 means all
};

// One pod's latest evidence line and outcome.
struct HistoryEntry {
  const RecordHead& head;
  std::string_view evidence_line;
  Outcome outcome;
  std::string_view denied_by;
  Timestamp outcome_time;
};

struct HistoryCoverage {
  std::size_t matches = 0;
  std::size_t damaged_lines = 0;
  std::optional<Timestamp> first;
  Timestamp last;
};

// Calls `on_entry` once per matching pod, oldest record first. Keeps a few bytes per match in memory, and
// reads the segments with matches twice. Throws Error.
HistoryCoverage search_history(std::span<const Path> directories, const HistoryQuery& query,
                               const std::function<void(const HistoryEntry&)>& on_entry);

}  // namespace podgc
