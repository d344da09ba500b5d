// ./dev demo: podgc cleans a real, throwaway cluster on loopback.

#include <csignal>
#include <print>
#include <span>

#include "demo/eviction_load.hpp"
#include "support/control_plane.hpp"
#include "support/running_agent.hpp"
#include "support/wait.hpp"

namespace podgc::test {
namespace {

constexpr std::string_view kConfig =
    "threshold: 100\nminAge: 0s\nbrake: 0\nkubeApiQps: 60\nkubeApiBurst: 1\n";

void print_flushed(std::string_view text) {
  std::println("{}", text);
  std::fflush(stdout);
}

void seed_initial_pods(ControlPlane& cluster) {
  cluster.seed(make_pods(pod("api", get_time_ago(24h * 9)).in("shop"), 50));
  cluster.seed(make_pods(
      pod("report", get_time_ago(24h * 5)).in("batch").owned_by("Job", "report").ended(Cause::Succeeded),
      180));
  cluster.seed(make_pods(
      pod("build", get_time_ago(24h * 2)).in("ci").owned_by("Job", "build").ended(Cause::Failed), 70));
  cluster.seed({pod("crash-to-debug", get_time_ago(24h * 30))
                    .in("shop")
                    .with_label("podgc/keep", "true")
                    .ended(Cause::Evicted)});
}

// A DaemonSet's controller deletes its evicted pods at once.
void evict_pods(ControlPlane& cluster) {
  const PodSpec web = pod("web-6d4b75cb6d", get_time_ago(3h))
                          .in("shop")
                          .owned_by("ReplicaSet", "web-6d4b75cb6d")
                          .with_label("pod-template-hash", "6d4b75cb6d");
  cluster.seed(make_pods(web.on("node-2").ended(Cause::Evicted), 150));
  cluster.seed({pod("fluent-bit-k2v9x", get_time_ago(3h))
                    .in("logging")
                    .owned_by("DaemonSet", "fluent-bit")
                    .on("node-2")
                    .ended(Cause::Evicted)});
  cluster.admin().call_or_throw(Method::Delete, "/api/v1/namespaces/logging/pods/fluent-bit-k2v9x");
}

void run_and_print(const ControlPlane& cluster, const StringList& arguments,
                   const StringList& hidden_arguments) {
  print_flushed(std::format("\n$ podgc {}", join(arguments, " ")));
  std::print("{}", run_or_throw(StringList{get_program_path()} + arguments + hidden_arguments +
                                StringList{"--config", cluster.files() / "podgc.yaml"}));
}

void print_deletion_progress(RunningAgent& agent) {
  // The metrics lag the log, and would show nothing due at first.
  if (!wait_until([&] { return sum_metric(agent.scrape(), "podgc_deleted_pods_total") > 0; }, 60s))
    throw Error("timeout: podgc_deleted_pods_total is still 0 after 60s");
  print_flushed("EVICTED   SUCCEEDED   FAILED   DUE   DELETED");
  for (double due = 1; due > 0; sleep_for(500ms)) {
    const std::string scrape = agent.scrape();
    const auto count_pods = [&](std::string_view cause) {
      return sum_metric(scrape, "podgc_terminated_pods", cause);
    };
    due = sum_metric(scrape, "podgc_due_pods");
    print_flushed(std::format("{:<10.0f}{:<12.0f}{:<9.0f}{:<6.0f}{:.0f}", count_pods("evicted"),
                              count_pods("succeeded"), count_pods("failed"), due,
                              sum_metric(scrape, "podgc_deleted_pods_total")));
  }
}

void print_deletion_order(const RunningAgent& agent) {
  StringList deletions = split_lines(agent.log());
  std::erase_if(deletions, [](const std::string& line) { return !line.contains(" deleted pod="); });
  print_flushed(std::format("\nThe first and the last deletions:\n{}\n...\n{}",
                            join(std::span(deletions).first(3), "\n"),
                            join(std::span(deletions).last(2), "\n")));
}

void run_demo() {
  print_flushed("Starting etcd and kube-apiserver on loopback, with 50 running and 251 terminated pods.");
  ControlPlane cluster({.audit = false, .start = false});
  seed_initial_pods(cluster);
  cluster.start_server();
  const StringList access{"--kubeconfig", cluster.get_agent_kubeconfig()};
  print_flushed("\n$ podgc run\nIts threshold is 10,000, so for now it only records.");
  RunningAgent agent(cluster.get_agent_kubeconfig(), "{}");
  agent.wait_until_synced();
  const StringList history{"--history-dir", agent.history_directory()};

  print_flushed("\nnode-2 runs out of memory, and evicts 151 pods.");
  evict_pods(cluster);
  cluster.files().write("podgc.yaml", kConfig);
  run_and_print(cluster, {"top", "--by", "workload"}, access);

  print_flushed("\nThe new config has a threshold of 100, and a rate limit of 60 pods a second.");
  run_and_print(cluster, {"plan"}, access);
  print_flushed("\n$ systemctl reload podgc");
  agent.reload(kConfig);
  print_deletion_progress(agent);
  agent.process().stop(SIGTERM);
  print_deletion_order(agent);

  run_and_print(cluster, {"history", "--causes", "evicted", "--summary", "workload"}, history);
  run_and_print(cluster, {"explain", "logging/fluent-bit-k2v9x"}, access + history);
  run_and_print(cluster, {"explain", "shop/crash-to-debug"}, access + history);
  const std::size_t remaining = cluster.pod_count();
  print_flushed(
      std::format("\n{} pods are left: 50 running, 100 under the threshold and 1 kept.", remaining));
  if (remaining != 151) throw Error("expected 151 remaining pods, found {}", remaining);
}

void serve_dashboard() {
  print_flushed("Starting etcd, kube-apiserver, three agents and Prometheus on loopback.");
  // Without the compaction, etcd would keep every pod that there ever was.
  EvictionLoad load({.server_flags = {"--etcd-compaction-interval=1m"}, .audit = false});
  print_flushed(
      std::format("Prometheus: {}\nDashboard:  {}\nKubeconfig: {}\nPods are ending. Ctrl-C stops it all.",
                  load.prometheus().url(), get_source_path("dashboards/podgc.json").string(),
                  load.cluster().get_admin_kubeconfig().string()));
  for (std::size_t second = 0;; ++second, sleep_for(1s)) load.evict_batch(second % 120 < 20 ? 40 : 2);
}

// Runs command against the demo cluster, without an agent. $KUBECONFIG is the admin kubeconfig, and the other
// files are in its directory.
int run_with_cluster(const StringList& command) {
  ControlPlane cluster({.audit = false, .start = false});
  seed_initial_pods(cluster);
  cluster.start_server();
  evict_pods(cluster);
  Process process(command, {.environment = {"KUBECONFIG=" + cluster.get_admin_kubeconfig().string()},
                            .output = "/dev/stdout",
                            .errors = "/dev/stderr"});
  return process.wait(24h);
}

int dispatch_arguments(const StringList& arguments) {
  if (arguments.size() > 1 && arguments[0] == "--exec")
    return run_with_cluster({arguments.begin() + 1, arguments.end()});
  if (arguments.empty()) {
    run_demo();
  } else if (arguments == StringList{"--serve"}) {
    serve_dashboard();
  } else {
    throw Error("usage: ./dev demo [--serve | --exec COMMAND...]");
  }
  return 0;
}

}  // namespace
}  // namespace podgc::test

int main(int argc, char** argv) {
  using namespace podgc::test;
  return run_interruptibly([&] { return dispatch_arguments({argv + 1, argv + argc}); });
}
