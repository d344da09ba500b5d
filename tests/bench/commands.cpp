// Latency of the interactive commands.

#include <fstream>
#include <print>

#include "base/abseil.hpp"
#include "bench/benchmark_cluster.hpp"
#include "bench/benchmarks.hpp"
#include "codec/objects.hpp"
#include "history/record.hpp"
#include "history/recovery.hpp"
#include "history/saved_logs.hpp"
#include "history/store.hpp"
#include "support/encode.hpp"

namespace podgc::test {
namespace {

void save_logs(const Path& directory, std::size_t pods) {
  HistoryStore store({directory, 1U << 30U}, SegmentKind::Logs);
  std::string lines;
  for (std::size_t i = 0; i < pods; ++i) {
    std::string text;
    for (std::size_t line = 0; line < 20; ++line)
      text += std::format("request {} failed: upstream timed out\n", i * line);
    lines += format_log_line(
        {get_time_ago(0s), std::to_string(i), "shop", std::format("web-{}", i), "main", text});
    if (i % 500 != 0 && i + 1 != pods) continue;
    store.append(std::exchange(lines, {}));
    store.compact_segments();
  }
}

void time_live_commands(BenchmarkCluster& bench, std::size_t pods) {
  const TempDirectory history;
  const StringList access{"--kubeconfig", bench.cluster.get_agent_kubeconfig(), "--history-dir",
                          history.path()};
  time_command("plan", StringList{"plan"} + access);
  time_command("plan --causes succeeded -o json",
               StringList{"plan", "--causes=succeeded", "-ojson"} + access);
  time_command("check", StringList{"check"} + access);
  time_command("top", {"top", "--kubeconfig", bench.cluster.get_agent_kubeconfig()});
  bench.add_excess_pods(10);
  time_command("explain", StringList{"explain", "surplus/old-00000"} + access);
  time_command("sweep of 10 pods", StringList{"sweep", "--yes", "--older-than=60d"} + access, 1);
  time_command("history of those", {"history", "--history-dir", history.path()});
  save_logs(history.path(), pods);
  time_command("logs, among as many pods' logs", {"logs", "shop/web-5", "--history-dir", history.path()});
  const auto leader = bench.start_agent({"--leader-elect"});
  leader->wait_for_log("leading as");
  time_command("status", {"status", "--kubeconfig", bench.cluster.get_agent_kubeconfig()});
  time_command("pause", {"pause", "--for=1h", "--reason=a benchmark", "--kubeconfig",
                         bench.cluster.get_agent_kubeconfig()});
  time_command("resume", {"resume", "--kubeconfig", bench.cluster.get_agent_kubeconfig()}, 1);
}

// Writes a dump that repeats the items of kubectl's output `times` times, with unique pod names.
Path repeat_dump(const TempDirectory& files, const std::string& dump, std::size_t times) {
  const bool json = dump.starts_with('{');
  const std::size_t begin = dump.find('\n', dump.find("items")) + 1;
  const std::size_t end = dump.rfind(json ? "\n    ]" : "\nkind: List");
  const std::string items = dump.substr(begin, end - begin);
  std::ofstream file(files / "dump");
  file << dump.substr(0, begin);
  for (std::size_t i = 0; i < times; ++i) {
    if (i > 0) file << (json ? ",\n" : "\n");
    file << absl::StrReplaceAll(items, {{"service-", std::format("service-{}-", i)}});
  }
  file << dump.substr(end);
  return files / "dump";
}

void write_history(const Path& directory, std::size_t pods) {
  HistoryStore store({directory, 1U << 30U});
  std::string lines;
  PodView view;
  for (std::size_t i = 1; i <= pods; ++i) {
    const Timestamp time = get_time_ago(1s * (pods - i));
    const PodSpec spec =
        ClusterShape{.running_percent = 0}.make_pod(i).with_finish_time(time - Timestamp::duration(60));
    const std::string message = encode(spec);
    decode_pod(message, view);
    lines += format_evidence_line(view, decode_containers(message),
                                  {get_cause(view), Trigger::Threshold, "", spec.finished}, time);
    lines += format_outcome_line(spec.ns, spec.name, spec.uid, Outcome::Deleted, "", time);
    if (i % 500 != 0 && i != pods) continue;
    store.append(std::exchange(lines, {}));
    store.compact_segments();
  }
}

}  // namespace

void bench_commands(BenchmarkCluster& shared_cluster) {
  {
    std::println(" 10 pods");
    BenchmarkCluster bench({.pods = 10, .running_percent = 5, .nodes = 1});
    time_live_commands(bench, 10);
  }
  std::println(" 100,000 pods");
  time_live_commands(shared_cluster, 100'000);
}

void bench_sweep() {
  BenchmarkCluster bench({.pods = 0, .nodes = 1});
  const TempDirectory history;
  const auto time_sweep = [&](SampleSeries& seconds, const auto& sweep) {
    bench.add_excess_pods(1000);
    seconds.add(measure_milliseconds(sweep) / 1000);
    if (bench.cluster.pod_count() != 0)
      throw Error("expected 0 pods after the sweep, found {}", bench.cluster.pod_count());
  };
  const auto make_sweep = [&](const StringList& flags) {
    return [&, flags] {
      run_or_throw(StringList{get_program_path(), "sweep", "--yes", "--causes=evicted", "--config=/dev/null",
                              "--history-dir", history.path(), "--kubeconfig",
                              bench.cluster.get_admin_kubeconfig()} +
                   flags);
    };
  };
  SampleSeries by_default;
  SampleSeries unthrottled;
  SampleSeries without_history;
  SampleSeries kubectl_seconds;
  for (int round = 0; round < 5; ++round) {
    time_sweep(by_default, make_sweep({}));
    time_sweep(unthrottled, make_sweep({"--kube-api-qps=-1"}));
    time_sweep(kubectl_seconds, [&] {
      bench.cluster.kubectl({"delete", "pods", "-n", BenchmarkCluster::kExcessNamespace,
                             "--field-selector=status.phase=Failed", "--wait=false"});
    });
    time_sweep(without_history, make_sweep({"--kube-api-qps=-1", "--no-history"}));
  }
  print_result("1,000 evicted pods by default, s", "{}", by_default.format_range());
  print_comparison("unthrottled beside kubectl, s", unthrottled, kubectl_seconds, Better::Less);
  print_comparison("unthrottled with --no-history beside kubectl, s", without_history, kubectl_seconds,
                   Better::Less);
}

void bench_dump() {
  BenchmarkCluster bench({.pods = 100, .running_percent = 0});
  const TempDirectory files;
  for (const StringList& flags :
       {StringList{"-ojson"}, StringList{"-ojson", "--show-managed-fields"}, StringList{"-oyaml"}}) {
    const Path dump =
        repeat_dump(files, bench.cluster.kubectl(StringList{"get", "pods", "-A"} + flags), 1000);
    time_command(std::format("plan -f, {} ({} MB)", join(flags, " "), file_size(dump) / 1'000'000),
                 {"plan", "-f", dump}, 3);
  }
}

void bench_history() {
  const TempDirectory files;
  write_history(files.path(), 1'200'000);
  print_result("2,400,000 records", "{}", trim(run_or_throw({"du", "-sh", files.path()})).substr(0, 4));
  print_result("an agent's reading of them at its start, ms", "{:.0f}",
               measure_milliseconds([&] { return recover_recorded_pods(files.path()); }));
  for (const StringList& flags :
       {StringList{ClusterShape{.running_percent = 0}.make_pod(600'000).key()},
        StringList{"--owner=service-42"}, StringList{"--node=node-7"}, StringList{"team-3/service-3-*"},
        StringList{"--reasons=OOM*"}, StringList{"--summary=node"},
        StringList{"--summary=workload", "--since=1h"}}) {
    time_command(std::format("history {}", join(flags, " ")),
                 StringList{"history", "--history-dir", files.path()} + flags,
                 flags.front().ends_with("*") ? 1 : 3);
  }
}

}  // namespace podgc::test
