// Steady-state CPU use and failover time.

#include <csignal>

#include "bench/benchmark_cluster.hpp"
#include "bench/benchmarks.hpp"
#include "support/generate.hpp"
#include "support/wait.hpp"

namespace podgc::test {

void bench_idle(BenchmarkCluster& bench) {
  const auto agent = bench.start_agent({"--leader-elect"});
  agent->wait_for_log("leading as");
  const double before = agent->process().usage().cpu_seconds;
  const Instant start = BootClock::now();
  sleep_for(80s);
  print_result("CPU of an idle leader, % of a core", "{:.3f}",
               100 * (agent->process().usage().cpu_seconds - before) / get_seconds_since(start));
}

void bench_failover() {
  BenchmarkCluster bench({.pods = 1000, .nodes = 10});
  SeededRandom rng(1);
  auto leader = bench.start_agent({"--leader-elect"});
  leader->wait_for_log("leading as");
  for (const int signal : {SIGTERM, SIGKILL}) {
    SampleSeries seconds;
    for (int round = 0; round < 3; ++round) {
      auto standby = bench.start_agent({"--leader-elect"});
      standby->wait_for_log("standing by");
      sleep_for(rng.draw_duration(4s));
      const Instant start = BootClock::now();
      leader->process().signal(signal);
      standby->wait_for_log("leading as");
      seconds.add(get_seconds_since(start));
      leader = std::move(standby);
    }
    print_result(signal == SIGTERM ? "a new leader after SIGTERM, s" : "a new leader after SIGKILL, s", "{}",
                 seconds.format_range());
  }
}

}  // namespace podgc::test
