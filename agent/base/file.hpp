#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace podgc {

using Path = std::filesystem::path;

// For unique_ptr: frees a C library's object with that library's function.
template <auto Free>
struct FreeWith {
  void operator()(auto* object) const { Free(object); }
};

using File = std::unique_ptr<std::FILE, FreeWith<&std::fclose>>;

// Throws an Error of the form "PATH: strerror(errno)".
[[noreturn]] void throw_file_error(const Path& path);

// False for an inaccessible file: skipping it could select another cluster or policy.
[[nodiscard]] bool is_absent(const Path& path);

[[nodiscard]] File open_for_reading(const Path& path);

// For a config, kubeconfig, certificate or token. Throws Error above 4 MiB.
[[nodiscard]] std::string read_small_file(const Path& path);

// Strips the byte order mark and surrounding whitespace. The token must be a single line.
[[nodiscard]] std::string read_token_file(const Path& path);

[[nodiscard]] std::string_view strip_bom(std::string_view text);

// Empty if unset.
[[nodiscard]] std::string get_environment_variable(const char* name);

}  // namespace podgc
