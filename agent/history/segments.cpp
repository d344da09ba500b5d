#include "history/segments.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <set>
#include <utility>

#include <unistd.h>

#include "base/error.hpp"

namespace podgc {
namespace {

constexpr unsigned kBlockBytes = 32 << 10;
// Well above the largest pod that a cluster can store.
constexpr std::size_t kMaxLineBytes = 32 << 20;
// Enough for NODE/var/lib/private/podgc.
constexpr int kMaxDirectoryDepth = 6;

void add_segments_under(const Path& directory, SegmentKind kind, int depth, std::vector<Path>& segments) {
  std::ranges::move(list_segments(directory, kind), back_inserter(segments));
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    if (depth > 0 && !entry.is_symlink() && entry.is_directory() &&
        access(entry.path().c_str(), R_OK | X_OK) == 0)
      add_segments_under(entry.path(), kind, depth - 1, segments);
  }
}

}  // namespace

std::vector<Path> list_segments(const Path& directory, SegmentKind kind) {
  std::set<Path> segments;
  // One pass could miss both files of a segment that is being compressed, which happens once per segment.
  for (int pass = 0; pass < 2; ++pass) {
    std::error_code error;
    for (Path path : std::filesystem::directory_iterator(directory, error)) {
      if (path.extension() == ".gz") path.replace_extension();
      if (path.extension() == ".jsonl" && path.filename().native().starts_with(get_file_prefix(kind))) {
        segments.insert(std::move(path));
      }
    }
    if (error) throw Error("{}: {}", directory.string(), error.message());
  }
  return {segments.begin(), segments.end()};
}

std::vector<Path> find_segments(std::span<const Path> directories, SegmentKind kind) {
  std::vector<Path> segments;
  for (const Path& directory : directories) add_segments_under(directory, kind, kMaxDirectoryDepth, segments);
  std::ranges::stable_sort(segments, {}, [](const Path& path) { return path.filename(); });
  return segments;
}

SegmentReader::SegmentReader(const Path& segment) {
  // Uncompressed first: the .gz file is complete before the .jsonl file is removed.
  for (const Path& path : {segment, get_compressed_path(segment)}) {
    file_.reset(gzopen(path.c_str(), "rbe"));
    if (file_ != nullptr) break;
    if (errno != ENOENT) throw_file_error(path);
  }
  if (file_ != nullptr) gzbuffer(file_.get(), kBlockBytes / 2);
}

std::optional<std::string_view> SegmentReader::read_line() {
  std::size_t end = buffer_.find('\n', begin_);
  while (end == std::string::npos) {
    if (file_ == nullptr) return std::nullopt;
    buffer_.erase(0, std::exchange(begin_, 0));
    if (buffer_.size() > kMaxLineBytes) {
      is_corrupt_ = true;
      buffer_.clear();
    }
    const std::size_t old_size = buffer_.size();
    buffer_.resize(old_size + kBlockBytes);
    const int size = gzread(file_.get(), &buffer_[old_size], kBlockBytes);
    buffer_.resize(old_size + static_cast<std::size_t>(std::max(size, 0)));
    if (size <= 0 && gzclose(file_.release()) != Z_OK) is_corrupt_ = true;
    is_corrupt_ = is_corrupt_ || size < 0;
    end = buffer_.find('\n', old_size);
  }
  const std::size_t begin = std::exchange(begin_, end + 1);
  const std::string_view line = std::string_view(buffer_).substr(begin, end - begin);
  return repair_escapes(line, repaired_);
}

std::string_view repair_escapes(std::string_view line, std::string& buffer) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the newline ends the search
  if (line.empty() || std::strcspn(line.data(), "\n\x1a\x1b\x1c\x1d\x1e\x1f") >= line.size()) return line;
  buffer.clear();
  for (const char byte : line)
    byte >= 0x1a && byte <= 0x1f ? buffer += std::format("\\u{:04x}", int{byte}) : buffer += byte;
  return buffer;
}

}  // namespace podgc
