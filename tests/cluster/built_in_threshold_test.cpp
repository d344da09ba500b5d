#include "cluster/fixture.hpp"
#include "config/options.hpp"
#include "config/stored_policy.hpp"
#include "coordination/state_config_map.hpp"

namespace podgc::test {
namespace {

class BuiltInThresholdTest : public ClusterTest {
 protected:
  BuiltInThresholdTest() { cluster.seed_nodes({{"node-1"}}); }

  // Adds count pods with increasing creation times, round-robin over namespaces.
  void add_pods(std::size_t count, const StringList& namespaces = {"a", "b", "c"}) {
    std::vector<PodSpec> pods;
    for (const std::size_t end = pod_count_ + count; pod_count_ < end; ++pod_count_) {
      pods.push_back(pod(std::format("p-{}", pod_count_), start_ + Timestamp::duration(pod_count_))
                         .in(namespaces[pod_count_ % namespaces.size()])
                         .ended(Cause::Succeeded));
    }
    cluster.seed(pods);
  }
  void add_kept_pod() {
    cluster.seed({pod("kept", get_time_ago(48h)).with_label("podgc/keep", "true").ended(Cause::Succeeded)});
  }
  void wait_for_pod_count(std::size_t count) {
    wait_or_throw([&] { return cluster.pod_count() == count; }, std::format("{} pods", count));
  }
  [[nodiscard]] Process start_collector(std::int64_t threshold) const {
    return Process(cluster.make_built_in_collector_command(threshold) +
                   StringList{"--kube-api-qps=1000", "--kube-api-burst=1000"});
  }
  static PodSpec make_mirror_pod(std::int64_t threshold) {
    return make_controller_manager_pod("node-1",
                                       {std::format("--terminated-pod-gc-threshold={}", threshold)});
  }

 private:
  Timestamp start_ = get_time_ago(24h);
  std::size_t pod_count_ = 0;
};

TEST_F(BuiltInThresholdTest, MirrorPodFlagLowersEffectiveThreshold) {
  cluster.seed({make_mirror_pod(1000)});
  add_kept_pod();
  add_pods(1100);
  EXPECT_EQ(split_lines(run_podgc({"plan", "-oname"}, "").out).size(), 300U);
  EXPECT_THAT(run_podgc({"check"}, "threshold: 10000").out,
              HasSubstr("reach the built-in collector's threshold of 1000"));
  RunningAgent agent(access, read_file(get_source_path("config/podgc.yaml")));
  ASSERT_TRUE(agent.wait_for_metric("podgc_built_in_threshold", "flag", 1000));
  wait_for_pod_count(802);
  EXPECT_EQ(agent.get_metric("podgc_relists_total"), 0);
  EXPECT_THAT(run_podgc({"status"}).out,
              ContainsRegex("Built-in: +threshold 1000 .from kube-controller-manager's flags"));
  EXPECT_THAT(run_podgc({"plan", "-n", "a"}, "").err, HasSubstr("the threshold is 800"));

  // The collector deletes this pod in its first round, after it has applied its threshold.
  cluster.seed({pod("unscheduled").on("").deleting(30)});
  const Process collector = start_collector(1000);
  wait_for_pod_count(802);
  EXPECT_TRUE(cluster.pods().contains("kept"));
}

TEST_F(BuiltInThresholdTest, LowerValueIsSubjectToRolloutDelay) {
  add_pods(300);
  RunningAgent agent(access, "{}");
  wait_for_status("Accepted: .*threshold 10000");
  cluster.seed({make_mirror_pod(100)});
  agent.wait_for_log("held reason=brake: the new policy would make 220 more pods due", 30s);
  EXPECT_THAT(run_podgc({"plan", "-oname"}, "").out, IsEmpty());
  EXPECT_THAT(get_deleted_names(), IsEmpty());
  EXPECT_EQ(run_podgc({"resume"}).status, 0);
  wait_for_pod_count(81);
}

TEST_F(BuiltInThresholdTest, IsEstimatedFromRealCollectorAndSurvivesFailover) {
  add_kept_pod();
  add_pods(160);
  RunningAgent leader(access, "{}");
  leader.wait_for_log("leading");
  RunningAgent standby(access, "{}");
  standby.wait_until_synced();
  const Process collector = start_collector(150);
  wait_for_pod_count(150);
  leader.wait_for_log("lost pod=default/kept total=1: another client deleted a kept pod", 30s);
  add_pods(10);

  ASSERT_TRUE(leader.wait_for_metric("podgc_built_in_threshold", "observed", 150)) << leader.log();
  wait_for_pod_count(120);
  EXPECT_THAT(run_podgc({"plan"}, "").err, HasSubstr("the threshold is 120"));
  EXPECT_THAT(run_or_throw({get_program_path(), "history", "default/kept", "-ojson", "--config=/dev/null",
                            "--history-dir", standby.history_directory()}),
              HasSubstr(R"("outcome":"gone")"));

  leader.process().stop(SIGTERM);
  standby.wait_for_log("leading");
  add_pods(5);
  standby.wait_for_log("deleted pod=");
  EXPECT_EQ(standby.get_metric("podgc_built_in_threshold", "observed"), 150);
}

TEST_F(BuiltInThresholdTest, DropsObservedValueExceededForTwoMinutes) {
  add_pods(200);
  StoredState stored = read_state("", cluster.admin().send(get_state("kube-system"))).value();
  stored.state.accepted =
      serialize_policy({.threshold = 500, .detected_threshold = {150, BuiltInThreshold::Source::Observed}});
  ASSERT_TRUE(cluster.admin().send(put_state("kube-system", stored)).ok());
  RunningAgent agent(access, "threshold: 500");
  ASSERT_TRUE(agent.wait_for_metric("podgc_built_in_threshold", "observed", 150));
  agent.wait_for_log("threshold is 12500 (assumed", 4min);
  wait_for_status("Built-in: +threshold 12500");
}

TEST_F(BuiltInThresholdTest, IsNotLoweredByTenant) {
  add_pods(150, {"tenant"});
  add_pods(50);
  cluster.seed({make_mirror_pod(5).in("tenant")});
  cluster.kubectl(
      {"create", "rolebinding", "tenant", "-n", "tenant", "--clusterrole=podgc", "--user=nobody"});
  HttpClient tenant(cluster.cluster(), "token: nobody-token");
  RunningAgent agent(access, "{}");
  agent.wait_for_log("leading");
  // Three rounds in the built-in order and at its interval, which each leave 195 pods.
  for (int round = 0; round < 3; ++round) {
    for (int index = 5 * round; index < 5 * (round + 1); ++index)
      tenant.call_or_throw(Method::Delete, std::format("/api/v1/namespaces/tenant/pods/p-{}", index));
    sleep_for(round < 2 ? 20s : 5s);
    add_pods(5, {"tenant"});
  }
  EXPECT_EQ(agent.get_metric("podgc_pods_deleted_by_others_total"), 15);
  EXPECT_EQ(agent.get_metric("podgc_built_in_threshold", "default"), 12'500);
}

TEST_F(BuiltInThresholdTest, DocumentedControllersFlagDisablesOnlyTheCollector) {
  const std::string manual = read_file(get_source_path("docs/built-in-collector.md"));
  const std::size_t start = manual.find("`--controllers=") + std::string_view("`--controllers=").size();
  const std::string controllers = manual.substr(start, manual.find('`', start) - start);
  const Process manager(cluster.get_controller_command(controllers));
  cluster.kubectl({"create", "deployment", "web", "--image=web"});
  wait_for_pod_count(1);
  wait_or_throw(
      [&] { return manager.err().contains(R"(is disabled" controller="pod-garbage-collector-controller")"); },
      "the collector to be skipped");
  cluster.seed({make_controller_manager_pod("node-1", {"--controllers=" + controllers})});
  EXPECT_THAT(run_podgc({"check"}).out, HasSubstr("the built-in collector's threshold: off"));
}

}  // namespace
}  // namespace podgc::test
