#include "cluster/fixture.hpp"

namespace podgc::test {
namespace {

using testing::UnorderedElementsAre;

class NeededPodsTest : public ClusterTest {
 protected:
  // plan, explain, sweep and the agent each select exactly `expected_due` of the pods.
  void expect_agreement(const std::vector<PodSpec>& pods, std::string_view config_text,
                        const Names& expected_due) {
    cluster.seed(pods);
    const StringList planned = get_json_column(run_podgc({"plan", "-ojson"}, config_text).out, "name");
    EXPECT_EQ(Names(planned.begin(), planned.end()), expected_due);
    Names expected_remaining;
    for (const PodSpec& spec : pods) {
      const StringList state =
          get_json_column(run_podgc({"explain", spec.key(), "-ojson"}, config_text).out, "state");
      EXPECT_EQ(state == StringList{"due"}, expected_due.contains(spec.name)) << spec.name;
      if (!expected_due.contains(spec.name)) expected_remaining.insert(spec.name);
    }
    EXPECT_EQ(run_podgc({"sweep", "--yes"}, config_text).status, 0);
    ASSERT_EQ(cluster.pods(), expected_remaining);

    cluster.seed(pods);
    RunningAgent agent(access, config_text);
    EXPECT_TRUE(wait_for_pods(expected_remaining)) << agent.log();
    agent.wait_until_settled();
    EXPECT_EQ(cluster.pods(), expected_remaining);
  }

  void seed_gang() {
    cluster.remove_pods();
    cluster.seed({pod("worker-0").owned_by("MPIJob", "train").ended(Cause::Succeeded),
                  pod("plain").ended(Cause::Failed)});
  }
  void recreate_worker() { cluster.seed({pod("worker-1", get_time_ago(0s)).owned_by("MPIJob", "train")}); }
};

TEST_F(NeededPodsTest, KeepsJustFinishedTaskAtThreshold) {
  expect_agreement({pod("task", get_time_ago(2h))
                        .with_finish_time(get_time_ago(70s))
                        .owned_by("TaskRun", "build")
                        .ended(Cause::Succeeded),
                    pod("older", get_time_ago(1h)).ended(Cause::Succeeded),
                    pod("newer", get_time_ago(30min)).ended(Cause::Succeeded)},
                   "threshold: 1", {"older"});
}

TEST_F(NeededPodsTest, KeepsUnreadPodsAndDeletesServers) {
  const auto make_finished = [](const char* name) {
    return pod(name, get_time_ago(2h)).ended(Cause::Succeeded);
  };
  PodSpec broker = make_finished("broker-0").owned_by("StrimziPodSet", "bus");
  broker.restart_policy = "Always";
  expect_agreement({make_finished("airflow").with_label("kubernetes_pod_operator", "True"),
                    make_finished("checked")
                        .with_label("kubernetes_pod_operator", "True")
                        .with_label("already_checked", "True"),
                    make_finished("argo").with_label("workflows.argoproj.io/completed", "false"), broker,
                    pod("broker-1").owned_by("StrimziPodSet", "bus"),
                    make_finished("old-launcher").owned_by("VirtualMachineInstance", "vm"),
                    pod("launcher").owned_by("VirtualMachineInstance", "vm")},
                   "rules: [{name: all, ttl: 1h}]", {"checked", "broker-0", "old-launcher"});
}

TEST_F(NeededPodsTest, DeletesOwnershipCycleCompletelyOrNotAtAll) {
  std::vector<PodSpec> pods;
  for (const std::string pair : {"due", "kept", "young"}) {
    const PodSpec first = pod(pair + "-1").ended(Cause::Evicted);
    PodSpec second =
        pod(pair + "-2", get_time_ago(pair == "young" ? 10min : 24h)).ended(Cause::Evicted).owned_by(first);
    if (pair == "kept") second.labels["podgc/keep"] = "true";
    pods.append_range(std::array{first.owned_by(second), second});
  }
  expect_agreement(pods, "rules: [{name: all, ttl: 1h}]", {"due-1", "due-2"});
}

TEST_F(NeededPodsTest, DeletesDriverAfterItsExecutors) {
  const PodSpec driver = pod("driver", get_time_ago(240h)).ended(Cause::Failed);
  std::vector<PodSpec> pods = make_pods(
      pod("executor", get_time_ago(240h)).owned_by(driver).with_label("oom", "true").ended(Cause::Failed), 2);
  pods.push_back(driver);
  const Process garbage_collector(cluster.get_controller_command("garbagecollector"));
  wait_or_throw([&] { return garbage_collector.err().contains("Proceeding to collect garbage"); },
                "the garbage collector");
  const std::string rules = "rules: [{name: oom, match: {labels: oom}, ttl: 30d}, {name: others, ttl: 7d}]";
  cluster.seed({driver});
  expect_agreement(pods, rules, {});
  EXPECT_THAT(run_podgc({"explain", "default/driver"}, rules).out,
              HasSubstr("it owns a pod that is not due"));
  EXPECT_THAT(run_podgc({"explain", "default/executor-00000"}, join_config(rules, "maxKeep: 15d")).out,
              HasSubstr("pod driver, which podgc may delete sooner because of maxKeep"));

  EXPECT_EQ(run_podgc({"sweep", "--yes", "--older-than=1d", "--min-age=1s"}).status, 0);
  EXPECT_THAT(get_deleted_names(), ElementsAre(StartsWith("executor"), StartsWith("executor"), "driver"));
  EXPECT_THAT(get_json_column(run_podgc({"history", "-ojson"}).out, "outcome"),
              ElementsAre("deleted", "deleted", "deleted"));
}

TEST_F(NeededPodsTest, NewProcessWaitsForSiblingRecreation) {
  const std::string rules = join_config("minAge: 10s", kKeepNone);
  seed_gang();
  EXPECT_THAT(split_lines(run_podgc({"plan", "-oname"}, rules).out),
              ElementsAre("default/plain", "default/worker-0"));
  Process sweep(make_podgc_command({"sweep", "--yes"}, rules));
  ASSERT_TRUE(wait_for_pods({"worker-0"}, 30s));
  recreate_worker();
  EXPECT_EQ(sweep.wait(), 0);
  EXPECT_THAT(sweep.err(), HasSubstr("A sweep deletes 1 pod last, after watching for 10s"));
  EXPECT_THAT(cluster.pods(), UnorderedElementsAre("worker-0", "worker-1"));

  seed_gang();
  EXPECT_EQ(run_podgc({"sweep", "--yes"}, rules).status, 0);
  EXPECT_THAT(cluster.pods(), IsEmpty());

  seed_gang();
  RunningAgent agent(access, rules);
  ASSERT_TRUE(wait_for_pods({"worker-0"}));
  recreate_worker();
  EXPECT_TRUE(agent.wait_for_metric("podgc_exempt_pods", "needed", 1));
}

TEST_F(NeededPodsTest, PreservesDaemonSetControllerBackoff) {
  cluster.seed_nodes({{"node-1"}});
  RunningAgent agent(access, "{minAge: 0s, rules: [{name: all, ttl: 1s}]}");
  const Process controller(cluster.get_controller_command("daemonset"));
  cluster.apply(
      "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: logs}, spec: {selector: {matchLabels: {app: "
      "logs}}, "
      "template: {metadata: {labels: {app: logs}}, spec: {containers: [{name: main, image: i}]}}}}");
  // The controller waits 0, 1, 2, 4 and 8 s before it deletes each and creates the next.
  Names current;
  for (int rejection = 0; rejection < 6; ++rejection) {
    const Names rejected = current;
    wait_or_throw([&] { return (current = cluster.pods()).size() == 1 && current != rejected; },
                  "the next pod");
    patch_pod(*current.begin() + "/status", R"({"status":{"phase":"Failed","reason":"OutOfcpu"}})");
  }
  EXPECT_THAT(get_deleted_names(), IsEmpty());
  EXPECT_TRUE(agent.wait_for_metric("podgc_exempt_pods", "needed", 1));
}

}  // namespace
}  // namespace podgc::test
