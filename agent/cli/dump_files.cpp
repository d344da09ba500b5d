#include "cli/dump_files.hpp"

#include <set>

#include <unistd.h>
#include <zlib.h>

#include "base/file.hpp"
#include "cli/terminal.hpp"
#include "codec/pod_dump.hpp"

namespace podgc {
namespace {

using OnPod = std::function<void(const PodView&)>;

std::size_t read_dump_file(const std::string& path, const OnPod& on_pod) {
  const std::string name = path == "-" ? "standard input" : path;
  const std::unique_ptr<gzFile_s, FreeWith<&gzclose>> file(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb")
                                                                       : gzopen(path.c_str(), "rbe"));
  if (!file) throw_file_error(name);
  const ByteSource read = [&](std::span<char> buffer) {
    const std::size_t size = gzfread(buffer.data(), 1, buffer.size(), file.get());
    int error = Z_OK;
    gzerror(file.get(), &error);
    if (error == Z_ERRNO) throw_file_error(name);
    if (error != Z_OK) throw Error("{}: the gzip data is corrupt or truncated", name);
    return size;
  };
  return read_pod_dump(read, name, on_pod);
}

Path strip_gz_extension(Path file) {
  return to_lower(file.extension().native()) == ".gz" ? file.replace_extension() : file;
}

// Does not follow symlinks to directories. Prints a warning for each unreadable entry.
void find_dump_files(const Path& directory, std::set<Path>& files) {
  const auto warn = [](const Path& path, const std::error_code& error) {
    print_message(std::format("Skipped {}: {}", path.string(), error.message()));
  };
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(directory, error)) {
    std::error_code status_error;
    const std::filesystem::file_status status = entry.status(status_error);
    const std::string type = to_lower(strip_gz_extension(entry.path()).extension().native());
    if (status_error) {
      warn(entry.path(), status_error);
    } else if (is_directory(status) && !entry.is_symlink()) {
      find_dump_files(entry.path(), files);
    } else if (is_regular_file(status) && (type == ".json" || type == ".yaml" || type == ".yml")) {
      files.insert(entry.path());
    }
  }
  if (error) warn(directory, error);
}

// A support bundle contains unrelated files, so an error is fatal only if the file has pods or is named for
// pods.
std::size_t read_dump_directory(const Path& directory, const OnPod& on_pod) {
  std::set<Path> files;
  find_dump_files(directory, files);
  std::size_t non_pod_count = 0;
  std::vector<std::string> read_errors;
  for (const Path& file : files) {
    bool is_pod_file = strip_gz_extension(file).stem() == "pods" || file.parent_path().filename() == "pods";
    try {
      non_pod_count += read_dump_file(file, [&](const PodView& pod) {
        is_pod_file = true;
        on_pod(pod);
      });
    } catch (const Error& error) {
      if (is_pod_file) throw;
      read_errors.emplace_back(error.what());
    }
  }
  if (read_errors.size() == files.size())
    throw Error("{}: the directory has no JSON or YAML file of Kubernetes objects", directory.string());
  if (!read_errors.empty())
    print_message(std::format("Skipped {}, such as {}", format_count(read_errors.size(), "other file"),
                              read_errors.front()));
  return non_pod_count;
}

}  // namespace

void read_dump_files(std::span<const std::string> names, const OnPod& on_pod) {
  std::size_t non_pod_count = 0;
  for (const std::string& name : names) {
    std::error_code ignored;
    non_pod_count += name != "-" && std::filesystem::is_directory(name, ignored)
                         ? read_dump_directory(name, on_pod)
                         : read_dump_file(name, on_pod);
  }
  if (non_pod_count > 0)
    print_message(std::format("Skipped {} of other kinds.", format_count(non_pod_count, "object")));
}

}  // namespace podgc
