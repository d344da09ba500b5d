#include "support/files.hpp"

#include <fstream>
#include <sstream>

#include "base/error.hpp"
#include "base/text.hpp"

namespace podgc::test {

TempDirectory::TempDirectory() {
  std::string pattern = std::filesystem::temp_directory_path() / "podgc-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw_file_error(pattern);
  path_ = pattern;
}

TempDirectory::~TempDirectory() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

Path TempDirectory::write(const Path& name, std::string_view text) const {
  Path target = path_ / name;
  const Path temporary_path = Path(target).concat(".new");
  create_directories(target.parent_path());
  if (!(std::ofstream(temporary_path, std::ios::binary) << text << std::flush))
    throw_file_error(temporary_path);
  rename(temporary_path, target);
  return target;
}

std::string read_file(const Path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(text).str();
}

Path get_source_path(const Path& relative) {
  return Path(PODGC_SOURCE_DIR) / relative;
}

std::vector<std::string> split_lines(std::string_view text) {
  const auto lines = split(text, '\n');
  return {lines.begin(), lines.end()};
}

std::size_t count_occurrences(std::string_view text, std::string_view substring) {
  std::size_t count = 0;
  for (std::size_t offset = text.find(substring); offset != std::string_view::npos;
       offset = text.find(substring, offset + substring.size()))
    ++count;
  return count;
}

}  // namespace podgc::test
