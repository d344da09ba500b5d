#pragma once

#include <memory>

#include "bench/statistics.hpp"
#include "support/control_plane.hpp"
#include "support/kubeconfig.hpp"
#include "support/running_agent.hpp"

namespace podgc::test {

struct ClusterShape {
  std::size_t pods = 100'000;
  std::size_t bytes = 2600;
  std::size_t running_percent = 50;
  std::size_t namespaces = 200;
  std::size_t owners = 5000;
  std::size_t nodes = 1000;

  // Deterministic for a given number. A fifth of the terminated pods are evicted.
  [[nodiscard]] PodSpec make_pod(std::size_t number) const;
};

// A real control plane with pods of one shape on nodes that exist, and podgc's permissions for the node
// rules.
class BenchmarkCluster {
 public:
  explicit BenchmarkCluster(const ClusterShape& shape);

  // add_excess_pods creates evicted pods in this namespace, which are first in deletion order.
  static constexpr const char* kExcessNamespace = "surplus";
  void add_excess_pods(std::size_t count);

  // Both keep as many terminated pods as the shape has, plus `extra_threshold`.
  [[nodiscard]] std::unique_ptr<RunningAgent> start_agent(const StringList& flags = {},
                                                          std::size_t extra_threshold = 0) const;
  [[nodiscard]] std::unique_ptr<Process> start_peer(const StringList& flags = {},
                                                    std::size_t extra_threshold = 0) const;
  static void wait_until_synced(Process& peer);

  ControlPlane cluster{{.audit = false, .start = false, .is_tuned_for_tests = false}};

 private:
  ClusterShape shape_;
  TempDirectory files_;
  // A token, as the peer uses: the API server would verify a client certificate on every request.
  Path token_kubeconfig_ =
      files_.write("kubeconfig", format_kubeconfig(cluster.cluster(), "token: podgc-token"));
  std::size_t terminated_ = 0;
};

// Runs podgc, and reports its time and its peak memory.
void time_command(std::string_view label, const StringList& arguments, int runs = 5);

}  // namespace podgc::test
