#include "support/process.hpp"

#include <csignal>
#include <format>
#include <random>

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.hpp"
#include "support/wait.hpp"

namespace podgc::test {
namespace {

std::vector<char*> make_pointer_array(StringList& strings) {
  std::vector<char*> pointers;
  for (std::string& string_value : strings) pointers.push_back(string_value.data());
  pointers.push_back(nullptr);
  return pointers;
}

double parse_status_mib(std::string_view status, std::string_view key) {
  const std::string_view value_text = trim(status.substr(status.find(key) + key.size()));
  return parse_number<double>(value_text.substr(0, value_text.find(' '))).value() / 1024;
}

// Returns the descriptor, or -1.
template <class Address>
int bind_socket(int family, const Address& address) {
  const int descriptor = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (bind(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return descriptor;
  close(descriptor);
  return -1;
}

}  // namespace

Process::Process(const StringList& command, const ProcessOptions& options) {
  StringList arguments = command;
  // If a variable occurs twice, getenv returns the first value.
  StringList variables =
      options.environment + StringList{"PATH=" + get_environment_variable("PATH"),
                                       "HOME=" + files_.path().string(), "TSAN_OPTIONS=halt_on_error=1"};
  const std::vector<char*> argv = make_pointer_array(arguments);
  const std::vector<char*> envp = make_pointer_array(variables);
  const Path output = options.output.empty() ? files_ / "out" : options.output;
  const Path errors = options.errors.empty() ? files_ / "err" : options.errors;

  id_ = fork();
  if (id_ < 0) throw_file_error(command[0]);
  if (id_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // A new session gets no SIGINT from the terminal, so on Ctrl-C the parent stops its children in order.
  setsid();
  dup2(open(options.input.c_str(), O_RDONLY), STDIN_FILENO);
  dup2(open(output.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600), STDOUT_FILENO);
  dup2(open(errors.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600), STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  execvpe(argv[0], argv.data(), envp.data());
  perror(argv[0]);
  _exit(127);
}

Process::~Process() {
  if (status_) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

void Process::signal(int number) const {
  if (!status_) kill(id_, number);
}

bool Process::running() {
  if (int status = 0; !status_ && waitpid(id_, &status, WNOHANG) == id_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !status_;
}

int Process::wait(Duration timeout) {
  const Instant deadline = BootClock::now() + timeout;
  while (running()) {
    if (interrupted) throw Error("interrupted");
    if (BootClock::now() > deadline) throw Error("timeout waiting for process {} to exit:\n{}", id_, err());
    // Returns as soon as the process exits, which the benchmarks rely on.
    pollfd exit_event{.fd = static_cast<int>(syscall(SYS_pidfd_open, id_, 0)), .events = POLLIN};
    poll(&exit_event, 1, 50);
    close(exit_event.fd);
  }
  return status_.value_or(0);
}

int Process::stop(int signal_number) {
  signal(signal_number);
  return wait();
}

Usage Process::usage() const {
  clockid_t clock{};
  timespec cpu{};
  if (clock_getcpuclockid(id_, &clock) != 0 || clock_gettime(clock, &cpu) != 0)
    throw Error("cannot read the CPU clock of process {}", id_);
  const std::string status = read_file(std::format("/proc/{}/status", id_));
  return {.cpu_seconds = to_seconds(std::chrono::seconds(cpu.tv_sec) + Duration(cpu.tv_nsec)),
          .peak_mib = parse_status_mib(status, "VmHWM:"),
          .resident_mib = parse_status_mib(status, "VmRSS:")};
}

Result run(const StringList& command, const ProcessOptions& options) {
  Process process(command, options);
  const int status = process.wait();
  return {status, process.out(), process.err()};
}

std::string run_or_throw(const StringList& command, const ProcessOptions& options) {
  Result result = run(command, options);
  if (result.status != 0)
    throw Error("{}: exit {}\n{}{}", join(command, " "), result.status, result.out, result.err);
  return std::move(result.out);
}

std::uint16_t reserve_port() {
  std::random_device random;
  while (true) {
    // Below the ephemeral range. The abstract socket stays open, and is the lock on the number.
    const auto port = static_cast<std::uint16_t>(15'000 + (random() % 15'000));
    sockaddr_un lock{.sun_family = AF_UNIX};
    std::format_to(&lock.sun_path[1], "podgc-test-port-{}", port);
    if (bind_socket(AF_UNIX, lock) < 0) continue;
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (close(bind_socket(AF_INET, address)) == 0) return port;
  }
}

}  // namespace podgc::test
