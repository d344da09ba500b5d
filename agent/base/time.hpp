#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace podgc {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;

// CLOCK_BOOTTIME. Unlike steady_clock it advances during suspend, so a lease also expires then.
struct BootClock {
  using duration = Duration;
  using rep = duration::rep;
  using period = duration::period;
  using time_point = std::chrono::time_point<BootClock>;
  static constexpr bool is_steady = true;
  static time_point now() noexcept;
};

using Instant = BootClock::time_point;
inline constexpr Instant kNever = Instant::max();

using ServerTime = std::chrono::sys_time<Duration>;

// A Kubernetes timestamp, in whole seconds. The epoch means unset.
using Timestamp = std::chrono::sys_time<std::chrono::duration<std::uint32_t>>;

// The current time on both clocks. Pod ages use `server`; timeouts and delays use `local`.
struct Now {
  Instant local;
  ServerTime server;    // lower bound of all API servers' clocks, so an age is never overestimated
  Duration max_skew{};  // how far an API server's clock may be ahead of `server`

  // For timestamping an event that is observed now.
  [[nodiscard]] ServerTime get_upper_bound() const { return server + max_skew; }

  [[nodiscard]] Timestamp get_timestamp() const { return std::chrono::floor<Timestamp::duration>(server); }
  [[nodiscard]] Instant to_instant(ServerTime time) const {
    return time == ServerTime::max() ? kNever : local + (time - server);
  }
};

[[nodiscard]] inline double to_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

// Saturates. A time before the epoch stays distinct from "unset".
[[nodiscard]] Timestamp timestamp_from_unix(std::int64_t seconds);

// Rounds up, and saturates.
[[nodiscard]] inline Timestamp add_to_timestamp(Timestamp time, Duration duration) {
  return timestamp_from_unix(time.time_since_epoch().count() +
                             std::chrono::ceil<std::chrono::seconds>(duration).count());
}

// Go's syntax plus `d`, from 0 to 100 years. Throws Error.
[[nodiscard]] Duration parse_duration(std::string_view text);
// The two largest units, as kubectl shows ages: 45s, 5m10s, 3d4h.
[[nodiscard]] std::string format_duration(Duration duration);

// Lossless: parse_duration returns the same value.
[[nodiscard]] std::string format_exact_duration(Duration duration);

[[nodiscard]] std::optional<Timestamp> parse_rfc3339(std::string_view text);
[[nodiscard]] std::optional<Timestamp> parse_http_date(std::string_view text);
[[nodiscard]] std::string format_rfc3339(Timestamp time);
[[nodiscard]] std::string format_rfc3339_micro(ServerTime time);

}  // namespace podgc
