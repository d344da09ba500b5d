#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace podgc {

// Text pasted from a web page often has these instead of spaces.
inline constexpr std::string_view kNoBreakSpace = "\u00a0";

// A YAML value with its source location. The accessors throw an Error that starts with "FILE:LINE:".
struct Yaml {
  enum class Kind : std::uint8_t { Null, Scalar, List, Map };

  Kind kind = Kind::Null;
  std::shared_ptr<const std::string> file;  // null for the value of a flag
  std::size_t line = 0;
  std::string key;  // in the parent map
  std::string scalar;
  std::vector<Yaml> children;
  bool is_quoted = false;

  // Null if the key is absent.
  [[nodiscard]] const Yaml* find(std::string_view name) const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t integer() const;
  // A scalar is treated as a one-element list, and null as an empty list.
  [[nodiscard]] std::span<const Yaml> list() const;
  // Throws unless this is null, or a map whose keys are all in `known_keys`.
  void require_known_keys(std::span<const std::string_view> known_keys) const;
  void require_known_keys(std::initializer_list<std::string_view> known_keys) const {
    require_known_keys(std::span(known_keys));
  }

  [[noreturn]] void fail(std::string_view cause) const;

  // Calls `parse` on the text, and prefixes any Error with this value's source location.
  [[nodiscard]] auto parse_with(const auto& parse) const {
    const std::string& value = text();
    try {
      return parse(value);
    } catch (const Error& error) {
      fail(error.what());
    }
  }
};

// Unquoted numbers and booleans keep their type.
[[nodiscard]] std::string convert_to_json(const Yaml& value);

// Parses a single document. Rejects duplicate keys, a depth over 64 and more than 250,000 values.
[[nodiscard]] Yaml parse_yaml(std::string_view text, const std::string& file_name);

using ByteSource = std::function<std::size_t(std::span<char>)>;
[[nodiscard]] ByteSource make_byte_source(std::string_view text);

using YamlVisitor = std::function<void(const Yaml&)>;

// Streams input of any size. Passes each element of a top-level `items` list to `on_item` and discards it,
// then passes the rest of the document to `on_document`. `read` returns the byte count, or 0 at EOF.
void stream_yaml(const ByteSource& read, const std::string& file_name, const YamlVisitor& on_item,
                 const YamlVisitor& on_document);

}  // namespace podgc
