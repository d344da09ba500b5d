#pragma once

#include <cstdint>
#include <string>

#include "base/file.hpp"

namespace podgc {

// Option structs that config/ populates and that its sibling directories read.

// In pods. A negative `per_second` means no limit.
struct Rate {
  double per_second = 200;
  std::int64_t burst = 200;
  bool operator==(const Rate&) const = default;
};

struct KubeconfigOptions {
  Path file;            // empty: KUBECONFIG, else ~/.kube/config, else in-cluster
  std::string context;  // empty: current-context
  Path service_account = "/var/run/secrets/kubernetes.io/serviceaccount";
  bool operator==(const KubeconfigOptions&) const = default;
};

struct ServerOptions {
  std::string listen = "127.0.0.1:10357";
  Path certificate_file;
  Path key_file;
  Path token_file;
  bool operator==(const ServerOptions&) const = default;
};

struct HistoryOptions {
  Path directory;
  std::uint64_t max_bytes = 256 << 20;
  bool operator==(const HistoryOptions&) const = default;
};

}  // namespace podgc
