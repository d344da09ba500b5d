#include "bench/benchmark_cluster.hpp"
#include "bench/benchmarks.hpp"
#include "bench/statistics.hpp"
#include "cluster/haproxy.hpp"
#include "support/kubeconfig.hpp"

namespace podgc::test {
namespace {

constexpr Duration kSampleDuration = 2min;
constexpr std::size_t kTerminationsPerSecond = 5;

struct ServerLoad {
  double requests = 0;
  double lists = 0;
  double bytes = 0;
};

// Reads the API server's own counters. The pods are written directly to etcd, and so add no request.
ServerLoad get_server_load(BenchmarkCluster& bench, const Proxy& proxy) {
  ServerLoad load{.bytes = static_cast<double>(proxy.get_bytes_from_server())};
  const std::string scrape = bench.cluster.admin().call_or_throw(Method::Get, "/metrics");
  for (const char* resource : {"pods", "nodes", "namespaces", "configmaps"})
    load.requests +=
        sum_metric(scrape, "apiserver_request_total", std::format(R"(,resource="{}")", resource));
  load.lists = sum_metric(scrape, "apiserver_request_total",
                          R"(resource="pods",scope="cluster",subresource="",verb="LIST")");
  return load;
}

void report_daily_load(BenchmarkCluster& bench, const Proxy& proxy, std::string_view collector_name) {
  const ServerLoad before = get_server_load(bench, proxy);
  const Instant start = BootClock::now();
  for (std::size_t second = 0; 1s * second < kSampleDuration; ++second) {
    PodSpec terminated_pod = pod(std::format("{}-{}", collector_name, second), get_time_ago(10s))
                                 .in("arrivals")
                                 .on("node-0")
                                 .ended(Cause::Succeeded)
                                 .with_size(2600);
    terminated_pod.written = get_time_ago(0s);
    bench.cluster.seed(make_pods(terminated_pod, kTerminationsPerSecond));
    sleep_for(start + 1s * (second + 1) - BootClock::now());
  }
  const ServerLoad after = get_server_load(bench, proxy);
  constexpr double kScale = 24h / kSampleDuration;
  print_result(std::format("{}, scaled to a day", collector_name),
               "{:.0f} requests, {:.2f} GB, {:.0f} pages of pod lists",
               kScale * (after.requests - before.requests), kScale * (after.bytes - before.bytes) / 1e9,
               kScale * (after.lists - before.lists));
}

}  // namespace

void bench_day() {
  BenchmarkCluster bench({.pods = 20'000});
  const Haproxy balancer = Haproxy::start_tcp_balancer({bench.cluster.port()}, "35s");
  const Proxy proxy(balancer.port());
  const TempDirectory files;
  const Path access = files.write(
      "kubeconfig", format_kubeconfig(bench.cluster.cluster(proxy.url()), ControlPlane::get_admin_user()));
  {
    RunningAgent agent(access, "{nodeRules: true, brake: 0, leaderElect: false}");
    agent.wait_until_synced();
    agent.wait_until_settled();
    report_daily_load(bench, proxy, "podgc");
  }
  const auto peer = bench.start_peer({"--kubeconfig=" + access.string()});
  BenchmarkCluster::wait_until_synced(*peer);
  report_daily_load(bench, proxy, "peer");
}

}  // namespace podgc::test
