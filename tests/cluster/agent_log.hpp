#pragma once

#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace podgc::test {

// Returns the lines of a text-format log whose level is warning or error. Throws if the log is empty or a
// line has no known level, so that a change of the log format cannot make a check for "no warnings" pass.
[[nodiscard]] inline StringList get_warnings(std::string_view log) {
  // The agent may still be writing the last line.
  const StringList lines = split_lines(log.substr(0, log.rfind('\n') + 1));
  if (lines.empty()) throw Error("the agent's log is empty");
  StringList warnings;
  for (const std::string& line : lines) {
    const std::vector<std::string_view> fields = split(line, ' ');
    const std::string_view level = fields.size() > 1 ? fields[1] : "";
    if (level == to_string(Severity::Info)) continue;
    if (level != to_string(Severity::Warning) && level != to_string(Severity::Error))
      throw Error("expected \"TIME LEVEL MESSAGE\", got the log line: {}", line);
    warnings.push_back(line);
  }
  return warnings;
}

}  // namespace podgc::test
