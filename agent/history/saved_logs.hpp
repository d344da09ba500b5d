#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/time.hpp"

namespace podgc {

// The tail of one container's log.
struct SavedLog {
  Timestamp time;
  std::string uid;
  std::string ns;
  std::string name;
  std::string container;
  std::string text;
  bool truncated = false;
};

// Ends in a newline.
[[nodiscard]] std::string format_log_line(const SavedLog& log);

// The logs of the most recent pod `ns`/`name` that has any, in write order. Throws Error.
[[nodiscard]] std::vector<SavedLog> find_saved_logs(std::span<const Path> directories, std::string_view ns,
                                                    std::string_view name);

}  // namespace podgc
