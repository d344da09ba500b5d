#include <csignal>
#include <deque>
#include <map>

#include "cluster/fixture.hpp"
#include "support/running_agent.hpp"
#include "support/wait.hpp"

namespace podgc::test {
namespace {

class HistoryRecorderTest : public ClusterTest {
 protected:
  // Returns the recorded outcome by pod name.
  static std::map<std::string, std::string> read_outcomes(const std::vector<Path>& directories) {
    StringList command{get_program_path(), "history", "--config=/dev/null", "-ojson"};
    for (const Path& directory : directories) command.push_back("--history-dir=" + directory.string());
    const std::string records = run_or_throw(command);
    const StringList names = get_json_column(records, "name");
    const StringList outcomes = get_json_column(records, "outcome");
    std::map<std::string, std::string> all;
    for (std::size_t i = 0; i < names.size(); ++i)
      EXPECT_TRUE(all.emplace(names[i], outcomes[i]).second) << names[i];
    return all;
  }
  static bool wait_for_outcomes(const Path& directory, const std::map<std::string, std::string>& expected) {
    return wait_until([&] { return read_outcomes({directory}) == expected; }, 60s, 500ms);
  }
  void delete_pod_by_name(const std::string& name) {
    cluster.admin().call_or_throw(Method::Delete, "/api/v1/namespaces/default/pods/" + name);
  }
};

TEST_F(HistoryRecorderTest, RecordsPodsThatRealControllersDeleteImmediately) {
  cluster.seed_nodes({{"node-1"}});
  RunningAgent agent(access, "{}");
  agent.wait_until_synced();
  const Process controllers({get_tool_path("kube-controller-manager"),
                             "--kubeconfig=" + cluster.get_admin_kubeconfig().string(),
                             "--leader-elect=false", "--secure-port=0",
                             "--controllers=daemonset,statefulset,job,ttl-after-finished,garbagecollector"});
  const auto apply_workload = [&](std::string_view version, std::string_view kind,
                                  std::string_view spec_fields, std::string_view restart_policy) {
    cluster.apply(
        std::format("{{apiVersion: {0}/v1, kind: {1}, metadata: {{name: {2}}}, spec: {{{3}, template: "
                    "{{metadata: {{labels: {{app: {2}}}}}, "
                    "spec: {{restartPolicy: {4}, containers: [{{name: main, image: i}}]}}}}}}}}",
                    version, kind, to_lower(kind), spec_fields, restart_policy));
  };
  apply_workload("apps", "DaemonSet", "selector: {matchLabels: {app: daemonset}}", "Always");
  apply_workload("apps", "StatefulSet", "selector: {matchLabels: {app: statefulset}}", "Always");
  apply_workload("batch", "Job", "backoffLimit: 0, ttlSecondsAfterFinished: 0", "Never");
  wait_or_throw([&] { return cluster.pod_count() == 3; }, "the three pods");
  std::map<std::string, std::string> expected;
  for (const std::string& name : cluster.pods()) {
    patch_pod(
        name + "/status",
        R"({"status":{"phase":"Failed","reason":"Evicted","message":"The node was low on resource: memory."}})");
    expected[name] = "gone";
  }
  EXPECT_TRUE(wait_for_outcomes(agent.history_directory(), expected));
  EXPECT_TRUE(agent.wait_for_metric("podgc_evictions_total", "memory", 3));
  EXPECT_GT(agent.get_metric("podgc_history_oldest_record_timestamp_seconds"),
            get_time_ago(1h).time_since_epoch().count());
  history = agent.history_directory();
  EXPECT_THAT(run_podgc({"explain", "default/" + expected.begin()->first}).out,
              AllOf(HasSubstr("DaemonSet/daemonset"), HasSubstr("low on resource: memory"),
                    HasSubstr("Deleted by another client")));
}

TEST_F(HistoryRecorderTest, ReloadsInterruptNeitherWatchNorRecording) {
  cluster.seed({pod("old").ended(Cause::Succeeded)});
  RunningAgent agent(access, kNoLeaderElection);
  agent.wait_until_synced();
  std::map<std::string, std::string> expected;
  for (const PodSpec& failed : make_pods(pod("p").ended(Cause::Failed), 30)) {
    agent.reload(
        join_config(kNoLeaderElection, std::format("rules: [{{name: {}, ttl: 365d}}]", failed.name)));
    cluster.seed({failed});
    delete_pod_by_name(failed.name);
    expected[failed.name] = "gone";
    EXPECT_TRUE(agent.http().get("/readyz").ok());
  }
  EXPECT_TRUE(wait_for_outcomes(agent.history_directory(), expected));
  EXPECT_EQ(agent.get_metric("podgc_relists_total"), 0);
  EXPECT_EQ(agent.get_metric("podgc_history_lost_pods_total"), 0);
}

TEST_F(HistoryRecorderTest, EveryAgentRecordsAllPodsAcrossTwoFailovers) {
  const std::string rules =
      "minAge: 0s\nrules: [{name: done, match: {causes: [succeeded]}, ttl: 1s}, {name: few, max: 5}]";
  std::deque<RunningAgent> agents;
  for (const char* role : {"leading", "standing by", "standing by"})
    agents.emplace_back(access, rules).wait_for_log(role);
  Names all;
  for (int round = 0; round < 3; ++round) {
    for (const Cause cause : {Cause::Evicted, Cause::Succeeded}) {
      const auto pods = make_pods(pod(std::format("{}-{}", to_string(cause), round)).ended(cause), 60);
      cluster.seed(pods);
      all.merge(get_pod_names(pods));
    }
    if (round == 2) break;
    // A suspended leader loses the Lease, and its watch catches up after SIGCONT.
    const auto leader = std::ranges::find_if(
        agents, [](RunningAgent& agent) { return agent.get_metric("podgc_leader") == 1; });
    ASSERT_NE(leader, agents.end());
    leader->process().signal(SIGSTOP);
    cluster.seed(make_pods(pod(std::format("meanwhile-{}", round)).ended(Cause::Evicted), 10));
    wait_or_throw([&] { return cluster.pod_count() == 5; }, "a successor's deletions");
    leader->process().signal(SIGCONT);
    ASSERT_TRUE(leader->wait_for_metric("podgc_leader", "", 0));
    ASSERT_TRUE(leader->wait_for_metric("podgc_terminated_pods", "", 5));
  }
  wait_or_throw([&] { return cluster.pod_count() == 5; }, "the last deletions");
  std::vector<Path> directories;
  for (RunningAgent& agent : agents) {
    ASSERT_TRUE(agent.wait_for_metric("podgc_terminated_pods", "", 5));
    agent.process().stop(SIGTERM);
    const auto agent_outcomes = read_outcomes({directories.emplace_back(agent.history_directory())});
    for (const std::string& name : all) EXPECT_TRUE(agent_outcomes.contains(name)) << name;
  }
  const auto merged = read_outcomes(directories);
  EXPECT_EQ(merged.size(), all.size() + 20);
  const Names remaining = cluster.pods();
  for (const auto& [name, outcome] : merged)
    EXPECT_EQ(outcome, remaining.contains(name) ? "present" : "deleted") << name;
}

TEST_F(HistoryRecorderTest, RestartRecordsMissedTerminationsAndDeletionsOnce) {
  cluster.seed({pod("stays").ended(Cause::Evicted), pod("removed").ended(Cause::Failed),
                pod("fine").ended(Cause::Succeeded)});
  const StringList run_command = make_podgc_command({"run", "--listen=127.0.0.1:0"}, "{}");
  create_directory(history);
  {
    Process agent(run_command);
    ASSERT_TRUE(wait_for_outcomes(history, {{"stays", "present"}, {"removed", "present"}}));
    agent.stop(SIGKILL);
  }
  delete_pod_by_name("removed");
  cluster.seed({pod("new").ended(Cause::Rejected)});
  Process agent(run_command);
  EXPECT_TRUE(wait_for_outcomes(history, {{"stays", "present"}, {"removed", "gone"}, {"new", "present"}}));
  agent.stop(SIGTERM);
  EXPECT_EQ(
      count_occurrences(run_or_throw({"sh", "-c", R"(zcat -f "$0"/podgc-*)", history}), R"("type":"ending")"),
      3U);
}

TEST_F(HistoryRecorderTest, CatchesUpAfterDiskStallAndCountsLostPods) {
  const FaultInjector faults;
  RunningAgent agent(access, "threshold: 0", {}, faults.options());
  agent.wait_until_synced();
  faults.set("stall", true);
  cluster.seed({pod("first").ended(Cause::Evicted)});
  ASSERT_TRUE(agent.wait_for_degraded_state("history"));
  PodSpec long_message_pod = pod("burst").ended(Cause::Evicted);
  long_message_pod.message.append(4000, 'x');
  cluster.seed(make_pods(long_message_pod, 2000));
  ASSERT_TRUE(agent.wait_for_metric("podgc_terminated_pods", "", 2001))
      << "the watch must continue during the stall";
  EXPECT_GT(agent.get_metric("podgc_history_owed_pods"), 0);
  delete_pod_by_name("burst-01999");
  EXPECT_TRUE(agent.wait_for_metric("podgc_history_lost_pods_total", "", 1));
  faults.set("stall", false);
  EXPECT_TRUE(agent.wait_for_metric("podgc_history_owed_pods", "", 0));
  agent.process().stop(SIGTERM);
  EXPECT_EQ(read_outcomes({agent.history_directory()}).size(), 2000U);
}

TEST_F(HistoryRecorderTest, RecordsEveryTerminationOfLargeListAndBurstOverSlowLink) {
  cluster.seed_in_bulk(make_pods(pod("old").ended(Cause::Evicted), 5500));
  Proxy proxy(cluster.port());
  proxy.limit_response_rate(20'000'000);
  RunningAgent agent(write_proxied_kubeconfig(proxy), "threshold: 0");
  agent.wait_until_synced();
  cluster.seed(make_pods(pod("burst").ended(Cause::Evicted), 1000));
  ASSERT_TRUE(agent.wait_for_metric("podgc_terminated_pods", "", 6500));
  EXPECT_TRUE(agent.wait_for_metric("podgc_history_owed_pods", "", 0));
  agent.process().stop(SIGTERM);
  EXPECT_EQ(read_outcomes({agent.history_directory()}).size(), 6500U);
}

}  // namespace
}  // namespace podgc::test
