#include "base/time.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <limits>
#include <spanstream>

#include "base/error.hpp"
#include "base/text.hpp"

namespace podgc {
namespace {

struct Unit {
  std::string_view name;
  Duration length;
};
constexpr std::array<Unit, 8> kUnits{{
    {"d", 24h},
    {"h", 1h},
    {"m", 1min},
    {"s", 1s},
    {"ms", 1ms},
    {"us", 1us},
    {"µs", 1us},
    {"ns", 1ns},
}};
constexpr Duration kMaxDuration = 24h * 365 * 100;

std::string_view consume_prefix(std::string_view& text, std::size_t length) {
  const std::string_view prefix = text.substr(0, length);
  text.remove_prefix(prefix.size());
  return prefix;
}

// A 0 in `pattern` matches any digit.
bool matches_digit_pattern(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(text, pattern,
                            [](char c, char s) { return s == '0' ? c >= '0' && c <= '9' : c == s; });
}

int parse_digits(std::string_view text, std::size_t offset, std::size_t length = 2) {
  return parse_number<int>(text.substr(offset, length)).value_or(0);
}

}  // namespace

Instant BootClock::now() noexcept {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return Instant{std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec}};
}

Timestamp timestamp_from_unix(std::int64_t seconds) {
  constexpr std::int64_t kMaxSeconds = std::numeric_limits<Timestamp::rep>::max();
  return Timestamp{Timestamp::duration{std::clamp<std::int64_t>(seconds, 1, kMaxSeconds)}};
}

Duration parse_duration(std::string_view text) {
  constexpr std::string_view kNumeric = "0123456789.";
  text = trim(text);
  if (text == "0") return 0s;
  std::chrono::duration<double, std::nano> total{};
  std::string_view rest = text;
  do {
    const auto count = parse_number<double>(consume_prefix(rest, rest.find_first_not_of(kNumeric)));
    const std::string_view unit_name = consume_prefix(rest, rest.find_first_of(kNumeric));
    if (count && unit_name.empty()) throw Error("duration \"{}\" needs a unit: s, m, h or d", text);
    const auto* unit = std::ranges::find(kUnits, unit_name, &Unit::name);
    if (!count || unit == kUnits.end()) {
      throw Error("\"{}\" is not a duration; write it like 90s, 1h30m or 7d", text);
    }
    total += *count * unit->length;
  } while (!rest.empty());
  if (total > kMaxDuration) throw Error("duration \"{}\" is over 100 years", text);
  return std::chrono::round<Duration>(total);
}

std::string format_duration(Duration duration) {
  for (std::size_t i = 0; kUnits[i].length > 1s; ++i) {
    const Unit& major = kUnits[i];
    const Unit& minor = kUnits[i + 1];
    if (duration < major.length) continue;
    const auto rest = duration % major.length / minor.length;
    return std::format("{}{}", duration / major.length, major.name) +
           (rest == 0 ? "" : std::format("{}{}", rest, minor.name));
  }
  return std::format("{}s", std::max(duration, Duration{}) / 1s);
}

std::string format_exact_duration(Duration duration) {
  std::string text;
  for (const auto& [name, length] : kUnits) {
    if (duration >= length) text += std::format("{}{}", duration / length, name);
    duration %= length;
  }
  return text.empty() ? "0s" : text;
}

// Hand-written for speed: std::chrono::parse needs a stream, and a dump can have millions of timestamps.
std::optional<Timestamp> parse_rfc3339(std::string_view text) {
  using namespace std::chrono;
  const std::string_view local = consume_prefix(text, 19);
  if (!matches_digit_pattern(local, "0000-00-00T00:00:00")) return std::nullopt;
  if (text.starts_with('.')) consume_prefix(text, text.find_first_not_of("0123456789", 1));

  minutes utc_offset{};
  if (matches_digit_pattern(text, "+00:00") || matches_digit_pattern(text, "-00:00")) {
    utc_offset = (hours{parse_digits(text, 1)} + minutes{parse_digits(text, 4)}) * (text[0] == '-' ? -1 : 1);
  } else if (text != "Z") {
    return std::nullopt;
  }
  const year_month_day date =
      year{parse_digits(local, 0, 4)} / parse_digits(local, 5) / parse_digits(local, 8);
  const hours hour{parse_digits(local, 11)};
  const minutes minute{parse_digits(local, 14)};
  const seconds second{parse_digits(local, 17)};
  if (!date.ok() || hour > 23h || minute > 59min || second > 60s) return std::nullopt;
  return timestamp_from_unix(
      (sys_days{date} + hour + minute + second - utc_offset).time_since_epoch().count());
}

std::optional<Timestamp> parse_http_date(std::string_view text) {
  std::chrono::sys_seconds time;
  std::ispanstream stream(text);
  if (!(stream >> std::chrono::parse("%a, %d %b %Y %T GMT", time)) || stream.peek() != EOF)
    return std::nullopt;
  return timestamp_from_unix(time.time_since_epoch().count());
}

std::string format_rfc3339(Timestamp time) {
  return std::format("{:%FT%TZ}", std::chrono::sys_seconds(time));
}

std::string format_rfc3339_micro(ServerTime time) {
  return std::format("{:%FT%TZ}", std::chrono::floor<std::chrono::microseconds>(time));
}

}  // namespace podgc
