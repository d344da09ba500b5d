#include "history/writer.hpp"

#include <utility>

#include <boost/asio/post.hpp>

namespace podgc {
namespace {

constexpr std::size_t kMaxWriteBufferBytes = 8 << 20;
constexpr std::size_t kMaxBatchedBufferBytes = 6 << 20;
// Every sync competes with etcd's, which is often on the same disk.
constexpr Duration kBatchFlushDelay = 100ms;
// A LIST produces batched lines far faster than watch events do; without a limit they would use megabytes.
constexpr std::size_t kBatchFlushBytes = 200 << 10;
constexpr Duration kDiskStallTimeout = 5s;
constexpr Duration kHistoryRetryDelay = 1s;

// Returns a default value if `operation` throws. For optional I/O; append reports a broken directory.
auto call_ignoring_errors(const auto& operation) -> decltype(operation()) {
  try {
    return operation();
  } catch (const std::runtime_error&) {
    return {};
  }
}

struct AppendResult {
  bool is_new_segment = false;
  std::string error_message;
};

Task<AppendResult> append_blocking(HistoryStore& store, const std::string& lines, const std::string& state) {
  AppendResult result;
  try {
    if (!state.empty()) store.write_state_copy(state);
    result.is_new_segment = store.append(lines);
  } catch (const std::runtime_error& error) {
    result.error_message = error.what();
  }
  co_return result;
}

}  // namespace

HistoryWriter::HistoryWriter(asio::io_context& io, const HistoryOptions& options, Health& health,
                             std::function<void()> on_change)
    : io_(io),
      health_(health),
      on_change_(std::move(on_change)),
      directory_(options.directory),
      records_(options),
      logs_(options, SegmentKind::Logs) {
  // Writes an empty batch, to detect an unwritable directory before any deletion depends on it.
  spawn(io_, write_until_idle());
}

std::optional<SequenceNumber> HistoryWriter::try_append(std::string_view line) {
  if (pending_.records.size() > kMaxWriteBufferBytes) {
    ++dropped_count_;
    return std::nullopt;
  }
  buffer_record(line);
  flush();
  return last_appended_;
}

bool HistoryWriter::has_buffer_space() const {
  return pending_.records.size() + pending_.logs.size() <= kMaxBatchedBufferBytes;
}

void HistoryWriter::append_batched(std::string_view line) {
  if (pending_.records.empty()) {
    flush_timer_.expires_after(kBatchFlushDelay);
    flush_timer_.async_wait([this](ErrorCode cancelled) {
      if (!cancelled && !pending_.records.empty()) flush();
    });
  }
  buffer_record(line);
  if (pending_.records.size() > kBatchFlushBytes) flush();
}

void HistoryWriter::buffer_record(std::string_view line) {
  pending_.records += line;
  ++last_appended_;
  if (on_record) on_record(line);
}

void HistoryWriter::save_log(std::string_view line) {
  pending_.logs += line;
  ++last_appended_;
  flush();
}

void HistoryWriter::save_state(std::string json) {
  pending_.state = std::move(json);
  ++last_appended_;
  flush();
}

void HistoryWriter::scan_recorded_pods(std::function<void(UidSet)> on_scanned) {
  asio::post(reader_thread_ ? *reader_thread_ : reader_thread_.emplace(1), [this, on_scanned =
                                                                                      std::move(on_scanned)] {
    UidSet pods = call_ignoring_errors([&] { return recover_recorded_pods(directory_); });
    asio::post(io_, [on_scanned, pods = std::move(pods)]() mutable { on_scanned(std::move(pods)); });
  });
}

void HistoryWriter::recover(std::function<void(UidSet)> on_recovered) {
  scan_recorded_pods(std::move(on_recovered));
  asio::post(reader_thread_.value(), [this] {
    oldest_record_ = std::max(oldest_record_.load(),
                              call_ignoring_errors([&] { return find_oldest_record_time(directory_); }));
    call_ignoring_errors([&] { return index_older_segments(directory_), true; });
  });
}

void HistoryWriter::collect_metrics(MetricList& metrics) const {
  metrics
      .add_counter("podgc_history_dropped_lines_total",
                   "History lines dropped because the write buffer was full.")
      .set(dropped_count_);
  Metric& oldest = metrics.add_gauge("podgc_history_oldest_record_timestamp_seconds",
                                     "When the oldest record was written.");
  if (const Timestamp time = oldest_record_; time != Timestamp{}) oldest.set(time.time_since_epoch().count());
}

void HistoryWriter::record_missing_pods(UidSet pods, Timestamp now) {
  asio::post(reader_thread_.value(), [this, now, pods = std::move(pods)]() mutable {
    asio::post(io_, [this, lines = call_ignoring_errors(
                               [&] { return format_going_lines(directory_, std::move(pods), now); })] {
      for (const std::string& line : lines) append_batched(line);
    });
  });
}

void HistoryWriter::flush() {
  is_flush_requested_ = true;
  if (!std::exchange(is_writing_, true)) spawn(io_, write_until_idle());
}

Task<> HistoryWriter::write_until_idle() {
  do {
    is_flush_requested_ = false;
    WriteBatch batch = std::exchange(pending_, {});
    const SequenceNumber last = last_appended_;
    for (bool is_written = co_await write_batch(batch); !is_written;
         is_written = co_await write_batch(batch)) {
      on_change_();
      co_await Timer(io_, kHistoryRetryDelay).async_wait(kThrowing);
    }
    last_synced_ = last;
    on_change_();
  } while (is_flush_requested_);
  is_writing_ = false;
}

Task<bool> HistoryWriter::write_batch(WriteBatch& batch) {
  Timer stall_timer(io_, kDiskStallTimeout);
  stall_timer.async_wait([this](ErrorCode cancelled) {
    if (cancelled || !is_writing_) return;
    health_.set_degraded(condition::kHistory,
                         "disk write has not completed after 5s; deletion of terminated pods is blocked");
    on_change_();
  });
  // Logs are written before the records and never retried, so a failed log write blocks no deletion.
  if (!batch.logs.empty()) {
    asio::post(disk_thread_, [this, logs = std::exchange(batch.logs, {})] {
      call_ignoring_errors([&] { return logs_.append(logs); });
    });
  }
  Task<AppendResult> append_task = append_blocking(records_, batch.records, batch.state);
  const AppendResult result = co_await asio::co_spawn(disk_thread_, std::move(append_task), kThrowing);
  if (result.is_new_segment) first_in_current_file_ = last_synced_ + 1;
  const bool is_written = result.error_message.empty();
  is_written ? health_.set_healthy(condition::kHistory)
             : health_.set_degraded(condition::kHistory,
                                    result.error_message + "; deletion of terminated pods is blocked");
  asio::post(disk_thread_, [this] { compact_segments(); });
  co_return is_written;
}

void HistoryWriter::compact_segments() {
  call_ignoring_errors([&] { return logs_.compact_segments(); });
  if (call_ignoring_errors([&] { return records_.compact_segments(); }))
    oldest_record_ = call_ignoring_errors([&] { return find_oldest_record_time(directory_); });
  const bool removed_for_logs = logs_.take_records_removed();
  if ((records_.take_records_removed() || removed_for_logs) && on_trimmed)
    asio::post(io_, [this] { scan_recorded_pods(on_trimmed); });
}

}  // namespace podgc
