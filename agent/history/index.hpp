#pragma once

#include <optional>
#include <vector>

#include "base/file.hpp"
#include "history/record.hpp"

namespace podgc {

// Persisted, so it must be stable across releases and machines.
[[nodiscard]] std::uint32_t hash_index_key(std::string_view text);
// Also persisted. The lowest bit is 0.
[[nodiscard]] std::uint64_t hash_uid(std::string_view uid);
[[nodiscard]] inline Path get_index_path(const Path& segment) {
  return segment.parent_path() / ("index-" + segment.stem().string());
}

// Records that a pod exists (from an `ending` line) or has been deleted.
class LifecycleEntry {
 public:
  [[nodiscard]] static std::optional<LifecycleEntry> from_head(const RecordHead& head);

  [[nodiscard]] std::uint64_t uid_hash() const { return bits_ & ~std::uint64_t{1}; }  // see hash_uid
  [[nodiscard]] bool is_present() const { return bits_ != uid_hash(); }

 private:
  std::uint64_t bits_ = 0;
};

// Per-line key hashes and block offsets of a compressed segment. Each block is a gzip member, so it can be
// decompressed alone. The index is optional: without it, the whole segment is scanned.
struct SegmentIndex {
  struct Line {
    [[nodiscard]] static std::uint16_t hash_key(std::string_view text) {
      return static_cast<std::uint16_t>(hash_index_key(text) | 1U);
    }
    [[nodiscard]] std::uint32_t name_hash() const { return std::uint32_t{name_high} << 16U | name_low; }

    std::uint16_t name_high = 0;
    std::uint16_t name_low = 0;
    // 0 unless RecordHead::describes_pod() is true for the line.
    std::uint16_t node = 0;
    std::uint16_t owner = 0;
    std::uint16_t workload = 0;
  };
  struct Block {
    std::uint32_t end_offset = 0;
    std::uint32_t end_line = 0;
    Timestamp last_written;
    Timestamp last_finished;
  };
  struct Totals {
    std::uint32_t blocks = 0;
    std::uint32_t lifecycle_entries = 0;
    std::uint32_t damaged_lines = 0;
    Timestamp first = Timestamp::max();
    Timestamp last;
  };

  // Returns nullopt if the index is missing, corrupt or does not match the segment.
  [[nodiscard]] static std::optional<SegmentIndex> load(const Path& segment);
  [[nodiscard]] std::string bytes() const;
  // Indexes the next block, which ends at `end_offset` in the segment. Throws Error for a newer format.
  void add_block(std::string_view text, std::uint32_t end_offset, HeadReader& head_reader);

  Totals totals;
  std::vector<Block> blocks;
  std::vector<LifecycleEntry> lifecycle_entries;
  std::vector<Line> lines;
};

// Reads selected lines of an indexed segment, in ascending order.
class BlockReader {
 public:
  BlockReader(const Path& segment, std::vector<SegmentIndex::Block> blocks);

  // `line_index` is 0-based. Valid until the next call; empty if the segment is corrupt or deleted.
  [[nodiscard]] std::string_view read_line(std::uint32_t line_index);

 private:
  void decompress_block(std::size_t block);

  File file_;
  std::vector<SegmentIndex::Block> blocks_;
  std::string text_;
  std::string_view rest_;
  std::string repaired_;
  std::uint32_t next_line_ = 0;
  std::uint32_t end_line_ = 0;
};

}  // namespace podgc
