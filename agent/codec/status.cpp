#include "codec/status.hpp"

#include "base/json.hpp"
#include "base/text.hpp"
#include "codec/protobuf.hpp"

namespace podgc {
namespace {

constexpr std::size_t kMaxStatusMessageBytes = 2048;
constexpr std::size_t kMaxPlainTextBytes = 200;

Status decode_protobuf_status(std::string_view body) {
  using namespace protobuf;
  Status status;
  for_each_field(unwrap_envelope(body, "Status"), [&](const Field& field) {
    switch (field.key) {
      case bytes(pb::Status::kMessage): status.message = field.data.substr(0, kMaxStatusMessageBytes); break;
      case bytes(pb::Status::kReason): status.reason = field.data; break;
      case bytes(pb::Status::kDetails):
        status.name = find_bytes_field(field.data, pb::StatusDetails::kName);
        status.kind = find_bytes_field(field.data, pb::StatusDetails::kKind);
        break;
      case varint(pb::Status::kCode): status.code = static_cast<int>(field.number); break;
      default: break;
    }
  });
  return status;
}

}  // namespace

Status decode_status(std::string_view body) {
  if (body.starts_with(protobuf::kMagic)) {
    try {
      return decode_protobuf_status(body);
    } catch (const DecodeError& error) {
      return {.message = error.what()};
    }
  }
  const rapidjson::Document document = parse_json(body);
  const Json json = document;
  if (json["kind"].text() != "Status")
    return {.message = std::string(trim(body.substr(0, kMaxPlainTextBytes)))};
  return {.code = static_cast<int>(json["code"].integer().value_or(0)),
          .reason = std::string(json["reason"].text()),
          .message = std::string(json["message"].text().substr(0, kMaxStatusMessageBytes)),
          .kind = std::string(json["details"]["kind"].text()),
          .name = std::string(json["details"]["name"].text())};
}

}  // namespace podgc
