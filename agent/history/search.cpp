#include "history/search.hpp"

#include <algorithm>
#include <map>
#include <memory>

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "history/index.hpp"
#include "history/segments.hpp"
#include "model/owner.hpp"
#include "model/termination_details.hpp"

namespace podgc {
namespace {

// Orders lines by write time, across segments and directories.
struct LinePosition {
  Timestamp time;
  std::uint32_t segment = 0;
  std::uint32_t line = 0;
  auto operator<=>(const LinePosition&) const = default;
};

struct MergedRecord {
  LinePosition evidence;  // its time is unset if no evidence matches
  LinePosition latest_record;
  Outcome outcome = Outcome::Present;
  std::uint8_t detail = 0;  // of the line at `evidence`; see get_detail
  std::uint16_t denied_by = 0;
};

// Identifies a uid by two independent hashes, in half the memory.
struct UidDigest {
  explicit UidDigest(std::string_view uid)
      : first(TextHash{}(uid)), second(boost::hash<std::string_view>{}(uid)) {}
  bool operator==(const UidDigest&) const = default;
  friend std::size_t hash_value(const UidDigest& digest) { return digest.first; }

  std::size_t first;
  std::size_t second;
};

// Deleted and Gone are final, even if a later line differs. Present comes only from the watch.
int get_outcome_priority(Outcome outcome) {
  if (outcome == Outcome::Deleted) return 3;
  return outcome == Outcome::Gone ? 2 : int{outcome != Outcome::Present};
}

// Of a pod's lines, the latest of the most detailed type is reported.
std::uint8_t get_detail(LineType type) {
  return type == LineType::Evidence ? 2 : std::uint8_t{type == LineType::Ending};
}

bool matches_optional_glob(const std::string& glob, std::string_view text) {
  return glob.empty() || glob_matches(glob, text);
}

bool matches_record_head(const RecordHead& head, const HistoryQuery& query) {
  const Timestamp time = query.by_record_time ? head.time : head.finished;
  return time >= query.since.value_or(Timestamp::min()) && time <= query.until.value_or(Timestamp::max()) &&
         (query.causes.empty() ||
          std::ranges::any_of(query.causes, [&](Cause cause) { return to_string(cause) == head.cause; })) &&
         matches_optional_glob(query.node, head.node) && matches_optional_glob(query.rule, head.rule) &&
         (query.owner.empty() ||
          matches_owner(query.owner, head.owner, get_workload(head.owner, head.deployment, head.finished)));
}

bool matches_record_tail(const RecordHead& head, std::string_view line, const HistoryQuery& query) {
  if (query.reasons.empty() && !query.labels) return true;
  // Its labels are unknown, which differs from absent.
  if (head.type == LineType::Intent) return false;
  const RecordTail tail(line);
  return (!query.labels || query.labels(tail.labels)) &&
         (query.reasons.empty() || has_reason(query.reasons, head.reason, tail.exits, tail.waiting_reasons));
}

// Evaluates the part of a query that the index covers. May give false positives.
class IndexFilter {
 public:
  explicit IndexFilter(const HistoryQuery& query) : query_(query) {
    const std::string_view owner = std::string_view(query.owner).substr(query.owner.find('/') + 1);
    if (is_literal(query.name)) name_ = hash_index_key(query.name);
    if (is_literal(query.node)) node_ = SegmentIndex::Line::hash_key(query.node);
    if (is_literal(owner)) owner_ = SegmentIndex::Line::hash_key(owner);
  }

  [[nodiscard]] bool is_selective() const { return name_ || node_ || owner_ || query_.since; }
  void add_names(const SegmentIndex& index, boost::unordered_flat_set<std::uint32_t>& names) const {
    std::uint32_t begin = 0;
    for (const SegmentIndex::Block& block : index.blocks) {
      const auto lines =
          std::span(index.lines).first(block.end_line).subspan(std::exchange(begin, block.end_line));
      if (query_.since > (query_.by_record_time ? block.last_written : block.last_finished)) continue;
      for (const SegmentIndex::Line& line : lines) {
        if (matches_line(line)) names.insert(line.name_hash());
      }
    }
  }

 private:
  static bool is_literal(std::string_view glob) {
    return !glob.empty() && glob.find_first_of("*?[\\") == std::string_view::npos;
  }
  [[nodiscard]] bool matches_line(const SegmentIndex::Line& line) const {
    return (!node_ || node_ == line.node) && (!owner_ || owner_ == line.owner || owner_ == line.workload) &&
           (!name_ || name_ == line.name_hash()) && line.node != 0;
  }

  const HistoryQuery& query_;
  std::optional<std::uint32_t> name_;
  std::optional<std::uint16_t> node_;
  std::optional<std::uint16_t> owner_;
};

class Search {
 public:
  Search(std::span<const Path> directories, const HistoryQuery& query)
      : query_(query), segments_(find_segments(directories, SegmentKind::Records)) {}

  HistoryCoverage run(const std::function<void(const HistoryEntry&)>& on_entry) {
    // Outcome lines are indexed only by name, so pass 1 collects candidate names and pass 2 reads their
    // lines.
    std::vector<std::uint32_t> indexed;
    for (std::uint32_t segment = 0; segment < segments_.size(); ++segment) {
      const auto index = index_filter_.is_selective() ? SegmentIndex::load(segments_[segment]) : std::nullopt;
      index ? index_filter_.add_names(*index, names_) : scan_segment(segment);
      if (index) indexed.push_back(segment);
    }
    for (const std::uint32_t segment : indexed) read_by_index(segment);
    const std::vector<const MergedRecord*> found = collect_matches();
    coverage_.matches = found.size();
    report_matches(
        std::span(found).last(query_.limit == 0 ? found.size() : std::min(query_.limit, found.size())),
        on_entry);
    return coverage_;
  }

 private:
  struct Cursor {
    std::unique_ptr<SegmentReader> reader;
    std::unique_ptr<BlockReader> blocks;  // replaces `reader` if the segment was read by index
    std::uint32_t lines_read = 0;
    std::uint32_t last_match_line = 0;
  };

  const RecordHead* read_head(std::string_view line, const LinePosition& pos) {
    try {
      return head_reader_.read(line);
    } catch (const Error& error) {
      throw Error("{}:{}: {}", segments_[pos.segment].string(), pos.line, error.what());
    }
  }

  void scan_segment(std::uint32_t segment) {
    SegmentReader reader(segments_[segment]);
    LinePosition pos{.segment = segment};
    while (const auto line = reader.read_line()) {
      ++pos.line;
      process_line(*line, pos);
    }
    if (reader.is_torn()) ++coverage_.damaged_lines;
  }

  void read_by_index(std::uint32_t segment) {
    const auto index = SegmentIndex::load(segments_[segment]);
    if (!index) return scan_segment(segment);
    coverage_.damaged_lines += index->totals.damaged_lines;
    if (index->totals.last != Timestamp{}) extend_coverage(index->totals.first, index->totals.last);
    BlockReader reader(segments_[segment], blocks_[segment] = index->blocks);
    LinePosition pos{.segment = segment};
    for (const SegmentIndex::Line& entry : index->lines) {
      if (++pos.line; entry.name_hash() == 0 || !names_.contains(entry.name_hash())) continue;
      const std::string_view line = reader.read_line(pos.line - 1);
      line.empty() ? void(++coverage_.damaged_lines) : process_line(line, pos);
    }
  }

  void process_line(std::string_view line, LinePosition& pos) {
    const RecordHead* head = read_head(line, pos);
    if (head == nullptr) {
      if (!trim(line).empty()) ++coverage_.damaged_lines;
      return;
    }
    // Keeps times monotonic within a segment, so that report_matches reads each segment sequentially.
    pos.time = std::max(pos.time, head->time);
    extend_coverage(head->time, head->time);
    if (matches_optional_glob(query_.ns, head->ns) && matches_optional_glob(query_.name, head->name))
      merge_record(*head, line, pos);
  }

  void extend_coverage(Timestamp first, Timestamp last) {
    coverage_.first = std::min(coverage_.first.value_or(first), first);
    coverage_.last = std::max(coverage_.last, last);
  }

  void merge_record(const RecordHead& head, std::string_view line, const LinePosition& pos) {
    MergedRecord& pod = pods_[UidDigest(head.uid)];
    const std::uint8_t detail = get_detail(head.type);
    if (head.describes_pod() && std::pair(detail, pos) > std::pair(pod.detail, pod.evidence) &&
        matches_record_head(head, query_) && matches_record_tail(head, line, query_)) {
      pod.evidence = pos;
      pod.detail = detail;
      if (index_filter_.is_selective() && !blocks_.contains(pos.segment))
        names_.insert(hash_index_key(head.name));
    }
    if (std::pair(get_outcome_priority(head.outcome), pos) <
        std::pair(get_outcome_priority(pod.outcome), pod.latest_record))
      return;
    pod.latest_record = pos;
    pod.outcome = head.outcome;
    pod.denied_by = intern_denied_by(head.denied_by);
  }

  std::uint16_t intern_denied_by(std::string_view denied_by) {
    if (const auto found = denied_by_ids_.find(denied_by); found != denied_by_ids_.end())
      return found->second;
    if (denied_by_names_.size() > UINT16_MAX) return 0;
    const auto id = static_cast<std::uint16_t>(denied_by_names_.size());
    denied_by_names_.emplace_back(denied_by_ids_.emplace(denied_by, id).first->first);
    return id;
  }

  [[nodiscard]] std::vector<const MergedRecord*> collect_matches() const {
    std::vector<const MergedRecord*> found;
    for (const auto& [uid, pod] : pods_) {
      const bool matches_outcome =
          query_.outcomes.empty() || std::ranges::contains(query_.outcomes, pod.outcome);
      if (matches_outcome && pod.evidence.time != Timestamp{}) found.push_back(&pod);
    }
    std::ranges::sort(found, {}, &MergedRecord::evidence);
    return found;
  }

  std::optional<std::string_view> reread_line(Cursor& cursor, const LinePosition& pos) {
    if (const auto blocks = blocks_.find(pos.segment); blocks != blocks_.end()) {
      if (!cursor.blocks)
        cursor.blocks = std::make_unique<BlockReader>(segments_[pos.segment], std::move(blocks->second));
      return cursor.blocks->read_line(pos.line - 1);
    }
    if (!cursor.reader) cursor.reader = std::make_unique<SegmentReader>(segments_[pos.segment]);
    std::optional<std::string_view> line;
    for (; cursor.lines_read < pos.line; ++cursor.lines_read) line = cursor.reader->read_line();
    return line;
  }

  void report_matches(std::span<const MergedRecord* const> pods,
                      const std::function<void(const HistoryEntry&)>& on_entry) {
    std::vector<Cursor> cursors(segments_.size());
    for (const MergedRecord* pod : pods) cursors[pod->evidence.segment].last_match_line = pod->evidence.line;
    for (const MergedRecord* pod : pods) {
      const LinePosition& pos = pod->evidence;
      Cursor& cursor = cursors[pos.segment];
      const std::optional<std::string_view> line = reread_line(cursor, pos);
      // `line` is unset if the size limit removed the segment after the scan.
      const RecordHead* head = line ? read_head(*line, pos) : nullptr;
      if (head != nullptr && head->describes_pod()) {
        on_entry(
            {*head, trim(*line), pod->outcome, denied_by_names_[pod->denied_by], pod->latest_record.time});
      } else {
        --coverage_.matches;
      }
      if (pos.line == cursor.last_match_line) cursor = {};
    }
  }

  const HistoryQuery& query_;
  std::vector<Path> segments_;
  HeadReader head_reader_;
  IndexFilter index_filter_{query_};
  boost::unordered_flat_set<std::uint32_t> names_;
  std::map<std::uint32_t, std::vector<SegmentIndex::Block>> blocks_;  // of the segments read by index
  boost::unordered_flat_map<UidDigest, MergedRecord> pods_;
  std::map<std::string, std::uint16_t, std::less<>> denied_by_ids_{{"", 0}};
  std::vector<std::string_view> denied_by_names_{""};
  HistoryCoverage coverage_;
};

}  // namespace

HistoryCoverage search_history(std::span<const Path> directories, const HistoryQuery& query,
                               const std::function<void(const HistoryEntry&)>& on_entry) {
  return Search(directories, query).run(on_entry);
}

}  // namespace podgc
