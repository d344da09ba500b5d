#include "history/saved_logs.hpp"

#include "base/json.hpp"
#include "base/text.hpp"
#include "history/record.hpp"
#include "history/segments.hpp"

namespace podgc {

std::string format_log_line(const SavedLog& log) {
  JsonWriter json;
  json.number("v", kHistoryVersion).text("type", "log").time("time", log.time);
  json.text("uid", log.uid).text("namespace", log.ns).text("name", log.name).text("container", log.container);
  if (log.truncated) json.boolean("truncated", true);
  return json.text("text", escape_multiline_text(log.text)).finish() + '\n';
}

std::vector<SavedLog> find_saved_logs(std::span<const Path> directories, std::string_view ns,
                                      std::string_view name) {
  const std::string identity = std::format(R"(,"namespace":{},"name":{},)", quote_json(ns), quote_json(name));
  std::vector<SavedLog> logs;
  for (const Path& segment : find_segments(directories, SegmentKind::Logs)) {
    SegmentReader reader(segment);
    while (const auto line = reader.read_line()) {
      if (!line->substr(0, line->find(R"(,"text":)")).contains(identity)) continue;
      const rapidjson::Document document = parse_json(*line);
      const Json json = document;
      const auto time = parse_rfc3339(json["time"].text());
      if (!time) continue;
      SavedLog log{*time,
                   std::string(json["uid"].text()),
                   std::string(ns),
                   std::string(name),
                   std::string(json["container"].text()),
                   std::string(json["text"].text()),
                   json["truncated"].is_present()};
      if (!logs.empty() && log.uid != logs.back().uid && log.time < logs.back().time) continue;
      std::erase_if(logs, [&](const SavedLog& other) {
        return other.uid != log.uid || other.container == log.container;
      });
      logs.push_back(std::move(log));
    }
  }
  return logs;
}

}  // namespace podgc
