#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <zlib.h>

#include "base/file.hpp"

// One process writes each segment as NAME.jsonl, which is later compressed to NAME.jsonl.gz.

namespace podgc {

using GzipFile = std::unique_ptr<gzFile_s, FreeWith<&gzclose>>;

// Saved logs have separate segments, so that they are pruned first and record readers skip them.
enum class SegmentKind : std::uint8_t { Records, Logs };

[[nodiscard]] constexpr std::string_view get_file_prefix(SegmentKind kind) {
  return kind == SegmentKind::Records ? "podgc-" : "logs-";
}
[[nodiscard]] inline Path get_compressed_path(const Path& segment) {
  return Path(segment).concat(".gz");
}

// Returns the .jsonl paths, oldest first. Throws Error.
[[nodiscard]] std::vector<Path> list_segments(const Path& directory, SegmentKind kind = SegmentKind::Records);
// Like list_segments, for `directories` and their readable subdirectories.
[[nodiscard]] std::vector<Path> find_segments(std::span<const Path> directories, SegmentKind kind);

// Escapes bytes 0x1A to 0x1F, which release 0.1.0 wrote as invalid JSON. A newline must follow `line`.
[[nodiscard]] std::string_view repair_escapes(std::string_view line, std::string& buffer);

class SegmentReader {
 public:
  // A removed segment reads as empty. Throws Error if the file cannot be opened.
  explicit SegmentReader(const Path& segment);

  // Valid until the next call. A last line without a newline is a torn write and is not returned.
  [[nodiscard]] std::optional<std::string_view> read_line();
  // At EOF: true if the segment had an incomplete line or corrupt data.
  [[nodiscard]] bool is_torn() const { return is_corrupt_ || begin_ < buffer_.size(); }

 private:
  GzipFile file_;
  std::string buffer_;
  std::string repaired_;
  std::size_t begin_ = 0;
  bool is_corrupt_ = false;
};

}  // namespace podgc
