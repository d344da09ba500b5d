#pragma once

#include <algorithm>

#include "base/time.hpp"

namespace podgc {

// Collects the earliest deadline of one poll. check_deadline also schedules the wakeup, so none is missed.
class PollContext {
 public:
  explicit PollContext(Instant now) : now_(now) {}

  [[nodiscard]] bool check_deadline(Instant deadline) {
    if (deadline > now_) next_deadline_ = std::min(next_deadline_, deadline);
    return deadline <= now_;
  }

  // For a deadline that is handled elsewhere.
  void schedule_wakeup(Instant deadline) { next_deadline_ = std::min(next_deadline_, deadline); }

  [[nodiscard]] Instant now() const { return now_; }
  [[nodiscard]] Instant get_next_deadline() const { return next_deadline_; }

 private:
  Instant now_;
  Instant next_deadline_ = kNever;
};

}  // namespace podgc
