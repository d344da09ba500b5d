// Loads that a real API server on the same machine cannot deliver.

#include <csignal>

#include "bench/benchmarks.hpp"
#include "bench/replay_server.hpp"
#include "cluster/agent_log.hpp"
#include "support/wait.hpp"

namespace podgc::test {
namespace {

std::size_t count_recoveries(const RunningAgent& agent) {
  return count_occurrences(agent.log(), "recovered state=pod_view");
}

// Most pods are tested against many rules before one matches, and no rule reaches its max.
std::string make_fifty_rules() {
  std::string rules = "rules:\n";
  for (int i = 1; i < 50; ++i) {
    const std::array matches{
        std::format("namespaces: ['team-*{0}', 'ci-{0}-*'], labels: tier=web", i),
        std::format("labels: 'app.kubernetes.io/name in (service-{0},api-{0}),tier!=db'", i),
        std::format("causes: [evicted, failed], ownerKinds: [CronJob], labels: team={}", i),
        std::format("reasons: [OOMKilled, 'OutOf*'], namespaceLabels: 'team={}'", i),
        std::format("exitCodes: [{0}, 137], ownerKinds: [Deployment], namespaceLabels: 'env{0}'", i)};
    rules += std::format("- {{name: r{}, match: {{{}}}, {}}}\n", i,
                         matches[static_cast<std::size_t>(i) % matches.size()],
                         i % 10 == 0 ? "keep: always" : "ttl: 365d, max: 100000, per: namespace");
  }
  return rules + "- {name: rest, exclude: {labels: debug}, ttl: 365d, max: 1000, per: workload}\n";
}

// A measurement is invalid if the agent missed events or logged a warning.
void check_all_events_processed(RunningAgent& agent, std::size_t terminated) {
  // The replayed events also delete pods that a keep rule covers.
  const auto is_unexpected = [](const std::string& warning) { return !warning.contains(" lost pod="); };
  if (!agent.wait_for_metric("podgc_terminated_pods", "", static_cast<double>(terminated)) ||
      std::ranges::any_of(get_warnings(agent.log()), is_unexpected)) {
    throw Error("the agent has {} terminated pods:\n{}", agent.get_metric("podgc_terminated_pods"),
                agent.log());
  }
}

}  // namespace

void bench_million() {
  for (const std::size_t pods : {100'000U, 1'000'000U}) {
    SampleSeries seconds;
    SampleSeries cpu;
    SampleSeries memory;
    SampleSeries relist;
    for (int round = 0; round < 3; ++round) {
      ReplayServer server({.pods = pods, .owners = pods / 20});
      const Instant start = BootClock::now();
      const auto agent = server.start_agent();
      seconds.add(get_seconds_since(start));
      const Usage synced = agent->process().usage();
      cpu.add(synced.cpu_seconds);
      memory.add(synced.peak_mib);
      server.expire_watch();
      wait_or_throw([&] { return count_recoveries(*agent) == 1; }, "the relist");
      relist.add(agent->process().usage().peak_mib / synced.resident_mib);
    }
    print_result(std::format("{} pods", pods), "{} s, {:.3g} s of CPU, {:.1f} MiB; a relist peaks at {:.2f}x",
                 seconds.format_range(), cpu.get_median(), memory.get_median(), relist.get_median());
  }
}

void bench_reload() {
  SampleSeries seconds;
  SampleSeries memory;
  for (int round = 0; round < 3; ++round) {
    ReplayServer server(ClusterShape{});
    const auto agent = server.start_agent();
    wait_or_throw([&] { return agent->get_metric("podgc_history_owed_pods") == 0; }, "the initial records");
    const double steady_mib = agent->process().usage().resident_mib;
    const Instant start = BootClock::now();
    agent->reload(
        "{nodeRules: true, leaderElect: false, threshold: 200000, rules: [{name: all, ttl: 365d}]}");
    for (const double expected : {1, 0}) {
      if (!agent->wait_for_metric("podgc_held", "new_policy", expected))
        throw Error("the policy was not compared:\n{}", agent->log());
    }
    seconds.add(get_seconds_since(start));
    memory.add(agent->process().usage().peak_mib / steady_mib);
  }
  print_result("a change of rules", "accepted after {} s; peak memory {} times the steady figure",
               seconds.format_range(), memory.format_range());
}

void bench_events() {
  constexpr std::size_t kEvents = 1'500'000;
  for (const std::string& rules : {std::string(), make_fifty_rules()}) {
    SampleSeries rates;
    for (int round = 0; round < 3; ++round) {
      const ClusterShape shape{.owners = 20'000};
      ReplayServer server(shape);
      const auto agent = server.start_agent(rules);
      const double before = agent->process().usage().cpu_seconds;
      server.send_events(kEvents);
      check_all_events_processed(*agent, shape.pods / 2);
      rates.add(kEvents / (agent->process().usage().cpu_seconds - before) / 1000);
    }
    print_result(rules.empty() ? "thousand events per CPU second" : "the same with 50 rules", "{}",
                 rates.format_range());
  }
}

void bench_storm() {
  // Of each 15 events, 2 are abnormal terminations.
  constexpr std::size_t kEventsPerInterval = 1500;
  constexpr std::size_t kIntervalCount = 200;
  const ClusterShape shape{.pods = 10'000};
  ReplayServer server(shape);
  const auto agent = server.start_agent();
  const double before = agent->process().usage().cpu_seconds;
  const Instant start = BootClock::now();
  double max_pending = 0;
  for (std::size_t interval = 1; interval <= kIntervalCount; ++interval) {
    server.send_events(kEventsPerInterval);
    if (interval % 10 == 0) max_pending = std::max(max_pending, agent->get_metric("podgc_history_owed_pods"));
    sleep_for(start + 100ms * interval - BootClock::now());
  }
  const double seconds = get_seconds_since(start);
  check_all_events_processed(*agent, shape.pods / 2);
  const Usage usage = agent->process().usage();
  const double lost = agent->get_metric("podgc_history_lost_pods_total");
  agent->process().stop(SIGTERM);
  const std::string records = run_or_throw({get_program_path(), "history", "--config=/dev/null", "-oname",
                                            "--history-dir", agent->history_directory()});
  print_result("abnormal terminations",
               "{} recorded in {:.1f} s, {} pending at most, {} lost; {:.0f}% of a core, {:.1f} MiB",
               count_occurrences(records, "\n"), seconds, max_pending, lost,
               100 * (usage.cpu_seconds - before) / seconds, usage.peak_mib);
}

void bench_scrape() {
  const ClusterShape shape{.namespaces = 5000, .owners = 20'011};
  ReplayServer server(shape);
  auto agent = server.start_agent();
  sleep_for(200ms);
  const auto record_scrape_time = [&](SampleSeries& milliseconds) {
    milliseconds.add(measure_milliseconds([&] { return agent->scrape(); }));
  };
  SampleSeries steady;
  for (int i = 0; i < 300; ++i) record_scrape_time(steady);
  print_result(std::format("5,000 namespaces, {} lines, ms", split_lines(agent->scrape()).size()), "{}",
               steady.format_percentiles());

  SampleSeries relisting;
  for (int round = 0; round < 10; ++round) {
    // Only an agent's first relist has no backoff.
    ReplayServer expiring_server(shape);
    agent = expiring_server.start_agent();
    expiring_server.expire_watch();
    agent->wait_for_log("degraded state=pod_view");
    while (count_recoveries(*agent) == 0) record_scrape_time(relisting);
    agent.reset();
  }
  print_result("the same during a relist, ms", "{}", relisting.format_percentiles());
}

void bench_churn() {
  const ClusterShape shape{.pods = 30'000};
  ReplayServer server(shape, true);
  const auto agent = server.start_agent("rules: [{name: all, ttl: 365d, max: 1000, per: owner}]");
  for (int millions = 2; millions <= 10; millions += 2) {
    server.send_events(2'000'001);
    check_all_events_processed(*agent, shape.pods / 2);
    print_result(std::format("after {} million events", millions), "{:.1f} MiB, {} lines in a scrape",
                 agent->process().usage().resident_mib, split_lines(agent->scrape()).size());
  }
}

}  // namespace podgc::test
