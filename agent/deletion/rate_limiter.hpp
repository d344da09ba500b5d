#pragma once

#include <bitset>
#include <cstddef>

#include "base/backoff.hpp"
#include "base/health.hpp"
#include "base/options.hpp"
#include "model/api_error.hpp"

namespace podgc {

// A token bucket, kept as the time at which it will be full again.
class TokenBucket {
 public:
  [[nodiscard]] Instant get_next_token_time(const Rate& rate) const {
    return full_at_ - get_interval(rate) * (rate.burst - 1);
  }
  void take(const Rate& rate, Instant now) { full_at_ = std::max(full_at_, now) + get_interval(rate); }

 private:
  static Duration get_interval(const Rate& rate) {
    return rate.per_second < 0
               ? 0s
               : std::chrono::round<Duration>(std::chrono::duration<double>(1 / rate.per_second));
  }

  Instant full_at_;
};

// Limits the request rate. A 429 halves the rate, which then recovers gradually. An unreachable server, or
// failures of most attempts, pause all requests.
class RateLimiter {
 public:
  static constexpr std::size_t kMaxInFlight = 32;

  RateLimiter(Rate rate, Health& health, Random& random) : rate_(rate), health_(health), random_(random) {}

  void set_rate(Rate rate);
  [[nodiscard]] const Rate& rate() const { return rate_; }
  [[nodiscard]] std::size_t get_in_flight_limit() const;
  [[nodiscard]] Instant get_pause_end() const { return paused_until_; }
  [[nodiscard]] Instant get_next_token_time() const {
    return bucket_.get_next_token_time(get_effective_rate());
  }
  void take_token(Instant now) { bucket_.take(get_effective_rate(), now); }

  void on_result(const ApiResult& result, Duration retry_after, Instant now);
  // Resets the slowdown when the queue is empty, as no response will show that the server has recovered.
  void on_idle();

 private:
  static constexpr std::size_t kFailureWindowSize = 16;

  [[nodiscard]] Rate get_effective_rate() const;
  void pause(Duration min_delay, Instant now);
  void on_success(Instant now);

  Rate rate_;
  Health& health_;
  Random& random_;
  TokenBucket bucket_;
  double rate_factor_ = 1;  // multiplies rate_
  Instant factor_changed_at_;
  Instant paused_until_;
  unsigned pause_count_ = 0;
  std::bitset<kFailureWindowSize> failures_;  // of the latest attempts
};

}  // namespace podgc
