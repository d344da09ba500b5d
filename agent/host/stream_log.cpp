#include "host/stream_log.hpp"

#include <sys/stat.h>

#include "base/file.hpp"
#include "base/json.hpp"
#include "base/time.hpp"

namespace podgc {
namespace {

constexpr std::size_t kLogBufferBytes = 256 << 10;

bool is_journald_stream(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 &&
         get_environment_variable("JOURNAL_STREAM") == std::format("{}:{}", status.st_dev, status.st_ino);
}

}  // namespace

StreamLog::StreamLog(int descriptor, LogFormat format)
    : writer_(descriptor, kLogBufferBytes), format_(format), is_journald_(is_journald_stream(descriptor)) {}

std::string StreamLog::format_line(Severity severity, std::string_view message,
                                   std::span<const LogField> fields) const {
  constexpr auto kSyslogPriority = make_string_array("<6>", "<4>", "<3>");
  const std::string_view priority = is_journald_ ? kSyslogPriority[static_cast<std::size_t>(severity)] : "";
  const std::string time = std::format("{:.23}Z", format_rfc3339_micro(std::chrono::system_clock::now()));
  if (format_ == LogFormat::Json) {
    JsonWriter json;
    json.text("time", time).text("level", to_string(severity)).text("msg", message);
    for (const auto& [key, value] : fields) json.text(key, value);
    return std::format("{}{}\n", priority, escape_control_characters(json.finish()));
  }
  if (is_journald_) return std::format("{}{}\n", priority, escape_control_characters(message));
  return std::format("{} {} {}\n", time, to_string(severity), escape_control_characters(message));
}

void StreamLog::write_line(std::string text) {
  if (const auto unreported_count = get_dropped_count() - reported_drop_count_; unreported_count > 0)
    text.insert(0, format_line(Severity::Warning, std::format("log buffer was full: {} dropped",
                                                              format_count(unreported_count, "line"))));
  if (writer_.write(text)) reported_drop_count_ = get_dropped_count();
}

}  // namespace podgc
