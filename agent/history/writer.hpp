#pragma once

#include <atomic>
#include <functional>

#include <boost/asio/thread_pool.hpp>

#include "base/async.hpp"
#include "base/health.hpp"
#include "history/journal.hpp"
#include "history/store.hpp"

namespace podgc {

// Writes the history on a background thread with group commit: lines appended during one sync form the next
// batch. A failed batch is retried until it is synced.
class HistoryWriter final : public Journal {
 public:
  // `on_change` runs on the event loop after each write attempt.
  HistoryWriter(asio::io_context& io, const HistoryOptions& options, Health& health,
                std::function<void()> on_change);

  std::optional<SequenceNumber> try_append(std::string_view line) override;
  void flush() override;
  [[nodiscard]] bool has_buffer_space() const override;
  void append_batched(std::string_view line) override;
  void save_log(std::string_view line) override;
  void save_state(std::string json) override;
  void record_missing_pods(UidSet pods, Timestamp now) override;
  [[nodiscard]] SequenceNumber last_appended() const override { return last_appended_; }
  [[nodiscard]] SequenceNumber last_synced() const override { return last_synced_; }
  [[nodiscard]] SequenceNumber first_in_current_file() const override { return first_in_current_file_; }

  // Calls `on_recovered` on the event loop with the result of recover_recorded_pods.
  void recover(std::function<void(UidSet)> on_recovered);
  void collect_metrics(MetricList& metrics) const;

  std::function<void(std::string_view line)> on_record;
  // Called on the event loop with the result of recover_recorded_pods, after the size limit removed records.
  std::function<void(UidSet)> on_trimmed;

 private:
  struct WriteBatch {
    std::string records;
    std::string logs;
    std::string state;  // empty: unchanged
  };

  void buffer_record(std::string_view line);
  Task<> write_until_idle();
  Task<bool> write_batch(WriteBatch& batch);
  void compact_segments();
  void scan_recorded_pods(std::function<void(UidSet)> on_scanned);

  asio::io_context& io_;
  Health& health_;
  std::function<void()> on_change_;
  Path directory_;
  WriteBatch pending_;
  SequenceNumber last_appended_ = 0;
  SequenceNumber last_synced_ = 0;
  SequenceNumber first_in_current_file_ = 0;
  std::uint64_t dropped_count_ = 0;
  bool is_writing_ = true;
  bool is_flush_requested_ = false;
  Timer flush_timer_{io_};
  std::atomic<Timestamp> oldest_record_;
  // Accessed only on disk_thread_.
  HistoryStore records_;
  HistoryStore logs_;
  asio::thread_pool disk_thread_{1};
  std::optional<asio::thread_pool> reader_thread_;
};

}  // namespace podgc
