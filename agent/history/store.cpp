#include "history/store.hpp"

#include <cerrno>
#include <map>
#include <ranges>
#include <vector>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.hpp"
#include "base/time.hpp"
#include "history/index.hpp"

namespace podgc {
namespace {

namespace fs = std::filesystem;

File create_private_file(const Path& path, int flags) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | flags, 0600);
  if (descriptor < 0) throw_file_error(path);
  return File(fdopen(descriptor, "w"));
}

void sync_directory(const Path& path) {
  if (fsync(fileno(open_for_reading(path).get())) != 0) throw_file_error(path);
}

void create_private_directory(const Path& path) {
  std::error_code error;
  if (fs::create_directories(path, error)) {
    fs::permissions(path, fs::perms::owner_all, error);
    sync_directory(path / "..");
  }
  if (error) throw Error("{}: {}", path.string(), error.message());
  if (access(path.c_str(), W_OK | X_OK) != 0) throw_file_error(path);
}

// Returns the open, locked file, or null if another process is writing it.
File try_lock_segment(const Path& segment) {
  // NFS grants an exclusive lock only on a writable descriptor.
  File file(std::fopen(segment.c_str(), "r+be"));
  // An empty segment may have just been created, with its writer about to lock it.
  std::error_code stat_error;
  const bool is_locked = file && !fs::is_empty(segment, stat_error) &&
                         flock(fileno(file.get()), LOCK_EX | LOCK_NB) == 0 && fs::exists(segment);
  return is_locked ? std::move(file) : nullptr;
}

Path get_partial_path(const Path& segment) {
  return Path(segment).concat(".gz.part");
}

// Rewrites `source`, the segment's .jsonl or .gz file, as a sequence of gzip members of whole lines.
void compress_segment(const Path& segment, const Path& source, SegmentKind kind, int level) {
  constexpr unsigned kMemberBytes = 32 << 10;
  const Path partial = get_partial_path(segment);
  const GzipFile input(gzopen(source.c_str(), "rbe"));
  const File target = create_private_file(partial, O_TRUNC);
  const GzipFile output(
      gzdopen(fcntl(fileno(target.get()), F_DUPFD_CLOEXEC, 0), std::format("wb{}", level).c_str()));
  if (!input || !output) throw_file_error(source);
  SegmentIndex index;
  HeadReader head_reader;
  std::string text;
  for (int size = 1; size > 0;) {
    const std::size_t old_size = text.size();
    text.resize(old_size + kMemberBytes);
    size = gzread(input.get(), &text[old_size], kMemberBytes);
    text.resize(old_size + static_cast<std::size_t>(std::max(size, 0)));
    if (size > 0 && !std::string_view(text).substr(old_size).contains('\n')) continue;
    const std::string_view block(text.data(), size > 0 ? text.rfind('\n') + 1 : text.size());
    if (block.empty()) continue;
    if (gzfwrite(block.data(), 1, block.size(), output.get()) != block.size() ||
        gzflush(output.get(), Z_FINISH) != Z_OK)
      throw_file_error(partial);
    if (kind == SegmentKind::Records)
      index.add_block(block, static_cast<std::uint32_t>(gzoffset(output.get())), head_reader);
    text.erase(0, block.size());
  }
  int error = Z_OK;
  const char* const message = gzerror(input.get(), &error);
  if (error != Z_OK) throw Error("cannot read segment {}: {}", source.string(), message);
  if (fsync(fileno(target.get())) != 0)
    throw Error("cannot fsync {}: {}", partial.string(), std::generic_category().message(errno));
  // Pruning is ordered by modification time.
  fs::last_write_time(partial, fs::last_write_time(source));
  if (kind == SegmentKind::Records) {
    const std::string bytes = index.bytes();
    // Errors are ignored, as SegmentIndex::load rejects a truncated index.
    std::ignore = std::fwrite(bytes.data(), 1, bytes.size(),
                              create_private_file(get_index_path(segment), O_TRUNC).get());
  }
  fs::rename(partial, get_compressed_path(segment));
  sync_directory(segment.parent_path());
}

// On failure, `source` is left unchanged.
bool try_compress_segment(const Path& segment, const Path& source, SegmentKind kind, int level) {
  const File lock = try_lock_segment(source);
  if (!lock) return false;
  try {
    compress_segment(segment, source, kind, level);
  } catch (const std::runtime_error&) {
    fs::remove(get_partial_path(segment));
    return false;
  }
  return source == segment ? fs::remove(segment) : true;
}

std::uint64_t get_disk_usage(const Path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0
             ? static_cast<std::uint64_t>(std::max(status.st_size, status.st_blocks * 512))
             : 0;
}

// Sorts by modification time, as an idle process's segment is created long before its last write.
std::vector<Path> list_files_newest_first(const Path& directory, SegmentKind kind) {
  std::multimap<fs::file_time_type, Path> by_time;
  for (const Path& segment : list_segments(directory, kind)) {
    for (const Path& path : {segment, get_compressed_path(segment)}) {
      std::error_code stat_error;
      const auto modified_at = fs::last_write_time(path, stat_error);
      if (!stat_error) by_time.emplace(modified_at, path);
    }
  }
  return by_time | std::views::values | std::views::reverse | std::ranges::to<std::vector>();
}

}  // namespace

bool HistoryStore::append(std::string_view lines) {
  if (size_ + lines.size() > get_max_segment_bytes(kind_) && size_ > 0) segment_.reset();
  if (!segment_) create_private_directory(options_.directory);
  if (lines.empty()) return false;
  if (!segment_) begin_segment();

  const int descriptor = fileno(segment_.get());
  try {
    // Writes at offset size_, so a retry overwrites the partial data of a failed write.
    for (std::size_t written_bytes = 0; written_bytes < lines.size();) {
      const auto size = pwrite(descriptor, &lines[written_bytes], lines.size() - written_bytes,
                               static_cast<off_t>(size_ + written_bytes));
      if (size < 0) throw_file_error(path_);
      written_bytes += static_cast<std::size_t>(size);
    }
    struct stat status{};
    if (fdatasync(descriptor) != 0 || fstat(descriptor, &status) != 0) throw_file_error(path_);
    if (status.st_nlink == 0) throw Error("{}: segment was removed while in use", path_.string());
  } catch (const Error&) {
    // After a failed sync the file's state is unknown, so the retry uses a new segment.
    std::ignore = size_ == 0 ? unlink(path_.c_str()) : ftruncate(descriptor, static_cast<off_t>(size_));
    segment_.reset();
    throw;
  }
  return std::exchange(size_, size_ + lines.size()) == 0;
}

void HistoryStore::write_state_copy(std::string_view json) const {
  create_private_directory(options_.directory);
  const Path path = get_state_copy_path(options_.directory);
  const Path partial = Path(path).concat(std::format(".{}.part", getpid()));
  const File file = create_private_file(partial, O_TRUNC);
  if (std::fwrite(json.data(), 1, json.size(), file.get()) != json.size() || std::fflush(file.get()) != 0 ||
      fdatasync(fileno(file.get())) != 0)
    throw_file_error(partial);
  fs::rename(partial, path);
  sync_directory(options_.directory);
}

void HistoryStore::begin_segment() {
  std::string time = format_rfc3339_micro(std::chrono::system_clock::now());
  std::erase_if(time, [](char c) { return c == ':' || c == '-'; });
  path_ = options_.directory / std::format("{}{}-{}.jsonl", get_file_prefix(kind_), time, getpid());
  size_ = 0;
  needs_compaction_ = true;
  File file = create_private_file(path_, O_EXCL);
  if (flock(fileno(file.get()), LOCK_EX) != 0) throw_file_error(path_);
  sync_directory(options_.directory);
  segment_ = std::move(file);
}

bool HistoryStore::compact_segments() {
  if (!std::exchange(needs_compaction_, false)) return false;
  // The fastest level, as compression blocks deletions.
  for (const Path& segment : list_segments(options_.directory, kind_))
    try_compress_segment(segment, segment, kind_, Z_BEST_SPEED);
  remove_oldest_segments();
  return true;
}

void index_older_segments(const Path& directory) {
  // Saves more space than the index adds, so that indexing causes no pruning.
  constexpr int kLevel = 6;
  const std::vector<Path> segments = list_segments(directory);
  for (const Path& segment : segments | std::views::reverse) {
    if (is_absent(segment) && !SegmentIndex::load(segment))
      try_compress_segment(segment, get_compressed_path(segment), SegmentKind::Records, kLevel);
  }
}

void HistoryStore::remove_oldest_segments() {
  // Reserves space for the current segment and for its compressed copy.
  std::uint64_t total = 2 * get_max_segment_bytes(SegmentKind::Records);
  for (const SegmentKind kind : {SegmentKind::Records, SegmentKind::Logs}) {
    for (const Path& file : list_files_newest_first(options_.directory, kind)) {
      const Path index = file.extension() == ".gz" ? get_index_path(Path(file).replace_extension()) : Path();
      total += get_disk_usage(file) + get_disk_usage(index);
      if (total <= options_.max_bytes || !try_lock_segment(file)) continue;
      if (!index.empty()) fs::remove(index);
      fs::remove(file);
      has_removed_records_ = has_removed_records_ || kind == SegmentKind::Records;
    }
    // Compression uses far less than its reservation, so the newest logs fit even if records fill the limit.
    total = std::min(total, options_.max_bytes) - get_max_segment_bytes(SegmentKind::Logs);
  }
}

}  // namespace podgc
