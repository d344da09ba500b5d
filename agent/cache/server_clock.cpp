#include "cache/server_clock.hpp"

#include <algorithm>

namespace podgc {
namespace {

// The offset of a corrected clock or a retired server expires after this time.
constexpr Duration kOffsetTtl = 10min;
// Two clocks drift apart by at most 1 / kDriftDivisor of the elapsed time.
constexpr int kDriftDivisor = 5000;
// A larger skew indicates a wrong clock, which must not move a pod's finish time far into the future.
constexpr Duration kMaxClockSkew = 1min;

}  // namespace

ServerClock::Offset ServerClock::Offset::widen_for_drift(Instant now) const {
  const Duration drift = (now - observed_at) / kDriftDivisor;
  return {lower - drift, upper + drift, now};
}

void ServerClock::Offset::refine(const Offset& sample) {
  *this = widen_for_drift(sample.observed_at);
  // A slow response also matches other servers' clocks, so an intersection with it may be valid for none.
  const auto is_imprecise = [](const Offset& offset) { return offset.upper - offset.lower > 1500ms; };
  if (is_imprecise(*this) || is_imprecise(sample)) {
    if (sample.upper - sample.lower < upper - lower) *this = sample;
    return;
  }
  lower = std::max(lower, sample.lower);
  upper = std::min(upper, sample.upper);
}

bool ServerClock::observe(Timestamp date, Instant sent_at, Instant received_at) {
  // `date` is truncated to the second, and was written between `sent_at` and `received_at`.
  const Duration server_time = date.time_since_epoch();
  const Offset sample{server_time - received_at.time_since_epoch(),
                      server_time + 1s - sent_at.time_since_epoch(), received_at};
  if (!clocks_) clocks_ = {sample, sample};
  const bool is_faster = sample.lower > clocks_->fastest.widen_for_drift(received_at).upper;

  for (Offset* clock : {&clocks_->slowest, &clocks_->fastest}) {
    const Offset current = clock->widen_for_drift(received_at);
    const bool is_behind = sample.upper < current.lower;
    const bool is_ahead = sample.lower > current.upper;
    if (!is_behind && !is_ahead) {
      clock->refine(sample);
    } else if (is_behind == (clock == &clocks_->slowest) || received_at - clock->observed_at > kOffsetTtl) {
      *clock = sample;
    }
  }
  return is_faster;
}

Now ServerClock::at(Instant local) const {
  if (!clocks_) return {.local = local};
  const Duration lower = clocks_->slowest.lower;
  return {local, ServerTime{local.time_since_epoch() + lower},
          std::clamp<Duration>(clocks_->fastest.upper - lower, 0s, kMaxClockSkew)};
}

std::optional<Instant> ServerClock::to_local_time(Timestamp timestamp, Instant now) const {
  if (!clocks_) return std::nullopt;
  const Instant earliest{timestamp.time_since_epoch() - clocks_->fastest.widen_for_drift(now).upper};
  return earliest <= now ? std::optional(earliest) : std::nullopt;
}

}  // namespace podgc
