#include "simulation/disk.hpp"

#include "base/json.hpp"
#include "history/index.hpp"

namespace podgc::test {

std::optional<SequenceNumber> SimulatedJournal::try_append(std::string_view line) {
  if (has_buffer_space()) return append_line(line);
  ++simulator_.coverage["full journal"];
  return std::nullopt;
}

void SimulatedJournal::save_state(std::string json) {
  enqueue_write([this, json = std::move(json)] { disk_->state_copy = json; });
}

void SimulatedJournal::record_missing_pods(UidSet pods, Timestamp /*now*/) {
  on_missing_pods(pods);
  enqueue_write([this, pods = std::move(pods)] {
    for (const std::uint64_t pod : pods) disk_->present_pods.erase(pod);
  });
}

SequenceNumber SimulatedJournal::append_line(std::string_view line) {
  const rapidjson::Document document = parse_json(line);
  const Json record(document);
  const std::string uid(record["uid"].text());
  const auto type = parse_enum<LineType>(record["type"].text(), "line type");
  ++simulator_.coverage[std::format("{} line", to_string(type))];
  const bool is_write_ahead = type == LineType::Intent || type == LineType::Evidence;
  const bool is_full = type == LineType::Evidence ||
                       (type == LineType::Ending && simulator_.injected_bug != InjectedBug::DropEndings);
  if (is_full) buffered_full_records_.insert(uid);
  static HeadReader reader;
  const auto entry = LifecycleEntry::from_head(*reader.read(line));

  return enqueue_write([=, this, version = std::string(record["resourceVersion"].text())] {
    if (is_write_ahead) disk_->write_ahead_records.insert(std::format("{}@{}", uid, version));
    if (is_full) disk_->full_records.insert(uid);
    if (entry && entry->is_present()) disk_->present_pods.insert(entry->uid_hash());
    if (entry && !entry->is_present()) disk_->present_pods.erase(entry->uid_hash());
  });
}

SequenceNumber SimulatedJournal::enqueue_write(std::function<void()> write) {
  const SequenceNumber number = ++last_appended_;
  busy_until_ = std::max(busy_until_, simulator_.now) + 1ms;
  schedule_(busy_until_ - simulator_.now, [this, number, write = std::move(write)] {
    write();
    last_synced_ = std::max(last_synced_, number);
  });
  if (simulator_.injected_bug == InjectedBug::AcknowledgeUnwrittenLines) last_synced_ = number;
  return number;
}

}  // namespace podgc::test
