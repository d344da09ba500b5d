#pragma once

#include <string>

#include "base/log.hpp"
#include "host/line_writer.hpp"

namespace podgc {

// The daemon's log. Under journald, lines carry their priority, and text has no timestamp.
class StreamLog final : public Log {
 public:
  explicit StreamLog(int descriptor, LogFormat format = LogFormat::Text);

  void write(Severity severity, std::string_view message) override {
    write_line(format_line(severity, message));
  }
  void write_event(Severity severity, std::string_view event, const std::vector<LogField>& fields,
                   std::string_view detail) override {
    write_line(format_line(severity, format_log_event(event, fields, detail), fields));
  }
  void flush() { writer_.flush(); }
  [[nodiscard]] std::uint64_t get_dropped_count() const { return writer_.get_dropped_count(); }

 private:
  [[nodiscard]] std::string format_line(Severity severity, std::string_view message,
                                        std::span<const LogField> fields = {}) const;
  void write_line(std::string text);

  LineWriter writer_;
  LogFormat format_;
  bool is_journald_;
  std::uint64_t reported_drop_count_ = 0;
};

}  // namespace podgc
