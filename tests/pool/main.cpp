// podgc_pool SIZE COMMAND...: runs COMMAND, and leases up to SIZE control planes to the tests that it starts.
// Starting kube-apiserver costs several times the CPU time of an average test. The servers are children of
// this process, so they end with it. With PODGC_POOL_VERBOSE set, it prints why it destroys a control plane.

#include <print>
#include <thread>

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.hpp"
#include "pool/reusable_control_plane.hpp"
#include "support/wait.hpp"

namespace podgc::test {
namespace {

// Empty if the connection is closed or the pool is stopping.
std::optional<PoolCommand> receive_command(int connection) {
  for (pollfd event{.fd = connection, .events = POLLIN}; poll(&event, 1, 200) <= 0;) {
    if (interrupted) return std::nullopt;
  }
  PoolCommand command{};
  return recv(connection, &command, sizeof command, 0) > 0 ? std::optional(command) : std::nullopt;
}

// Returns whether the test released the control plane with its processes still running.
bool serve_lease(int connection, ControlPlane& control_plane) {
  PoolGrant grant{.ports = control_plane.get_ports()};
  control_plane.files().path().string().copy(grant.directory.data(), grant.directory.size() - 1);
  send(connection, &grant, sizeof grant, MSG_NOSIGNAL);
  bool is_intact = true;
  while (const std::optional<PoolCommand> command = receive_command(connection)) {
    if (command == PoolCommand::KillServer) control_plane.kill_server();
    if (command == PoolCommand::StopEtcd) control_plane.stop_etcd();
    send(connection, &*command, sizeof(PoolCommand), MSG_NOSIGNAL);
    if (command == PoolCommand::Release && is_intact) return true;
    is_intact = false;
  }
  return false;
}

// Owns one control plane, which it starts on demand. Returns when `listener` is shut down.
void run_worker(int listener) {
  std::optional<ReusableControlPlane> control_plane;
  const auto run_or_destroy = [&](const auto& step) {
    try {
      if (control_plane) step();
    } catch (const std::exception& error) {
      if (!get_environment_variable("PODGC_POOL_VERBOSE").empty())
        std::println(stderr, "podgc_pool: destroying a control plane: {}", error.what());
      control_plane.reset();
    }
  };
  for (int connection = 0; (connection = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    run_or_destroy([&] { control_plane->prepare_for_lease(); });
    try {
      if (!control_plane && !interrupted) {
        control_plane.emplace();
        control_plane->prepare_for_lease();
      }
    } catch (const std::exception& error) {
      if (!interrupted) std::println(stderr, "podgc_pool: cannot start a control plane: {}", error.what());
      control_plane.reset();
    }
    run_or_destroy([&] {
      if (!serve_lease(connection, *control_plane)) throw Error("the test failed or stopped a server");
      control_plane->reset_state();
    });
    close(connection);
  }
}

// Returns the exit status, or 128 plus the signal number.
int run_command(char** command) {
  pid_t child = 0;
  if (errno = posix_spawnp(&child, command[0], nullptr, nullptr, command, environ); errno != 0)
    throw_file_error(command[0]);
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (interrupted) kill(child, SIGTERM);
    std::this_thread::sleep_for(100ms);
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

class Pool {
 public:
  explicit Pool(unsigned size) {
    create_symlink(absolute(Path(get_tool_path("kube-apiserver"))), directory_ / "kube-apiserver");
    const sockaddr_un address = get_pool_address(directory_.path());
    if (bind(listener_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        listen(listener_, SOMAXCONN) != 0) {
      throw_file_error(address.sun_path);
    }
    setenv(kPoolVariable, directory_.path().c_str(), 1);
    while (workers_.size() < size) workers_.emplace_back(run_worker, listener_);
  }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    interrupted = true;
    shutdown(listener_, SHUT_RDWR);
    workers_.clear();
    close(listener_);
  }

 private:
  TempDirectory directory_;
  int listener_ = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  std::vector<std::jthread> workers_;
};

}  // namespace
}  // namespace podgc::test

int main(int argc, char** argv) {
  using namespace podgc;
  return test::run_interruptibly([&] {
    const unsigned size = argc > 2 ? parse_number<unsigned>(argv[1]).value_or(0) : 0;
    if (size == 0) throw Error("usage: podgc_pool SIZE COMMAND...");
    const test::Pool pool(size);
    return test::run_command(&argv[2]);
  });
}
