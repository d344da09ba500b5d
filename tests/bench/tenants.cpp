#include "bench/benchmark_cluster.hpp"
#include "bench/benchmarks.hpp"
#include "bench/statistics.hpp"
#include "support/wait.hpp"

namespace podgc::test {

void bench_tenants() {
  const ClusterShape shape{.namespaces = 5000};
  BenchmarkCluster bench(shape);
  RunningAgent agent(bench.cluster.get_agent_kubeconfig(),
                     "{threshold: 0, brake: 0, leaderElect: false, rules: [{name: dev, match: "
                     "{namespaceLabels: env=dev}, ttl: 1h}]}");
  agent.wait_until_synced();
  SampleSeries milliseconds;
  for (int i = 0; i < 20; ++i) {
    const std::string ns = std::format("team-{}", i);
    const std::size_t before = bench.cluster.pod_count(ns);
    sleep_for(4s);
    milliseconds.add(measure_milliseconds([&] {
      bench.cluster.admin().call_or_throw(Method::Patch, "/api/v1/namespaces/" + ns,
                                          i % 2 == 0 ? R"({"metadata":{"labels":{"env":"dev"}}})"
                                                     : R"({"metadata":{"annotations":{"podgc/ttl":"0"}}})");
      wait_or_throw([&] { return bench.cluster.pod_count(ns) < before; }, "a deletion", 1min, 5ms);
    }));
  }
  print_result("a Namespace's change to its first pod gone, ms", "{}; {} relists",
               milliseconds.format_range(), agent.get_metric("podgc_relists_total"));
}

void bench_config() {
  const TempDirectory files;
  for (const int shared : {0, 220}) {
    std::string text = "rules:\n";
    for (int rule = 0; rule < 1000; ++rule) {
      text += std::format("- {{name: r{0}, max: 1, match: {{namespaces: [z{0}", rule);
      for (int i = 0; i < 220; ++i) text += std::format(",n{}", i < shared ? i : (rule % 5 * 1000) + i);
      text += "]}}\n";
    }
    const StringList check{get_program_path(), "check", "--offline", "--config",
                           files.write("podgc.yaml", text)};
    print_result(std::format("1,000 rules of 221 namespaces, {} in all, ms", shared), "{:.0f}",
                 measure_milliseconds([&] { return run_or_throw(check); }));
  }
}

}  // namespace podgc::test
