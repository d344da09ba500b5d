#pragma once

#include <vector>

#include "base/error.hpp"
#include "base/json.hpp"
#include "support/files.hpp"

namespace podgc::test {

[[nodiscard]] inline Json load_dashboard() {
  static const rapidjson::Document document = parse_json(read_file(get_source_path("dashboards/podgc.json")));
  return document;
}

// Returns every panel except the rows, which are only headings.
[[nodiscard]] inline std::vector<Json> get_panels() {
  std::vector<Json> found;
  for (const Json panel : load_dashboard()["panels"].items()) {
    if (panel["type"].text() != "row") found.push_back(panel);
  }
  if (found.empty()) throw Error("dashboards/podgc.json has no panels");
  return found;
}

}  // namespace podgc::test
