#include "base/json.hpp"

namespace podgc {

rapidjson::Document parse_json(std::string_view text) {
  rapidjson::Document document;
  if (!text.empty()) document.Parse<kSafeJson>(text.data(), text.size());
  return document;
}

bool is_json(std::string_view text) {
  // In-situ parsing is RapidJSON's fastest mode.
  constexpr unsigned kFlags = kSafeJson | rapidjson::kParseInsituFlag;
  std::string copy(text.size() + kSimdPadding, '\0');
  text.copy(copy.data(), text.size());
  rapidjson::InsituStringStream stream(copy.data());
  rapidjson::BaseReaderHandler<> ignore_all;
  return !rapidjson::Reader().Parse<kFlags>(stream, ignore_all).IsError() && stream.Tell() == text.size();
}

std::string quote_json(std::string_view text) {
  rapidjson::StringBuffer buffer;
  JsonEmitter writer(buffer);
  write_json_string(writer, text);
  return {buffer.GetString(), buffer.GetSize()};
}

Json Json::operator[](std::string_view key) const {
  for (const auto& member : members()) {
    if (std::string_view(member.name.GetString(), member.name.GetStringLength()) == key) return member.value;
  }
  return {};
}

std::string_view Json::text() const {
  if (value_ == nullptr) return {};
  if (value_->IsString()) return {value_->GetString(), value_->GetStringLength()};
  if (value_->IsBool()) return value_->GetBool() ? "true" : "false";
  return {};
}

std::span<const rapidjson::Value> Json::items() const {
  if (!is_array()) return {};
  return {value_->Begin(), value_->Size()};
}

std::span<const rapidjson::Value::Member> Json::members() const {
  if (!is_object()) return {};
  return {value_->MemberBegin().operator->(), value_->MemberCount()};
}

JsonWriter& JsonWriter::text(std::string_view key, std::string_view value) {
  write_key(key);
  write_json_string(writer_, value);
  return *this;
}

JsonWriter& JsonWriter::number(std::string_view key, std::int64_t value) {
  write_key(key);
  writer_.Int64(value);
  return *this;
}

JsonWriter& JsonWriter::boolean(std::string_view key, bool value) {
  write_key(key);
  writer_.Bool(value);
  return *this;
}

JsonWriter& JsonWriter::raw(std::string_view key, std::string_view json) {
  write_key(key);
  writer_.RawValue(json.data(), json.size(), rapidjson::kObjectType);
  return *this;
}

std::string JsonWriter::finish() {
  writer_.EndObject();
  return {buffer_.GetString(), buffer_.GetSize()};
}

}  // namespace podgc
