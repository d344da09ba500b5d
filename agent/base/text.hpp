#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <functional>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace podgc {

// Returns nullopt unless all of `text` is a number.
template <class Number>
[[nodiscard]] std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

[[nodiscard]] bool has_control_character(std::string_view text);
[[nodiscard]] bool equal_ignoring_case(std::string_view a, std::string_view b);
[[nodiscard]] std::string to_lower(std::string_view text);
[[nodiscard]] std::string_view trim(std::string_view text);
// Omits empty parts.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

// Removes the next field and its `separator` from `text`, and returns the field.
inline std::string_view take_field(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

[[nodiscard]] std::string join(const std::ranges::forward_range auto& texts, std::string_view separator) {
  return texts | std::views::join_with(separator) | std::ranges::to<std::string>();
}

// Replaces control characters, bidi overrides and invalid UTF-8 with JSON escapes, for terminal safety.
[[nodiscard]] std::string escape_control_characters(std::string_view text);
// Like escape_control_characters, but keeps newlines and tabs.
[[nodiscard]] std::string escape_multiline_text(std::string_view text);
// Width is in code points. Truncated text ends in "…".
[[nodiscard]] std::size_t get_display_width(std::string_view text);
[[nodiscard]] std::string truncate_to_width(std::string text, std::size_t width);

// Truncates `text` to at most `max_bytes` at a code point boundary, and appends "…" if it was longer.
[[nodiscard]] std::string truncate_bytes(std::string_view text, std::size_t max_bytes);

// Truncated text ends in "…" and a hash of `text`, all within `max_bytes`, so distinct inputs stay distinct.
[[nodiscard]] std::string truncate_with_hash(std::string_view text, std::size_t max_bytes);

// Shell patterns: *, ? and [a-z].
[[nodiscard]] bool glob_matches(const std::string& pattern, std::string_view text);

// The candidate with the smallest relative edit distance from `word`.
[[nodiscard]] std::string_view find_nearest(std::string_view word,
                                            std::span<const std::string_view> candidates);

[[nodiscard]] std::string format_count(std::size_t count, std::string_view noun);

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
  using is_avalanching = void;
};

}  // namespace podgc
