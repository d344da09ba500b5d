#include "bench/benchmark_cluster.hpp"

#include "base/text.hpp"
#include "support/generate.hpp"
#include "support/wait.hpp"

namespace podgc::test {

PodSpec ClusterShape::make_pod(std::size_t number) const {
  SeededRandom rng(static_cast<std::uint32_t>(number));
  const std::size_t owner = rng.draw_index(owners);
  const std::string app = std::format("service-{}", owner);
  PodSpec spec =
      pod(std::format("{}-6d4b75cb6d-{:05x}", app, number), get_time_ago(1h + rng.draw_duration(24h * 30)))
          .in(std::format("team-{}", owner % namespaces))
          .on(std::format("node-{}", rng.draw_index(nodes)))
          .owned_by("ReplicaSet", app + "-6d4b75cb6d")
          .with_size(bytes);
  spec.labels = {{"app.kubernetes.io/name", app},
                 {"pod-template-hash", "6d4b75cb6d"},
                 {"tier", rng.pick({"web", "batch"})}};
  if (number % 100 < running_percent) return spec;
  return spec.ended(
      rng.pick({Cause::Evicted, Cause::Failed, Cause::Succeeded, Cause::Succeeded, Cause::Succeeded}));
}

BenchmarkCluster::BenchmarkCluster(const ClusterShape& shape) : shape_(shape) {
  std::vector<NodeSpec> nodes(shape.nodes);
  for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i].name = std::format("node-{}", i);
  cluster.seed_nodes(nodes);
  std::vector<PodSpec> pods;
  for (std::size_t i = 0; i < shape.pods; ++i) pods.push_back(shape.make_pod(i));
  terminated_ = static_cast<std::size_t>(std::ranges::count_if(pods, &PodSpec::is_terminated));
  cluster.seed_in_bulk(pods);
  cluster.start_server();
  cluster.grant_node_rules();
  start_agent()->wait_until_synced();
}

void BenchmarkCluster::add_excess_pods(std::size_t count) {
  cluster.seed_in_bulk(make_pods(pod("old", get_time_ago(24h * 90))
                                     .in(kExcessNamespace)
                                     .on("node-0")
                                     .ended(Cause::Evicted)
                                     .with_size(shape_.bytes),
                                 count));
  // A consistent list returns once the server's cache has caught up.
  cluster.admin().call_or_throw(Method::Get,
                                std::format("/api/v1/namespaces/{}/pods?limit=1", kExcessNamespace));
}

std::unique_ptr<RunningAgent> BenchmarkCluster::start_agent(const StringList& flags,
                                                            std::size_t extra_threshold) const {
  return std::make_unique<RunningAgent>(
      token_kubeconfig_,
      std::format("{{nodeRules: true, brake: 0, leaderElect: false, threshold: {}}}",
                  terminated_ + extra_threshold),
      flags);
}

std::unique_ptr<Process> BenchmarkCluster::start_peer(const StringList& flags,
                                                      std::size_t extra_threshold) const {
  return std::make_unique<Process>(
      cluster.make_built_in_collector_command(static_cast<std::int64_t>(terminated_ + extra_threshold)) +
      flags);
}

void BenchmarkCluster::wait_until_synced(Process& peer) {
  wait_or_throw([&] { return peer.err().contains(R"("Caches are synced" controller="GC")"); },
                "kube-controller-manager", 5min, 5ms);
}

void time_command(std::string_view label, const StringList& arguments, int runs) {
  const TempDirectory files;
  SampleSeries seconds;
  SampleSeries mebibytes;
  for (int i = 0; i < runs; ++i) {
    const Instant start = BootClock::now();
    // A child's own peak would include what it shared with this process when it was forked.
    run_or_throw(StringList{"time", "-f%M", "-o", files / "peak", get_program_path()} + arguments +
                     StringList{"--config=/dev/null"},
                 {.output = "/dev/null"});
    seconds.add(get_seconds_since(start));
    mebibytes.add(std::stod(read_file(files / "peak")) / 1024);
  }
  print_result(label, "{} s, {:.1f} MiB", seconds.format_range(), mebibytes.get_median());
}

}  // namespace podgc::test
