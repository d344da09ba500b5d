#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "base/file.hpp"
#include "base/options.hpp"
#include "history/segments.hpp"

namespace podgc {

// Recompresses and indexes each compressed segment that has no valid index. Blocks about 1 s per segment.
void index_older_segments(const Path& directory);

[[nodiscard]] inline Path get_state_copy_path(const Path& directory) {
  return directory / "state.json";
}

// Writes segments with blocking I/O. Processes may share a directory, as each locks its own segment.
class HistoryStore {
 public:
  explicit HistoryStore(HistoryOptions options, SegmentKind kind = SegmentKind::Records)
      : options_(std::move(options)), kind_(kind) {}

  // Writes and syncs `lines`, and returns true if they started a new segment. After an Error it can be
  // retried with the same `lines`. If `lines` is empty, only checks that the directory is writable.
  bool append(std::string_view lines);
  // Replaces state.json atomically. Throws Error.
  void write_state_copy(std::string_view json) const;

  // Compresses closed segments and prunes to max_bytes. No-op (false) unless a segment was started.
  bool compact_segments();
  // True once after compact_segments has removed records.
  [[nodiscard]] bool take_records_removed() { return std::exchange(has_removed_records_, false); }

 private:
  [[nodiscard]] std::uint64_t get_max_segment_bytes(SegmentKind kind) const {
    return std::min<std::uint64_t>(options_.max_bytes / 16, 16 << 20) / (kind == SegmentKind::Logs ? 4 : 1);
  }
  void begin_segment();
  void remove_oldest_segments();

  HistoryOptions options_;
  SegmentKind kind_;
  File segment_;
  Path path_;
  std::uint64_t size_ = 0;
  bool needs_compaction_ = false;
  bool has_removed_records_ = false;
};

}  // namespace podgc
