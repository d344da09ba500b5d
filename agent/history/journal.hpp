#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "history/recovery.hpp"

namespace podgc {

// Numbers the lines of the history from 1.
using SequenceNumber = std::uint64_t;

// An append-only log of history lines. Lines are synced in order; last_synced() reports the progress.
class Journal {
 public:
  virtual ~Journal() = default;
  // Never blocks. Returns nullopt if the write buffer is full.
  virtual std::optional<SequenceNumber> try_append(std::string_view line) = 0;
  // For a line that no deletion waits for; it may be batched until `flush`. Never rejects a line, so callers
  // check has_buffer_space() before new records and logs, which leaves space for `try_append`.
  virtual void append_batched(std::string_view line) = 0;
  [[nodiscard]] virtual bool has_buffer_space() const = 0;
  virtual void flush() = 0;
  virtual void save_log(std::string_view line) = 0;
  // Replaces the local copy of podgc-state. Consumes one sequence number.
  virtual void save_state(std::string json) = 0;
  // Writes a `going` line for each of `pods`, which an earlier process recorded and which no longer exist.
  virtual void record_missing_pods(UidSet pods, Timestamp now) = 0;
  [[nodiscard]] virtual SequenceNumber last_appended() const = 0;
  [[nodiscard]] virtual SequenceNumber last_synced() const = 0;
  // Earlier lines are in files that the size limit may remove.
  [[nodiscard]] virtual SequenceNumber first_in_current_file() const = 0;
};

}  // namespace podgc
