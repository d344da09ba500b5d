#include "cluster/fixture.hpp"

namespace podgc::test {
namespace {

using RulesTest = ClusterTest;

TEST_F(RulesTest, PerOwnerMaxKeepsUpWithEvictionLoopAndPreservesJobPods) {
  const auto jobs =
      make_pods(pod("job", get_time_ago(99h)).owned_by("Job", "nightly").ended(Cause::Succeeded), 10);
  cluster.seed(jobs);
  RunningAgent agent(
      access,
      "threshold: 15\nminAge: 0s\nrules: [{name: debris, match: {causes: [rejected]}, max: 3, per: owner}]");
  agent.wait_for_log("leading");
  // As the kubelet leaves them: no conditions and no container statuses.
  const auto rejected_pods = make_pods(
      pod("web", get_time_ago(1h)).owned_by("ReplicaSet", "web").ended(Cause::Rejected).with_finish_time({}),
      900);
  cluster.seed(rejected_pods);
  Names expected_remaining = get_pod_names(jobs);
  expected_remaining.merge(get_pod_names(std::span(rejected_pods).last(3)));
  EXPECT_TRUE(wait_for_pods(expected_remaining));
  EXPECT_TRUE(agent.wait_for_metric("podgc_deleted_pods_total", R"(cause="rejected",trigger="max")", 897));
  EXPECT_EQ(agent.get_metric("podgc_top_owner_pods", R"(owner_kind="ReplicaSet",owner="web")"), 3);
}

TEST_F(RulesTest, TtlExpiresOnIdleClusterAndDryRunRuleDeletesNothing) {
  cluster.seed({pod("soon").with_finish_time(get_time_ago(0s)).ended(Cause::Evicted),
                pod("tried").ended(Cause::Succeeded)});
  RunningAgent agent(access, join_config(kNoLeaderElection, "minAge: 0s", R"(rules:
  - {name: trial, match: {causes: succeeded}, max: 0, dryRun: true}
  - {name: brief, match: {causes: evicted}, ttl: 6s})"));
  agent.wait_for_log("would delete pod=default/tried cause=succeeded trigger=max rule=trial");
  agent.wait_for_log("deleted pod=default/soon cause=evicted trigger=ttl rule=brief");
  EXPECT_TRUE(wait_for_pods({"tried"}));
  EXPECT_EQ(agent.get_metric("podgc_dry_run_pods_total", R"(rule="trial")"), 1);
  EXPECT_EQ(agent.get_metric("podgc_relists_total"), 0)
      << "a ttl depends only on the pod, and needs no relist";
}

TEST_F(RulesTest, KeepRuleAddedByReloadProtectsQueuedPods) {
  const auto databases =
      make_pods(pod("db", get_time_ago(9h)).with_label("app", "db").ended(Cause::Failed), 20);
  cluster.seed(databases);
  cluster.seed(make_pods(pod("other", get_time_ago(8h)).ended(Cause::Failed), 20));
  const FaultInjector faults;
  faults.set("stall", true);
  RunningAgent agent(access, join_config(kNoLeaderElection, kKeepNone), {}, faults.options());
  ASSERT_TRUE(agent.wait_for_metric("podgc_due_pods", "in_flight", 40));
  const double hash = agent.get_metric("podgc_config_hash");
  agent.reload(join_config(
      kNoLeaderElection, "rules: [{name: all, max: 0}, {name: db, match: {labels: app=db}, keep: always}]"));
  faults.set("stall", false);
  agent.wait_until_settled();
  EXPECT_EQ(cluster.pods(), get_pod_names(databases));
  EXPECT_EQ(agent.get_metric("podgc_exempt_pods", R"(why="rule")"), 20);
  EXPECT_NE(agent.get_metric("podgc_config_hash"), hash);
}

TEST_F(RulesTest, InvalidReloadKeepsOldConfig) {
  const std::string valid_config =
      join_config(kNoLeaderElection, "minAge: 0s",
                  "rules: [{name: db, match: {labels: app=db}, keep: always}, {name: all, max: 0}]");
  RunningAgent agent(access, valid_config);
  for (const auto& [invalid_config, expected_message] :
       StringPairs{{valid_config + "minAge: 5\n", "podgc.yaml:5: key \"minAge\" is repeated"},
                   {"", "the file is empty"},
                   {"threshold: 1", "changing leaderElect requires a restart"}}) {
    agent.reload(invalid_config);
    EXPECT_THAT(agent.log(), HasSubstr(expected_message));
  }
  EXPECT_TRUE(agent.wait_for_degraded_state("config"));
  cluster.seed({pod("db").with_label("app", "db").ended(Cause::Failed), pod("other").ended(Cause::Failed)});
  agent.wait_for_log("deleted pod=default/other");
  EXPECT_EQ(cluster.pods(), Names{"db"});
  EXPECT_TRUE(agent.wait_for_metric("podgc_config_reloads_total", "failure", 3));

  agent.reload(valid_config);
  EXPECT_TRUE(agent.wait_for_degraded_state("config", false));
  EXPECT_EQ(agent.get_metric("podgc_relists_total"), 0) << "an unchanged policy needs no new list";
}

}  // namespace
}  // namespace podgc::test
