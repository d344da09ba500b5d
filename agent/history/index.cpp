#include "history/index.hpp"

#include <algorithm>

#include <unistd.h>
#include <zlib.h>

#include "base/gzip.hpp"
#include "history/segments.hpp"
#include "model/owner.hpp"

namespace podgc {
namespace {

// Change this whenever the file layout changes, so that agents rebuild their indexes.
constexpr std::uint32_t kIndexLayoutVersion = 0x70676903;
constexpr std::uintmax_t kMaxIndexBytes = 32 << 20;

template <class T>
void append_raw(std::string& bytes, std::span<const T> items) {
  bytes.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
}

template <class T>
bool take_raw(std::string_view& bytes, std::span<T> items) {
  if (bytes.size() < items.size_bytes()) return false;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(items.data()), items.size_bytes()));
  return true;
}

}  // namespace

std::uint32_t hash_index_key(std::string_view text) {
  return static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()));
}

std::uint64_t hash_uid(std::string_view uid) {
  // The second CRC covers only half of `uid`; otherwise it would be determined by the first.
  return std::uint64_t{hash_index_key(uid)} << 32U | (hash_index_key(uid.substr(uid.size() / 2)) & ~1U);
}

std::optional<LifecycleEntry> LifecycleEntry::from_head(const RecordHead& head) {
  const bool is_deleted = head.outcome == Outcome::Deleted || head.outcome == Outcome::Gone;
  if (!is_deleted && head.type != LineType::Ending) return std::nullopt;
  LifecycleEntry entry;
  entry.bits_ = hash_uid(head.uid) | (is_deleted ? 0U : 1U);
  return entry;
}

void SegmentIndex::add_block(std::string_view text, std::uint32_t end_offset, HeadReader& head_reader) {
  Block& block = blocks.emplace_back(Block{end_offset});
  ++totals.blocks;
  for (std::string repaired; text.contains('\n');) {
    const std::string_view raw = take_field(text, '\n');
    const RecordHead* const head = head_reader.read(repair_escapes(raw, repaired));
    Line& line = lines.emplace_back();
    if (head == nullptr) {
      totals.damaged_lines += trim(raw).empty() ? 0 : 1;
      continue;
    }
    totals.first = std::min(totals.first, head->time);
    totals.last = std::max(totals.last, head->time);
    const std::uint32_t name = hash_index_key(head->name);
    line = {static_cast<std::uint16_t>(name >> 16U), static_cast<std::uint16_t>(name)};
    if (const auto entry = LifecycleEntry::from_head(*head)) lifecycle_entries.push_back(*entry);
    if (!head->describes_pod()) continue;
    line.node = Line::hash_key(head->node);
    line.owner = Line::hash_key(head->owner.name);
    line.workload = Line::hash_key(get_workload(head->owner, head->deployment, head->finished).name);
    block.last_written = std::max(block.last_written, head->time);
    block.last_finished = std::max(block.last_finished, head->finished);
  }
  totals.damaged_lines += text.empty() ? 0 : 1;
  totals.lifecycle_entries = static_cast<std::uint32_t>(lifecycle_entries.size());
  block.end_line = static_cast<std::uint32_t>(lines.size());
}

std::string SegmentIndex::bytes() const {
  std::string body;
  append_raw<Totals>(body, {&totals, 1});
  append_raw<Block>(body, blocks);
  append_raw<LifecycleEntry>(body, lifecycle_entries);
  append_raw<Line>(body, lines);
  std::string head;
  append_raw<std::uint32_t>(head, std::array{kIndexLayoutVersion, hash_index_key(body)});
  return head + body;
}

std::optional<SegmentIndex> SegmentIndex::load(const Path& segment) {
  std::error_code error;
  const std::uintmax_t size = file_size(get_index_path(segment), error);
  const File file(size <= kMaxIndexBytes ? std::fopen(get_index_path(segment).c_str(), "rbe") : nullptr);
  if (!file) return std::nullopt;
  std::string content(size, '\0');
  std::string_view rest(content.data(), std::fread(content.data(), 1, size, file.get()));
  std::array<std::uint32_t, 2> head{};
  SegmentIndex index;
  if (!take_raw<std::uint32_t>(rest, head) || head != std::array{kIndexLayoutVersion, hash_index_key(rest)} ||
      !take_raw<Totals>(rest, {&index.totals, 1}))
    return std::nullopt;
  index.blocks.resize(std::min<std::size_t>(index.totals.blocks, size));
  index.lifecycle_entries.resize(std::min<std::size_t>(index.totals.lifecycle_entries, size));
  if (!take_raw<Block>(rest, index.blocks) || !take_raw<LifecycleEntry>(rest, index.lifecycle_entries) ||
      index.blocks.empty())
    return std::nullopt;
  index.lines.resize(rest.size() / sizeof(Line));
  take_raw<Line>(rest, index.lines);
  const Block& last = index.blocks.back();
  const bool is_consistent = last.end_line == index.lines.size() &&
                             last.end_offset == file_size(get_compressed_path(segment), error) &&
                             std::ranges::is_sorted(index.blocks, {}, &Block::end_line) &&
                             std::ranges::is_sorted(index.blocks, {}, &Block::end_offset);
  return is_consistent && is_absent(segment) ? std::optional(std::move(index)) : std::nullopt;
}

BlockReader::BlockReader(const Path& segment, std::vector<SegmentIndex::Block> blocks)
    : file_(std::fopen(get_compressed_path(segment).c_str(), "rbe")), blocks_(std::move(blocks)) {
  if (!file_ && errno != ENOENT) throw_file_error(get_compressed_path(segment));
}

std::string_view BlockReader::read_line(std::uint32_t line_index) {
  if (line_index >= end_line_)
    decompress_block(static_cast<std::size_t>(
        std::ranges::upper_bound(blocks_, line_index, {}, &SegmentIndex::Block::end_line) - blocks_.begin()));
  std::string_view found;
  for (; next_line_ <= line_index; ++next_line_) found = take_field(rest_, '\n');
  return repair_escapes(found, repaired_);
}

void BlockReader::decompress_block(std::size_t block) {
  const SegmentIndex::Block previous = block > 0 ? blocks_[block - 1] : SegmentIndex::Block{};
  next_line_ = previous.end_line;
  end_line_ = blocks_.at(block).end_line;
  std::string compressed(blocks_[block].end_offset - previous.end_offset, '\0');
  text_.clear();
  try {
    if (file_ && pread(fileno(file_.get()), compressed.data(), compressed.size(), previous.end_offset) ==
                     std::ssize(compressed))
      Gunzip().feed(compressed, [&](std::string_view bytes) { text_ += bytes; });
  } catch (const Error&) {
    text_.clear();
  }
  rest_ = text_;
}

}  // namespace podgc
