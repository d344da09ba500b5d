#include "deletion/rate_limiter.hpp"

namespace podgc {
namespace {

constexpr Backoff kPauseBackoff{800ms, 10s};
constexpr double kMinRateFactor = 1.0 / 16;
constexpr double kRecoveryPerSecond = 1.25;

}  // namespace

void RateLimiter::set_rate(Rate rate) {
  if (std::exchange(rate_, rate) != rate) bucket_ = {};
}

Rate RateLimiter::get_effective_rate() const {
  return rate_factor_ == 1 ? rate_ : Rate{.per_second = rate_.per_second * rate_factor_, .burst = 1};
}

std::size_t RateLimiter::get_in_flight_limit() const {
  return static_cast<std::size_t>(kMaxInFlight * rate_factor_);
}

void RateLimiter::on_result(const ApiResult& result, Duration retry_after, Instant now) {
  using enum ApiError::Kind;
  if (has_error(result, Cancelled)) return;
  // Requests that were in flight when a pause began change nothing more.
  const bool is_paused = now < paused_until_;
  if (has_error(result, Throttled)) {
    if (!is_paused) rate_factor_ = std::max(rate_factor_ / 2, kMinRateFactor);
    pause(retry_after, now);
    factor_changed_at_ = paused_until_;
    return health_.set_degraded(condition::kThrottled, "slowing down: " + result.error().message);
  }
  if (!has_error(result, Unreachable)) (failures_ <<= 1).set(0, has_error(result, Failed));
  if (!has_error(result, Failed, Unreachable)) {
    if (!is_paused) on_success(now);
  } else if (has_error(result, Unreachable) || failures_.count() > kFailureWindowSize / 2) {
    pause(retry_after, now);
    health_.set_degraded(condition::kDeletes, result.error().message);
  }
}

void RateLimiter::pause(Duration min_delay, Instant now) {
  if (now >= paused_until_) paused_until_ = now + kPauseBackoff.get_delay(pause_count_++, random_);
  paused_until_ = std::max(paused_until_, now + min_delay);
}

void RateLimiter::on_success(Instant now) {
  pause_count_ = 0;
  if (failures_.count() <= kFailureWindowSize / 4) health_.set_healthy(condition::kDeletes);
  if (rate_factor_ == 1 || now - factor_changed_at_ < 1s) return;
  factor_changed_at_ = now;
  rate_factor_ = std::min(rate_factor_ * kRecoveryPerSecond, 1.0);
  if (rate_factor_ == 1) health_.set_healthy(condition::kThrottled);
}

void RateLimiter::on_idle() {
  rate_factor_ = 1;
  pause_count_ = 0;
  failures_.reset();
  health_.set_healthy(condition::kThrottled);
  health_.set_healthy(condition::kDeletes);
}

}  // namespace podgc
