#include "policy/retention_overrides.hpp"

#include "base/abseil.hpp"
#include "base/enum.hpp"

namespace podgc {
namespace {

std::optional<Duration> find_duration(std::string_view text) {
  // Units are case-insensitive, but "3M" is rejected because it may mean months.
  if (text.ends_with('M') && parse_number<unsigned>(text.substr(0, text.size() - 1))) return std::nullopt;
  if (text.empty() || !absl::ascii_isdigit(static_cast<unsigned char>(text.front()))) return std::nullopt;
  try {
    return parse_duration(to_lower(text));
  } catch (const Error&) {
    return std::nullopt;
  }
}

void add_keep(KeepOverride& parsed, std::string_view text) {
  parsed.is_set = true;
  const std::string upper_case = absl::AsciiStrToUpper(std::string(text));
  if (std::ranges::contains(make_string_array("FALSE", "NO", "OFF"), upper_case)) return;
  if (const auto time = parse_rfc3339(upper_case)) {
    parsed.until = std::max(parsed.until, *time);
  } else if (const auto day = parse_rfc3339(upper_case + "T00:00:00Z")) {
    parsed.until = std::max(parsed.until, add_to_timestamp(*day, 24h));
  } else if (const auto length = find_duration(text)) {
    parsed.after_finish = std::max(parsed.after_finish, *length);
  } else {
    parsed.until = Timestamp::max();
    parsed.invalid = parsed.invalid || upper_case != "TRUE";
  }
}

void add_ttl(TtlOverride& parsed, std::string_view text) {
  const auto length = find_duration(text);
  parsed = {true, parsed.invalid || !length, std::max(parsed.length, length.value_or(0s))};
}

}  // namespace

Timestamp KeepOverride::get_expiry(Timestamp finished) const {
  if (!is_set) return {};
  return std::max(until, add_to_timestamp(after_finish > 0s ? finished : Timestamp{}, after_finish));
}

RetentionOverrides parse_overrides(std::span<const KeyValue> labels, std::span<const KeyValue> annotations) {
  RetentionOverrides overrides;
  for (const auto& pairs : {labels, annotations}) {
    for (const auto& [key, value] : pairs) {
      if (equal_ignoring_case(key, "podgc/keep")) add_keep(overrides.keep, trim(value));
      if (equal_ignoring_case(key, "podgc/ttl")) add_ttl(overrides.ttl, trim(value));
    }
  }
  return overrides;
}

}  // namespace podgc
