#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace podgc {

// To name an enum's values, declare `get_enum_names(Enum)` next to it, listing the names in value order.
template <class Enum>
concept NamedEnum = std::is_enum_v<Enum> && requires(Enum value) { get_enum_names(value); };

template <class... Text>
constexpr auto make_string_array(const Text&... text) {
  return std::array{std::string_view(text)...};
}

template <NamedEnum Enum>
inline constexpr auto kEnumNames = get_enum_names(Enum{});

template <NamedEnum Enum>
inline constexpr auto kAll = [] {
  std::array<Enum, kEnumNames<Enum>.size()> values{};
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Enum>(i);
  return values;
}();

template <NamedEnum Enum>
[[nodiscard]] constexpr std::string_view to_string(Enum value) {
  return kEnumNames<Enum>[std::to_underlying(value)];
}

// Case-insensitive.
template <NamedEnum Enum>
[[nodiscard]] std::optional<Enum> find_enum(std::string_view name) {
  for (const Enum value : kAll<Enum>) {
    if (equal_ignoring_case(name, to_string(value))) return value;
  }
  return std::nullopt;
}

template <NamedEnum Enum>
[[nodiscard]] Enum parse_enum(std::string_view name, std::string_view description) {
  if (const auto value = find_enum<Enum>(name)) return *value;
  throw Error("unknown {} \"{}\"; choose from {}", description, name, join(kEnumNames<Enum>, ", "));
}

template <NamedEnum Enum, class T>
class EnumArray {
 public:
  T& operator[](Enum key) { return values_[std::to_underlying(key)]; }
  const T& operator[](Enum key) const { return values_[std::to_underlying(key)]; }
  [[nodiscard]] auto begin() const { return values_.begin(); }
  [[nodiscard]] auto end() const { return values_.end(); }
  bool operator==(const EnumArray&) const = default;

 private:
  std::array<T, kEnumNames<Enum>.size()> values_{};
};

}  // namespace podgc
