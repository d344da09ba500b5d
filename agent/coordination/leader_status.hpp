#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "model/deletion.hpp"

namespace podgc {

inline constexpr std::string_view kStatusAnnotation = "podgc/status";

// The status that the leader publishes in a Lease annotation with each renewal.
struct LeaderStatus {
  std::string holder;
  std::string version;
  std::int64_t policy_hash = 0;
  std::int64_t terminated = 0;
  std::int64_t due = 0;
  std::string pause_id;  // of the pause that it observes
  std::vector<ActiveBlock> active_blocks;

  [[nodiscard]] std::string json() const {
    JsonWriter writer;
    writer.text("holder", holder).text("version", version).number("policy", policy_hash);
    writer.number("terminated", terminated).number("due", due).optional_text("pause", pause_id);
    return writer
        .objects(
            "held", active_blocks,
            [&](const ActiveBlock& block) { writer.text("reason", block.reason).text("why", block.message); })
        .finish();
  }

  // Returns nullopt unless the Lease's current holder wrote the annotation.
  [[nodiscard]] static std::optional<LeaderStatus> parse_from_lease(Json lease) {
    const rapidjson::Document document =
        parse_json(lease["metadata"]["annotations"][kStatusAnnotation].text());
    const Json object = document;
    if (!object["holder"].is_present() || object["holder"].text() != lease["spec"]["holderIdentity"].text())
      return std::nullopt;
    LeaderStatus status{std::string(object["holder"].text()),   std::string(object["version"].text()),
                        object["policy"].integer().value_or(0), object["terminated"].integer().value_or(0),
                        object["due"].integer().value_or(0),    std::string(object["pause"].text())};
    for (const Json block : object["held"].items())
      status.active_blocks.push_back({std::string(block["reason"].text()), std::string(block["why"].text())});
    return status;
  }
};

}  // namespace podgc
