#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"

namespace podgc {

enum class Style : std::uint8_t { Bold = 1, Red = 31, Green = 32, Yellow = 33 };

[[nodiscard]] bool is_terminal(std::FILE* stream);
// Returns `text` unchanged unless `stream` is a terminal and NO_COLOR is unset.
[[nodiscard]] std::string apply_style(std::FILE* stream, Style style, std::string_view text);

// print_line writes to stdout, print_message to stderr. Both escape control characters and keep JSON valid.
void print_line(std::string_view text);
void print_message(std::string_view text);

// Aligns columns like kubectl. A long table is printed in batches to bound memory use.
class Table {
 public:
  // No heading is printed for a table without rows. If the terminal is too narrow, the `optional_columns`
  // columns are dropped in order, and then long cells are truncated.
  explicit Table(std::vector<std::string> heading = {}, std::vector<std::string> optional_columns = {});

  // An empty cell is printed as <none>.
  void add(std::vector<std::string> row);
  void flush();

 private:
  void fit_to_width(std::size_t width);
  void print_row(const std::vector<std::string>& row, bool heading) const;

  std::vector<std::string> heading_;
  std::vector<std::vector<std::string>> rows_;
  std::vector<std::string> optional_columns_;
  std::vector<std::size_t> widths_;  // 0: the column is omitted
  bool is_fitted_ = false;
};

// Prints progress to stderr: a bar on a terminal, otherwise a line every 5 s.
class Progress {
 public:
  explicit Progress(std::size_t total);

  void show(std::size_t done_count);
  // Erases the bar; call before printing other output.
  void clear();
  [[nodiscard]] bool is_bar() const { return is_bar_; }
  [[nodiscard]] Duration get_elapsed() const { return BootClock::now() - started_at_; }

 private:
  std::size_t total_;
  bool is_bar_;
  bool is_drawn_ = false;
  Instant started_at_ = BootClock::now();
  Instant shown_at_;
};

}  // namespace podgc
