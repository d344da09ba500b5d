#include "cli/terminal.hpp"

#include <algorithm>
#include <print>
#include <utility>

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.hpp"
#include "base/text.hpp"

namespace podgc {
namespace {

constexpr std::size_t kBatchRowCount = 5000;
constexpr std::size_t kColumnGap = 3;

void write_stream_line(std::FILE* stream, std::string text) {
  text += '\n';
  std::fwrite(text.data(), 1, text.size(), stream);
}

// Optional columns are dropped before the last column is truncated below this width.
constexpr std::size_t kMinLastColumnWidth = 30;

}  // namespace

bool is_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) != 0;
}

std::string apply_style(std::FILE* stream, Style style, std::string_view text) {
  if (!is_terminal(stream) || !get_environment_variable("NO_COLOR").empty() ||
      get_environment_variable("TERM") == "dumb") {
    return std::string(text);
  }
  return std::format("\x1b[{}m{}\x1b[0m", std::to_underlying(style), text);
}

void print_line(std::string_view text) {
  write_stream_line(stdout, escape_control_characters(text));
}

void print_message(std::string_view text) {
  std::fflush(stdout);
  write_stream_line(stderr, escape_control_characters(text));
}

Table::Table(std::vector<std::string> heading, std::vector<std::string> optional_columns)
    : heading_(std::move(heading)), optional_columns_(std::move(optional_columns)) {
  for (const std::string& title : heading_) widths_.push_back(title.size());
}

void Table::add(std::vector<std::string> row) {
  widths_.resize(std::max(widths_.size(), row.size()));
  for (std::size_t column = 0; column < row.size(); ++column) {
    row[column] = row[column].empty() ? "<none>" : escape_control_characters(row[column]);
    if (!is_fitted_) widths_[column] = std::max(widths_[column], get_display_width(row[column]));
  }
  rows_.push_back(std::move(row));
  if (rows_.size() == kBatchRowCount) flush();
}

void Table::fit_to_width(std::size_t width) {
  const auto get_excess_width = [&] {
    std::size_t used = 0;
    for (const std::size_t column_width : widths_) used += column_width > 0 ? column_width + kColumnGap : 0;
    used -= kColumnGap;
    return used - std::min(used, width);
  };
  const std::size_t last_width = widths_.back();
  widths_.back() = std::min(last_width, kMinLastColumnWidth);
  for (const std::string& title : optional_columns_) {
    if (get_excess_width() > 0)
      widths_[static_cast<std::size_t>(std::ranges::find(heading_, title) - heading_.begin())] = 0;
  }
  while (get_excess_width() > 0 && std::ranges::max(widths_) > 4) --*std::ranges::max_element(widths_);
  while (get_excess_width() == 0 && widths_.back() <= last_width) ++widths_.back();
  --widths_.back();
  is_fitted_ = true;
}

void Table::flush() {
  // A table without a heading is not truncated; its lines may wrap.
  if (winsize size{};
      !rows_.empty() && !heading_.empty() && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    fit_to_width(size.ws_col);
  if (!rows_.empty() && !heading_.empty()) print_row(std::exchange(heading_, {}), true);
  for (const auto& row : rows_) print_row(row, false);
  rows_.clear();
}

void Table::print_row(const std::vector<std::string>& row, bool heading) const {
  std::string line;
  for (std::size_t column = 0; column < row.size(); ++column) {
    if (widths_[column] == 0) continue;
    const std::string cell = truncate_to_width(row[column], widths_[column]);
    line += cell;
    if (column + 1 < row.size()) line.append(widths_[column] - get_display_width(cell) + kColumnGap, ' ');
  }
  write_stream_line(stdout, heading ? apply_style(stdout, Style::Bold, line) : line);
}

Progress::Progress(std::size_t total)
    : total_(std::max<std::size_t>(total, 1)),
      is_bar_(is_terminal(stderr) && get_environment_variable("TERM") != "dumb"),
      shown_at_(is_bar_ ? Instant{} : started_at_) {}

void Progress::show(std::size_t done_count) {
  if (BootClock::now() - shown_at_ < (is_bar_ ? 100ms : 5000ms)) return;
  shown_at_ = BootClock::now();
  done_count = std::min(done_count, total_);
  std::string text = std::format("{}/{} pods", done_count, total_);
  if (done_count > 0) {
    const auto remaining =
        std::chrono::ceil<std::chrono::seconds>(get_elapsed() / done_count * (total_ - done_count));
    text += std::format("  {:.0f}/s  {} left", static_cast<double>(done_count) / to_seconds(get_elapsed()),
                        format_duration(remaining));
  }
  if (!is_bar_) return print_message(text);
  constexpr std::size_t kWidth = 24;
  const std::size_t filled = done_count * kWidth / total_;
  std::print(stderr, "\r[{}{:{}}] {}\x1b[K", apply_style(stderr, Style::Green, std::string(filled, '=')), "",
             kWidth - filled, text);
  is_drawn_ = true;
}

void Progress::clear() {
  if (std::exchange(is_drawn_, false)) std::print(stderr, "\r\x1b[K");
}

}  // namespace podgc
