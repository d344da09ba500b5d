#include "history/recovery.hpp"

#include <algorithm>

#include "history/index.hpp"
#include "history/record.hpp"
#include "history/segments.hpp"

namespace podgc {
namespace {

// Stops when `visit` returns false.
void read_heads(const Path& segment, const auto& visit) {
  HeadReader head_reader;
  SegmentReader reader(segment);
  while (const auto line = reader.read_line()) {
    if (const RecordHead* head = head_reader.read(*line); head != nullptr && !visit(*head)) return;
  }
}

std::vector<LifecycleEntry> read_lifecycle_entries(const Path& segment) {
  if (auto index = SegmentIndex::load(segment)) return std::move(index->lifecycle_entries);
  std::vector<LifecycleEntry> lifecycle_entries;
  read_heads(segment, [&](const RecordHead& head) {
    if (const auto entry = LifecycleEntry::from_head(head)) lifecycle_entries.push_back(*entry);
    return true;
  });
  return lifecycle_entries;
}

}  // namespace

UidSet recover_recorded_pods(const Path& directory) {
  UidSet pods;
  for (const Path& segment : list_segments(directory)) {
    for (const LifecycleEntry entry : read_lifecycle_entries(segment))
      entry.is_present() ? void(pods.insert(entry.uid_hash())) : void(pods.erase(entry.uid_hash()));
  }
  return pods;
}

std::vector<std::string> format_going_lines(const Path& directory, UidSet pods, Timestamp now) {
  std::vector<std::string> lines;
  const auto is_requested = [&](LifecycleEntry entry) { return pods.contains(entry.uid_hash()); };
  for (const Path& segment : list_segments(directory)) {
    if (pods.empty() || std::ranges::none_of(read_lifecycle_entries(segment), is_requested)) continue;
    read_heads(segment, [&](const RecordHead& head) {
      if (pods.erase(hash_uid(head.uid)) > 0)
        lines.push_back(format_going_line(head.ns, head.name, head.uid, now));
      return !pods.empty();
    });
  }
  return lines;
}

Timestamp find_oldest_record_time(const Path& directory) {
  Timestamp oldest;
  for (const Path& segment : list_segments(directory)) {
    read_heads(segment, [&](const RecordHead& head) {
      oldest = head.time;
      return false;
    });
    if (oldest != Timestamp{}) break;
  }
  return oldest;
}

}  // namespace podgc
