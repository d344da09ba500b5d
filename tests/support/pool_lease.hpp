#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include <sys/un.h>

#include "base/file.hpp"

namespace podgc::test {

// The protocol between a test and podgc_pool (tests/pool), on a Unix socket. A connection is a lease: the
// pool sends a PoolGrant, then echoes each PoolCommand after it has run it. It destroys the control plane
// when the connection closes, unless the first command was Release.
enum class PoolCommand : char { Release, KillServer, StopEtcd };

struct ControlPlanePorts {
  std::uint16_t server = 0;
  std::uint16_t etcd_client = 0;
  std::uint16_t etcd_peer = 0;
};

struct PoolGrant {
  ControlPlanePorts ports;
  std::array<char, 1024> directory{};  // NUL-terminated
};

// Names the pool's directory, which has its socket and a link to the kube-apiserver that it runs.
inline constexpr const char* kPoolVariable = "PODGC_POOL";

[[nodiscard]] sockaddr_un get_pool_address(const Path& pool_directory);

// Exclusive use of a running control plane that is in its initial state.
class PoolLease {
 public:
  // Blocks until a control plane is free. Null if there is no pool, or if it does not run `server_program`.
  [[nodiscard]] static std::unique_ptr<PoolLease> acquire(const Path& server_program);

  PoolLease(const PoolLease&) = delete;
  PoolLease& operator=(const PoolLease&) = delete;
  ~PoolLease();

  [[nodiscard]] ControlPlanePorts get_ports() const { return grant_.ports; }
  [[nodiscard]] Path get_directory() const { return grant_.directory.data(); }
  void run_command(PoolCommand command) const;

 private:
  PoolLease();

  int socket_;
  PoolGrant grant_;
};

}  // namespace podgc::test
