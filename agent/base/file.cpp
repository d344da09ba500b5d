#include "base/file.hpp"

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/error.hpp"
#include "base/text.hpp"

namespace podgc {

void throw_file_error(const Path& path) {
  throw Error("{}: {}", path.string(), std::generic_category().message(errno));
}

bool is_absent(const Path& path) {
  std::error_code ignored;
  return symlink_status(path, ignored).type() == std::filesystem::file_type::not_found;
}

File open_for_reading(const Path& path) {
  File file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw_file_error(path);
  return file;
}

std::string read_small_file(const Path& path) {
  constexpr std::size_t kMaxFileBytes = 4 << 20;
  const File file = open_for_reading(path);
  std::string text;
  std::array<char, 4096> block{};
  while (std::feof(file.get()) == 0) {
    const std::size_t size = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) throw_file_error(path);
    text.append(block.data(), size);
    if (text.size() > kMaxFileBytes) throw Error("{}: larger than 4 MiB", path.string());
  }
  return text;
}

std::string read_token_file(const Path& path) {
  std::string token(trim(strip_bom(read_small_file(path))));
  if (token.empty() || has_control_character(token)) {
    throw Error("{}: expected one token in ASCII, on one line", path.string());
  }
  return token;
}

std::string_view strip_bom(std::string_view text) {
  constexpr std::string_view kBom = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kBom) ? kBom.size() : 0);
}

std::string get_environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace podgc
