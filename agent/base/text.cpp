#include "base/text.hpp"

#include <format>
#include <iterator>
#include <numeric>

#include <boost/locale/utf.hpp>
#include <fnmatch.h>

#include "base/abseil.hpp"

namespace podgc {
namespace {

// Debian's Abseil has a string_view of its own.
absl::string_view to_absl(std::string_view text) {
  return {text.data(), text.size()};
}

bool is_utf8_lead_byte(char byte) {
  return !boost::locale::utf::utf_traits<char>::is_trail(byte);
}

bool is_display_control(std::uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

// No early exit, so that the loop can be vectorised.
bool is_plain_ascii(std::string_view text) {
  std::uint8_t highest = 0;
  for (const char c : text) highest = std::max(highest, static_cast<std::uint8_t>(c - ' '));
  return highest <= '~' - ' ';
}

std::size_t compute_edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::ranges::iota(row, 0UZ);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replace = diagonal + (equal_ignoring_case({&c, 1}, b.substr(j - 1, 1)) ? 0 : 2);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, absl::ascii_iscntrl);
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return a.size() == b.size() && absl::EqualsIgnoreCase(to_absl(a), to_absl(b));
}

std::string to_lower(std::string_view text) {
  return absl::AsciiStrToLower(to_absl(text));
}

std::string_view trim(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace(to_absl(text));
  return {trimmed.data(), trimmed.size()};
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  return text | std::views::split(separator) | std::views::filter(std::not_fn(std::ranges::empty)) |
         std::views::transform([](auto part) { return std::string_view(part); }) |
         std::ranges::to<std::vector>();
}

std::string escape_control_characters(std::string_view text) {
  namespace utf = boost::locale::utf;
  if (is_plain_ascii(text)) return std::string(text);
  std::string result;
  result.reserve(text.size());
  for (const char* next = text.begin(); next != text.end();) {
    const char* const start = next;
    const utf::code_point code = utf::utf_traits<char>::decode(next, text.end());
    if (!utf::is_valid_codepoint(code)) {
      result += "\\ufffd";
      next = start + 1;
    } else if (code == '\n') {
      result += "\\n";
    } else if (is_display_control(code)) {
      std::format_to(std::back_inserter(result), "\\u{:04x}", code);
    } else {
      result.append(start, next);
    }
  }
  return result;
}

std::string escape_multiline_text(std::string_view text) {
  std::string result;
  for (std::size_t end = 0; (end = text.find_first_of("\t\n")) != std::string_view::npos;
       text.remove_prefix(end + 1)) {
    const bool is_crlf = end > 0 && text.substr(end - 1, 2) == "\r\n";
    result.append(escape_control_characters(text.substr(0, is_crlf ? end - 1 : end))).push_back(text[end]);
  }
  return result + escape_control_characters(text);
}

std::size_t get_display_width(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, is_utf8_lead_byte));
}

std::string truncate_to_width(std::string text, std::size_t width) {
  if (get_display_width(text) <= width) return text;
  std::size_t end = 0;
  for (std::size_t characters = 0; !is_utf8_lead_byte(text[end]) || ++characters < width;) ++end;
  return text.erase(end) + "…";
}

std::string truncate_bytes(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  while (max_bytes > 0 && !is_utf8_lead_byte(text[max_bytes])) --max_bytes;
  return std::string(text.substr(0, max_bytes)) + "…";
}

std::string truncate_with_hash(std::string_view text, std::size_t max_bytes) {
  constexpr std::size_t kSuffixBytes = std::string_view("…").size() + 16;
  if (text.size() <= max_bytes) return std::string(text);
  return std::format("{}{:016x}", truncate_bytes(text, max_bytes - kSuffixBytes), TextHash{}(text));
}

bool glob_matches(const std::string& pattern, std::string_view text) {
  // Fast path: most patterns are a literal or a prefix, and rules match them on every event.
  const std::size_t wildcard_index = pattern.find_first_of("*?[\\");
  if (wildcard_index == std::string::npos) return text == pattern;
  if (!text.starts_with(std::string_view(pattern).substr(0, wildcard_index))) return false;
  return fnmatch(pattern.c_str(), std::string(text).c_str(), 0) == 0;
}

std::string_view find_nearest(std::string_view word, std::span<const std::string_view> candidates) {
  return *std::ranges::min_element(candidates, {}, [&](std::string_view candidate) {
    return static_cast<double>(compute_edit_distance(word, candidate)) /
           static_cast<double>(word.size() + candidate.size());
  });
}

std::string format_count(std::size_t count, std::string_view noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace podgc
