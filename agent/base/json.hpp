#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/rapidjson.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace podgc {

// Numbers are parsed as strings, which avoids CVE-2024-38517. Iterative parsing prevents stack overflow.
inline constexpr unsigned kSafeJson = rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseIterativeFlag;
// RapidJSON reads NUL-terminated text in 16-byte blocks, so a buffer needs this much trailing padding.
inline constexpr std::size_t kSimdPadding = 32;

// With default flags, RapidJSON 1.1's SSE2 writer leaves bytes 0x1A to 0x1F (including ESC) unescaped. Any
// flag disables that specialisation; kWriteNanAndInfFlag has no other effect, as no double is written.
using JsonEmitter = rapidjson::Writer<rapidjson::StringBuffer, rapidjson::UTF8<>, rapidjson::UTF8<>,
                                      rapidjson::CrtAllocator, rapidjson::kWriteNanAndInfFlag>;

inline void write_json_string(JsonEmitter& writer, std::string_view text) {
  writer.String(text.empty() ? "" : text.data(), static_cast<rapidjson::SizeType>(text.size()));
}

// Null if `text` is not JSON.
[[nodiscard]] rapidjson::Document parse_json(std::string_view text);
[[nodiscard]] bool is_json(std::string_view text);

// Null-safe view of a JSON value: a missing value, or one of another type, reads as empty.
class Json {
 public:
  Json() = default;
  Json(const rapidjson::Value& value) : value_(&value) {}  // NOLINT(google-explicit-constructor): a view

  [[nodiscard]] Json operator[](std::string_view key) const;
  // True even if the value is null.
  [[nodiscard]] bool has(std::string_view key) const { return (*this)[key].value_ != nullptr; }
  [[nodiscard]] bool is_present() const { return value_ != nullptr && !value_->IsNull(); }
  [[nodiscard]] bool is_object() const { return value_ != nullptr && value_->IsObject(); }
  [[nodiscard]] bool is_array() const { return value_ != nullptr && value_->IsArray(); }
  // A string's value, or the literal of a number or boolean.
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] std::optional<std::int64_t> integer() const { return parse_number<std::int64_t>(text()); }
  [[nodiscard]] std::span<const rapidjson::Value> items() const;
  [[nodiscard]] std::span<const rapidjson::Value::Member> members() const;

 private:
  const rapidjson::Value* value_ = nullptr;
};

// Returns a JSON string literal, which is also valid YAML.
[[nodiscard]] std::string quote_json(std::string_view text);

// Writes one object on one line. The `write_members` callbacks write nested objects.
class JsonWriter {
 public:
  JsonWriter() { writer_.StartObject(); }

  JsonWriter& text(std::string_view key, std::string_view value);
  // optional_text and time omit the key if `value` is empty or unset.
  JsonWriter& optional_text(std::string_view key, std::string_view value) {
    return value.empty() ? *this : text(key, value);
  }
  JsonWriter& time(std::string_view key, Timestamp value) {
    return value == Timestamp{} ? *this : text(key, format_rfc3339(value));
  }
  JsonWriter& number(std::string_view key, std::int64_t value);
  JsonWriter& boolean(std::string_view key, bool value);
  // `json` must be valid JSON.
  JsonWriter& raw(std::string_view key, std::string_view json);

  JsonWriter& object(std::string_view key, const auto& write_members) {
    write_key(key);
    write_object(write_members);
    return *this;
  }

  JsonWriter& objects(std::string_view key, const auto& items, const auto& write_members) {
    write_key(key);
    writer_.StartArray();
    for (const auto& item : items) write_object([&] { write_members(item); });
    writer_.EndArray();
    return *this;
  }

  [[nodiscard]] std::string finish();

 private:
  void write_key(std::string_view key) { write_json_string(writer_, key); }
  void write_object(const auto& write_members) {
    writer_.StartObject();
    write_members();
    writer_.EndObject();
  }

  rapidjson::StringBuffer buffer_;
  JsonEmitter writer_{buffer_};
};

}  // namespace podgc
