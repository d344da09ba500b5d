#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "base/time.hpp"
#include "support/files.hpp"

namespace podgc::test {

using StringList = std::vector<std::string>;

[[nodiscard]] inline StringList operator+(StringList first, const StringList& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

struct ProcessOptions {
  // NAME=value. Only PATH is inherited, and HOME is empty, so the child cannot find the user's kubeconfig.
  StringList environment;
  Path input = "/dev/null";
  Path output;  // empty: kept for out()
  Path errors;  // empty: kept for err()
};

struct Usage {
  double cpu_seconds = 0;
  double peak_mib = 0;
  double resident_mib = 0;
};

// A child that is killed with this object, or with this process.
class Process {
 public:
  explicit Process(const StringList& command, const ProcessOptions& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t id() const { return id_; }
  void signal(int number) const;
  [[nodiscard]] bool running();
  // The exit status, or 128 plus the signal.
  int wait(Duration timeout = 120s);
  int stop(int signal_number);

  [[nodiscard]] std::string out() const { return read_file(files_ / "out"); }
  [[nodiscard]] std::string err() const { return read_file(files_ / "err"); }
  // Cumulative. The process must be running.
  [[nodiscard]] Usage usage() const;

 private:
  TempDirectory files_;
  pid_t id_ = 0;
  std::optional<int> status_;
};

struct Result {
  int status = 0;
  std::string out;
  std::string err;
};

[[nodiscard]] Result run(const StringList& command, const ProcessOptions& options = {});
// Returns stdout. Throws unless the exit status is 0.
std::string run_or_throw(const StringList& command, const ProcessOptions& options = {});

// A loopback port that no other test, in any process, will be given.
[[nodiscard]] std::uint16_t reserve_port();

}  // namespace podgc::test
