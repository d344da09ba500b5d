#pragma once

#include <cstdint>
#include <format>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/enum.hpp"

namespace podgc {

enum class Severity : std::uint8_t { Info, Warning, Error };
constexpr auto get_enum_names(Severity /*tag*/) {
  return make_string_array("info", "warning", "error");
}

enum class LogFormat : std::uint8_t { Text, Json };

constexpr auto get_enum_names(LogFormat /*tag*/) {
  return make_string_array("text", "json");
}

struct LogField {
  std::string_view key;
  std::string value;
};

// "EVENT KEY=VALUE ...: DETAIL"
[[nodiscard]] inline std::string format_log_event(std::string_view event, std::span<const LogField> fields,
                                                  std::string_view detail = {}) {
  std::string message(event);
  for (const auto& [key, value] : fields) message.append(" ").append(key).append("=").append(value);
  return detail.empty() ? message : message.append(": ").append(detail);
}

// A log sink. Each message is one line; implementations escape control characters.
class Log {
 public:
  virtual ~Log() = default;
  virtual void write(Severity severity, std::string_view message) = 0;
  // A structured log also writes `fields` as separate keys.
  virtual void write_event(Severity severity, std::string_view event, const std::vector<LogField>& fields,
                           std::string_view detail) {
    write(severity, format_log_event(event, fields, detail));
  }

  template <class... Args>
  void info(std::format_string<Args...> format, Args&&... args) {
    write(Severity::Info, std::format(format, std::forward<Args>(args)...));
  }
  template <class... Args>
  void warning(std::format_string<Args...> format, Args&&... args) {
    write(Severity::Warning, std::format(format, std::forward<Args>(args)...));
  }
};

}  // namespace podgc
