#pragma once

#include "base/json.hpp"
#include "history/journal.hpp"
#include "support/files.hpp"

namespace podgc::test {

// Keeps its lines in `text`. The test decides when they count as synced.
class MemoryJournal final : public Journal {
 public:
  // The lines that were appended since the last call, each as "TYPE NAME".
  std::vector<std::string> take_summaries() {
    std::vector<std::string> summaries;
    for (const std::string& line : split_lines(text.substr(std::exchange(read_offset_, text.size())))) {
      const rapidjson::Document record = parse_json(line);
      summaries.push_back(std::format("{} {}", Json(record)["type"].text(), Json(record)["name"].text()));
    }
    return summaries;
  }
  void sync_lines() { last_synced_ = last_appended_; }

  std::optional<SequenceNumber> try_append(std::string_view line) override {
    if (is_full) return std::nullopt;
    append_batched(line);
    return last_appended_;
  }
  void append_batched(std::string_view line) override {
    text += line;
    ++last_appended_;
  }
  [[nodiscard]] bool has_buffer_space() const override { return !is_full; }
  void flush() override {}
  void save_log(std::string_view line) override { append_batched(line); }
  void save_state(std::string /*json*/) override { ++last_appended_; }
  void record_missing_pods(UidSet pods, Timestamp /*now*/) override { missing_pods = std::move(pods); }
  [[nodiscard]] SequenceNumber last_appended() const override { return last_appended_; }
  [[nodiscard]] SequenceNumber last_synced() const override { return last_synced_; }
  [[nodiscard]] SequenceNumber first_in_current_file() const override { return current_file_start; }

  std::string text;
  UidSet missing_pods;
  SequenceNumber current_file_start = 1;
  bool is_full = false;

 private:
  SequenceNumber last_appended_ = 0;
  SequenceNumber last_synced_ = 0;
  std::size_t read_offset_ = 0;
};

}  // namespace podgc::test
