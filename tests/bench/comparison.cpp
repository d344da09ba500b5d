// Compares podgc with kube-controller-manager (the peer). They run alternately on one cluster.

#include <print>

#include "bench/benchmark_cluster.hpp"
#include "bench/benchmarks.hpp"
#include "support/generate.hpp"
#include "support/wait.hpp"

namespace podgc::test {
namespace {

// Each agent here starts with an empty history, and so has a fifth of the pods to record.
void wait_until_recorded(RunningAgent& agent) {
  agent.wait_until_synced();
  if (!agent.wait_for_metric("podgc_history_owed_pods", "", 0))
    throw Error("timeout waiting for podgc_history_owed_pods to reach 0");
}

struct SyncSamples {
  void add(Instant start, const Process& process) {
    seconds.add(get_seconds_since(start));
    const Usage usage = process.usage();
    cpu.add(usage.cpu_seconds);
    memory.add(usage.peak_mib);
  }

  SampleSeries seconds;
  SampleSeries cpu;
  SampleSeries memory;
};

void compare_sync(BenchmarkCluster& bench, int rounds) {
  SyncSamples podgc_samples;
  SyncSamples peer_samples;
  for (int round = 0; round < rounds; ++round) {
    {
      const Instant start = BootClock::now();
      const auto agent = bench.start_agent();
      wait_or_throw([&] { return agent->log().contains("synced"); }, "podgc", 5min, 5ms);
      podgc_samples.add(start, agent->process());
    }
    const Instant start = BootClock::now();
    const auto peer = bench.start_peer();
    BenchmarkCluster::wait_until_synced(*peer);
    peer_samples.add(start, *peer);
  }
  print_comparison("peak memory, MiB", podgc_samples.memory, peer_samples.memory, Better::Less);
  print_comparison("CPU to sync, s", podgc_samples.cpu, peer_samples.cpu, Better::Less);
  print_comparison("time to sync, s", podgc_samples.seconds, peer_samples.seconds, Better::Less);
}

struct DeletionSamples {
  // Measures from the collector's start_message until the last excess pod is removed from etcd.
  void add(BenchmarkCluster& bench, std::size_t count, const Process& collector,
           std::string_view start_message) {
    wait_or_throw([&] { return collector.err().contains(start_message); }, start_message, 5min, 5ms);
    const auto get_cpu_seconds = [&] {
      return std::array{collector.usage().cpu_seconds, bench.cluster.server().usage().cpu_seconds};
    };
    const auto before = get_cpu_seconds();
    const Instant start = BootClock::now();
    wait_or_throw([&] { return bench.cluster.pod_count(BenchmarkCluster::kExcessNamespace) == 0; },
                  "the backlog to be deleted", 10min, 100ms);
    const auto pods = static_cast<double>(count);
    rate.add(pods / get_seconds_since(start));
    const auto after = get_cpu_seconds();
    collector_cpu.add(1000 * (after[0] - before[0]) / pods);
    server_cpu.add(1000 * (after[1] - before[1]) / pods);
  }

  void add_agent(BenchmarkCluster& bench, std::size_t count, const StringList& flags) {
    bench.add_excess_pods(count);
    const auto agent = bench.start_agent(flags);
    const auto get_request_count = [&] {
      const std::string scrape = agent->scrape();
      return sum_metric(scrape, "podgc_api_requests_total", "\"get\"") +
             sum_metric(scrape, "podgc_api_requests_total", "\"list\"") +
             sum_metric(scrape, "podgc_api_requests_total", "\"delete\"");
    };
    add(bench, count, agent->process(), "synced");
    agent->wait_until_settled();
    requests.add(get_request_count() / static_cast<double>(count));
    memory.add(agent->process().usage().peak_mib);
  }

  void add_peer(BenchmarkCluster& bench, std::size_t count, const StringList& flags) {
    bench.add_excess_pods(count);
    add(bench, count, *bench.start_peer(flags), "Garbage collecting pods");
  }

  void report_cpu(std::string_view collector_name) const {
    print_result(std::format("CPU for each pod: {}, ms", collector_name), "{:.2f}, and {} in kube-apiserver",
                 collector_cpu.get_median(), server_cpu.format_range());
  }

  SampleSeries rate;
  SampleSeries collector_cpu;
  SampleSeries server_cpu;
  SampleSeries memory;
  SampleSeries requests;  // for each pod, with the first list's
};

void compare_unthrottled(BenchmarkCluster& bench, std::size_t count) {
  std::println(" {} pods", count);
  DeletionSamples with_history;
  DeletionSamples without_history;
  DeletionSamples peer_samples;
  for (int round = 0; round < 5; ++round) {
    without_history.add_agent(bench, count, {"--kube-api-qps=-1", "--no-history"});
    peer_samples.add_peer(bench, count, {"--kube-api-qps=1000000", "--kube-api-burst=1000000"});
    with_history.add_agent(bench, count, {"--kube-api-qps=-1"});
  }
  print_comparison("unthrottled with --no-history, pods/s", without_history.rate, peer_samples.rate,
                   Better::More);
  print_comparison("unthrottled with history, pods/s", with_history.rate, peer_samples.rate, Better::More);
  without_history.report_cpu("podgc --no-history");
  with_history.report_cpu("podgc");
  peer_samples.report_cpu("peer");
}

// Measures the latency of another client's GET of a pod, every 10 ms.
SampleSeries measure_get_latency(BenchmarkCluster& bench, const auto& should_continue) {
  const PodSpec spec = ClusterShape{}.make_pod(0);
  const std::string target = std::format("/api/v1/namespaces/{}/pods/{}", spec.ns, spec.name);
  SampleSeries milliseconds;
  for (; should_continue(); sleep_for(10ms))
    milliseconds.add(
        measure_milliseconds([&] { return bench.cluster.admin().call_or_throw(Method::Get, target); }));
  return milliseconds;
}

void report_get_latency(BenchmarkCluster& bench) {
  const auto make_timer = [] { return [end = BootClock::now() + 20s] { return BootClock::now() < end; }; };
  print_result("another client's GET while idle, ms", "{}",
               measure_get_latency(bench, make_timer()).format_percentiles());
  bench.add_excess_pods(4400);
  const auto agent = bench.start_agent();
  agent->wait_for_log("deleted pod");
  print_result("another client's GET during deletions, ms", "{}",
               measure_get_latency(bench, make_timer()).format_percentiles());
  agent->wait_until_settled();
}

// With the cluster at the threshold, terminates one more pod and measures the time until the oldest is
// removed from etcd.
SampleSeries measure_reaction_times(BenchmarkCluster& bench, std::size_t count, Duration max_delay) {
  constexpr const char* kArrivals = "arrivals";
  SeededRandom rng(1);
  SampleSeries milliseconds;
  for (std::size_t remaining = count; remaining > 0; --remaining) {
    sleep_for(rng.draw_duration(max_delay));
    PodSpec arrival = pod(std::format("job-{}", remaining), get_time_ago(1s))
                          .in(kArrivals)
                          .ended(Cause::Succeeded)
                          .with_size(2600);
    arrival.written = get_time_ago(0s);
    // As a lease's renewal does, this moves etcd's revision past the last pod event.
    bench.cluster.seed_nodes({{"node-0"}});
    milliseconds.add(measure_milliseconds([&] {
      bench.cluster.seed({arrival});
      wait_or_throw([&] { return bench.cluster.pod_count(BenchmarkCluster::kExcessNamespace) < remaining; },
                    "a deletion", 1min, max_delay / 200);
    }));
  }
  bench.cluster.remove_pods(kArrivals);
  return milliseconds;
}

}  // namespace

void bench_sync(BenchmarkCluster& bench) {
  compare_sync(bench, 5);
  const auto agent = bench.start_agent();
  wait_until_recorded(*agent);
  const Usage usage = agent->process().usage();
  print_result("podgc, after recording all listed terminations", "{:.1f} MiB, {:.2f} s of CPU",
               usage.peak_mib, usage.cpu_seconds);
}

void bench_shapes() {
  for (const auto& [name, shape] : std::initializer_list<std::pair<const char*, ClusterShape>>{
           {"20,000 pods of 20 KB", {.pods = 20'000, .bytes = 20'000}},
           {"95% running", {.running_percent = 95}},
           {"one namespace", {.namespaces = 1}},
           {"100,000 owners, all pods terminated", {.running_percent = 0, .owners = 100'000}}}) {
    std::println(" {}", name);
    BenchmarkCluster bench(shape);
    compare_sync(bench, 3);
  }
}

void bench_drain(BenchmarkCluster& bench) {
  // Each run takes 20 s, so that the initial burst has the same weight in both.
  DeletionSamples podgc_samples;
  DeletionSamples peer_samples;
  podgc_samples.add_agent(bench, 4000, {});
  peer_samples.add_peer(bench, 400, {});
  print_comparison("default settings, pods/s", podgc_samples.rate, peer_samples.rate, Better::More);
  print_result("requests for each of those 4,000 pods", "{:.3f}", podgc_samples.requests.get_median());
  print_result("podgc's peak memory during those deletions, MiB", "{:.1f}",
               podgc_samples.memory.get_median());
  report_get_latency(bench);
  compare_unthrottled(bench, 10'000);
}

void bench_reaction(BenchmarkCluster& bench) {
  constexpr std::size_t kPodgcSampleCount = 300;
  constexpr std::size_t kPeerSampleCount = 5;
  {
    bench.add_excess_pods(kPodgcSampleCount);
    const auto agent = bench.start_agent({}, kPodgcSampleCount);
    wait_until_recorded(*agent);
    print_result("over the threshold to pod gone: podgc, ms", "{}",
                 measure_reaction_times(bench, kPodgcSampleCount, 200ms).format_percentiles());
  }
  bench.add_excess_pods(kPeerSampleCount);
  const auto peer = bench.start_peer({}, kPeerSampleCount);
  BenchmarkCluster::wait_until_synced(*peer);
  print_result("over the threshold to pod gone: peer, ms", "{}",
               measure_reaction_times(bench, kPeerSampleCount, 20s).format_range());
}

}  // namespace podgc::test
