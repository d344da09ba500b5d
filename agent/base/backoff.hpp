#pragma once

#include <algorithm>
#include <random>
#include <utility>

#include "base/time.hpp"

namespace podgc {

// Injected, so that a simulation can seed it.
using Random = std::minstd_rand;

[[nodiscard]] inline Duration get_random_duration(Duration min_duration, Duration max_duration,
                                                  Random& random) {
  return Duration{
      std::uniform_int_distribution<Duration::rep>(min_duration.count(), max_duration.count())(random)};
}

struct Backoff {
  Duration initial_delay;
  Duration max_delay;

  // Doubles with each previous failure. Jitter desynchronizes retries.
  [[nodiscard]] Duration get_delay(unsigned previous_failures, Random& random) const {
    const Duration delay =
        std::min(initial_delay * (std::int64_t{1} << std::min(previous_failures, 20U)), max_delay);
    return delay == max_delay ? get_random_duration(delay * 4 / 5, delay, random)
                              : get_random_duration(delay, std::min(delay * 6 / 5, max_delay), random);
  }
};

// Counts consecutive retries. The count resets after 2 minutes without a retry.
class BackoffManager {
 public:
  [[nodiscard]] Duration get_next_delay(const Backoff& backoff, Instant now, Random& random) {
    return backoff.get_delay(record_retry(now), random);
  }

  [[nodiscard]] Duration get_delay_unless_first(const Backoff& backoff, Instant now, Random& random) {
    const unsigned previous_count = record_retry(now);
    return previous_count == 0 ? 0s : backoff.get_delay(previous_count - 1, random);
  }

 private:
  unsigned record_retry(Instant now) {
    if (now - std::exchange(last_retry_at_, now) > 2min) retry_count_ = 0;
    return retry_count_++;
  }

  Instant last_retry_at_;
  unsigned retry_count_ = 0;
};

}  // namespace podgc
