#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace podgc::test {

// A private directory that is removed with this object.
class TempDirectory {
 public:
  TempDirectory();
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;
  ~TempDirectory();

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] Path operator/(const Path& name) const { return path_ / name; }
  // Replaces the file atomically, and returns its path.
  Path write(const Path& name, std::string_view text) const;  // NOLINT(modernize-use-nodiscard)

 private:
  Path path_;
};

// Empty if there is no such file.
[[nodiscard]] std::string read_file(const Path& path);
[[nodiscard]] Path get_source_path(const Path& relative);

[[nodiscard]] std::vector<std::string> split_lines(std::string_view text);
[[nodiscard]] std::size_t count_occurrences(std::string_view text, std::string_view substring);

}  // namespace podgc::test
