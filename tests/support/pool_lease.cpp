#include "support/pool_lease.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include "base/error.hpp"

namespace podgc::test {

sockaddr_un get_pool_address(const Path& pool_directory) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string path = pool_directory / "socket";
  if (path.size() >= sizeof address.sun_path) throw Error("{} is too long for a socket address", path);
  path.copy(address.sun_path, path.size());
  return address;
}

std::unique_ptr<PoolLease> PoolLease::acquire(const Path& server_program) {
  const Path pool_directory = get_environment_variable(kPoolVariable);
  if (pool_directory.empty() || !equivalent(pool_directory / "kube-apiserver", server_program))
    return nullptr;
  const sockaddr_un address = get_pool_address(pool_directory);
  std::unique_ptr<PoolLease> lease(new PoolLease());
  if (connect(lease->socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    throw_file_error(address.sun_path);
  if (recv(lease->socket_, &lease->grant_, sizeof(PoolGrant), 0) <= 0)
    throw Error("podgc_pool granted no control plane; see its stderr");
  return lease;
}

PoolLease::PoolLease() : socket_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)) {}

PoolLease::~PoolLease() {
  close(socket_);
}

void PoolLease::run_command(PoolCommand command) const {
  if (send(socket_, &command, sizeof command, MSG_NOSIGNAL) <= 0 ||
      recv(socket_, &command, sizeof command, 0) <= 0) {
    throw Error("podgc_pool did not acknowledge command {}", static_cast<int>(command));
  }
}

}  // namespace podgc::test
