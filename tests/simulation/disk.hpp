#pragma once

#include <set>
#include <string>

#include "history/journal.hpp"
#include "simulation/simulator.hpp"

namespace podgc::test {

// What a history directory holds. It outlives the process that writes to it.
struct Disk {
  std::set<std::string> write_ahead_records;  // UID@VERSION of each intent and evidence line
  std::set<std::string> full_records;         // the UID of each evidence and ending line
  UidSet present_pods;                        // what recover_recorded_pods would return
  std::string state_copy;
};

// A journal whose lines reach a Disk after a delay, and are lost if the process ends before that.
class SimulatedJournal final : public Journal {
 public:
  // `schedule` runs an action after a delay, unless the process has ended.
  using Scheduler = std::function<void(Duration, std::function<void()>)>;

  SimulatedJournal(Simulator& simulator, std::shared_ptr<Disk> disk, Scheduler schedule)
      : simulator_(simulator), disk_(std::move(disk)), schedule_(std::move(schedule)) {}

  void stall_for(Duration duration) { busy_until_ = std::max(busy_until_, simulator_.now + duration); }
  void fill_for(Duration duration) { full_until_ = std::max(full_until_, simulator_.now + duration); }

  [[nodiscard]] const Disk& get_disk() const { return *disk_; }
  // On disk, or in the write buffer.
  [[nodiscard]] bool has_full_record(const std::string& uid) const {
    return buffered_full_records_.contains(uid) || disk_->full_records.contains(uid);
  }
  // Called with the pods that the agent records as deleted while it was not running.
  std::function<void(const UidSet&)> on_missing_pods;

  std::optional<SequenceNumber> try_append(std::string_view line) override;
  void append_batched(std::string_view line) override { append_line(line); }
  [[nodiscard]] bool has_buffer_space() const override { return simulator_.now >= full_until_; }
  void flush() override {}
  void save_log(std::string_view /*line*/) override { throw Violation("no simulated policy saves logs"); }
  void save_state(std::string json) override;
  void record_missing_pods(UidSet pods, Timestamp now) override;
  [[nodiscard]] SequenceNumber last_appended() const override { return last_appended_; }
  [[nodiscard]] SequenceNumber last_synced() const override { return last_synced_; }
  [[nodiscard]] SequenceNumber first_in_current_file() const override {
    return last_appended_ - (last_appended_ % kLinesPerFile);
  }

 private:
  static constexpr SequenceNumber kLinesPerFile = 16;

  SequenceNumber append_line(std::string_view line);
  SequenceNumber enqueue_write(std::function<void()> write);

  Simulator& simulator_;
  std::shared_ptr<Disk> disk_;
  Scheduler schedule_;
  std::set<std::string> buffered_full_records_;
  Instant busy_until_;
  Instant full_until_;
  SequenceNumber last_appended_ = 0;
  SequenceNumber last_synced_ = 0;
};

}  // namespace podgc::test
