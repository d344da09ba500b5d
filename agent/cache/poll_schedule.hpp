#pragma once

#include <optional>

#include "base/backoff.hpp"
#include "cache/freshness.hpp"
#include "model/api_error.hpp"

namespace podgc {

// The schedule of a periodic consistent read, with one request in flight at a time.
class PollSchedule {
 public:
  // If `is_freshness_required`, a read completes before the previous one is kMaxStaleness old.
  [[nodiscard]] Instant get_next_start(bool is_freshness_required, Duration idle_period) const {
    if (sent_at_) return kNever;
    if (!fresh_time_ || failing_since_) return not_before_;
    const Duration period =
        is_freshness_required ? std::max<Duration>(kMaxStaleness - 500ms - 2 * latency_, 0s) : idle_period;
    return period == Duration::max() ? kNever : std::max(*fresh_time_ + period, not_before_);
  }

  void on_sent(Instant now) { sent_at_ = now; }
  void on_success(Instant now) {
    fresh_time_ = sent_at_;
    on_inconclusive(now, 0s);
  }
  // The server responded, but the response does not show that the cache is current.
  void on_inconclusive(Instant now, Duration retry_delay) {
    latency_ = now - std::exchange(sent_at_, std::nullopt).value();
    not_before_ = now + retry_delay;
    failing_since_.reset();
    error_.reset();
    backoff_ = {};
  }
  // If error.is_transient is true, get_error() reports it only after requests have failed for 5 s.
  void on_error(ApiError error, Instant now, Random& random) {
    failing_since_ = failing_since_.value_or(sent_at_.value());
    if (error_ || !error.is_transient || now - *failing_since_ >= 5s) error_ = std::move(error);
    not_before_ = now + backoff_.get_next_delay({200ms, 5s}, now, random);
    sent_at_.reset();
  }

  [[nodiscard]] bool is_in_flight() const { return sent_at_.has_value(); }
  [[nodiscard]] Instant get_fresh_time() const { return fresh_time_.value_or(Instant{}); }
  [[nodiscard]] Duration get_latency() const { return latency_; }
  [[nodiscard]] const std::optional<ApiError>& get_error() const { return error_; }

 private:
  std::optional<Instant> sent_at_;
  std::optional<Instant> fresh_time_;
  Instant not_before_;
  Duration latency_{};
  std::optional<Instant> failing_since_;
  std::optional<ApiError> error_;
  BackoffManager backoff_;
};

}  // namespace podgc
