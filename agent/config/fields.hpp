#pragma once

#include <functional>
#include <optional>
#include <ranges>
#include <vector>

#include "base/enum.hpp"
#include "base/json.hpp"
#include "base/yaml.hpp"

namespace podgc {

// Parses and formats a T; read(write(value)) equals value.
template <class T>
struct Codec {
  T (*read)(const Yaml& value);
  std::string (*write)(const T& value);
};

// Maps one key of a YAML map to a member of Owner.
template <class Owner>
struct ConfigField {
  std::string_view key;
  std::function<void(const Yaml&, Owner&)> read;
  std::function<std::string(const Owner&)> write;  // empty if the member is unset
};

template <class Member>
struct OwnerOf;
template <class T, class Owner>
struct OwnerOf<T Owner::*> {
  using Type = Owner;
};

// First and Rest are a chain of member pointers from Owner to a T or std::optional<T>.
template <auto First, auto... Rest, class T>
[[nodiscard]] auto make_field(std::string_view key, Codec<T> codec) {
  using Owner = OwnerOf<decltype(First)>::Type;
  return ConfigField<Owner>{
      key, [codec](const Yaml& value, Owner& owner) { ((owner.*First).*....*Rest) = codec.read(value); },
      [codec](const Owner& owner) {
        const std::optional<T> value = ((owner.*First).*....*Rest);
        return value ? codec.write(*value) : std::string();
      }};
}

// `fields` is a range of ConfigField<Owner>. Throws Error if `map` has any other key.
template <class Owner>
void read_fields(const Yaml& map, const auto& fields, Owner& owner) {
  std::vector<std::string_view> keys;
  for (const ConfigField<Owner>& config_field : fields) keys.push_back(config_field.key);
  map.require_known_keys(keys);
  for (const ConfigField<Owner>& config_field : fields) {
    if (const Yaml* value = map.find(config_field.key)) config_field.read(*value, owner);
  }
}

// Returns a YAML flow map that omits keys with default values.
template <class Owner>
[[nodiscard]] std::string write_fields(const auto& fields, const Owner& owner) {
  const Owner defaults;
  std::vector<std::string> pairs;
  for (const ConfigField<Owner>& config_field : fields) {
    if (const std::string text = config_field.write(owner); text != config_field.write(defaults))
      pairs.push_back(std::format("{}: {}", config_field.key, text));
  }
  return std::format("{{{}}}", join(pairs, ", "));
}

[[nodiscard]] std::string write_list(const auto& items, const auto& write) {
  return std::format("[{}]", join(items | std::views::transform(write), ", "));
}

// Throws Error.
template <NamedEnum Enum>
[[nodiscard]] Enum parse_choice(std::string_view text) {
  return parse_enum<Enum>(trim(text), "value");
}

template <auto Parse>
auto read_with(const Yaml& value) {
  return value.parse_with(Parse);
}

namespace codec {

template <class T>
std::string format_plain(const T& value) {
  return std::format("{}", value);
}

inline std::string format_quoted(const std::string& text) {
  return quote_json(text);
}

inline constexpr Codec<bool> kBoolean{[](const Yaml& value) { return value.boolean(); }, format_plain};
inline constexpr Codec<std::int64_t> kInteger{[](const Yaml& value) { return value.integer(); },
                                              format_plain};
inline constexpr Codec<std::string> kText{[](const Yaml& value) { return value.text(); }, format_quoted};
inline constexpr Codec<Duration> kDuration{
    read_with<parse_duration>, [](const Duration& value) { return format_exact_duration(value); }};
template <NamedEnum Enum>
inline constexpr Codec<Enum> kEnum{read_with<parse_choice<Enum>>,
                                   [](const Enum& value) { return std::string(to_string(value)); }};

}  // namespace codec

}  // namespace podgc
