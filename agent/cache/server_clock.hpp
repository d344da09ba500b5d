#pragma once

#include <optional>

#include "base/time.hpp"

namespace podgc {

// Estimates the API servers' time from their Date headers and the local monotonic clock, without the local
// wall clock. Servers behind one address may disagree, so it tracks the slowest and the fastest.
class ServerClock {
 public:
  // Returns true if `date` reveals a faster clock, so that earlier results of to_local_time were too late.
  bool observe(Timestamp date, Instant sent_at, Instant received_at);

  [[nodiscard]] Now at(Instant local) const;
  // The earliest local time at which a server can have written `timestamp`; nullopt if after `now`.
  [[nodiscard]] std::optional<Instant> to_local_time(Timestamp timestamp, Instant now) const;

 private:
  // Bounds on a server's clock minus the local clock.
  struct Offset {
    [[nodiscard]] Offset widen_for_drift(Instant now) const;
    void refine(const Offset& sample);

    Duration lower;
    Duration upper;
    Instant observed_at;
  };

  struct Extremes {
    Offset slowest;
    Offset fastest;
  };

  std::optional<Extremes> clocks_;
};

}  // namespace podgc
