#include "cluster/fixture.hpp"

namespace podgc::test {
namespace {

constexpr std::string_view kHighThresholdConfig = "threshold: 5000\nkubeApiQps: -1";
constexpr std::string_view kLowThresholdConfig = "threshold: 1\nkubeApiQps: -1";
constexpr std::string_view kHeldByBrakeMessage = "held reason=brake";

class PolicyRolloutTest : public ClusterTest {
 protected:
  PolicyRolloutTest() { cluster.seed_in_bulk(make_pods(pod("p").ended(Cause::Failed), 300)); }

  void wait_until_accepted(std::string_view summary) {
    wait_for_status(std::format("Accepted: +[0-9]+ .{}", summary));
  }

  static double wait_for_rollout_deadline(RunningAgent& agent) {
    EXPECT_TRUE(agent.wait_for_metric("podgc_brake_pods", "", 299)) << agent.log();
    return agent.get_metric("podgc_brake_end_timestamp_seconds");
  }
};

TEST_F(PolicyRolloutTest, DelaysHighImpactReloadUntilConfigIsFixed) {
  RunningAgent agent(access, kHighThresholdConfig);
  wait_until_accepted("threshold 5000");
  agent.reload(kLowThresholdConfig);
  agent.wait_for_log(
      std::format("{}: the new policy would make 299 more pods due, and waits until 2", kHeldByBrakeMessage));
  EXPECT_NEAR(wait_for_rollout_deadline(agent), get_time_ago(-30min).time_since_epoch().count(), 60);
  EXPECT_EQ(agent.get_metric("podgc_relists_total", "pods"), 0) << "a reload must not interrupt the watch";
  EXPECT_THAT(run_podgc({"status"}).out,
              AllOf(ContainsRegex("Candidate: .*threshold 1,"), ContainsRegex("Held: +brake: ")));
  EXPECT_THAT(run_podgc({"plan", "-o", "name"}, "").out, IsEmpty())
      << "commands must use the accepted policy";
  const auto has_candidate = [&] {
    const Result status = run_podgc({"status", "-ojson"});
    EXPECT_EQ(status.status, 0) << status.err;
    return Json(parse_json(status.out)).has("candidate");
  };
  EXPECT_TRUE(has_candidate());

  agent.reload(kHighThresholdConfig);
  agent.wait_for_log("released reason=brake");
  wait_or_throw([&] { return !has_candidate(); }, "the candidate policy to be removed");
  agent.reload(kLowThresholdConfig);
  std::ignore = wait_for_rollout_deadline(agent);
  EXPECT_THAT(get_deleted_names(), IsEmpty());
  agent.reload("threshold: 290\nkubeApiQps: -1");
  EXPECT_TRUE(wait_until([&] { return cluster.pod_count() == 290; }))
      << "a policy within the impact limit must apply immediately";
}

TEST_F(PolicyRolloutTest, KeepsDeadlineAcrossRestartAndFailover) {
  RunningAgent leader(access, kHighThresholdConfig);
  wait_until_accepted("threshold 5000");
  RunningAgent successor(access, kLowThresholdConfig);
  successor.wait_for_log("standing by");
  leader.process().stop(SIGTERM);
  const double deadline = wait_for_rollout_deadline(successor);

  sleep_for(2s);
  for (const std::string& next_config :
       {std::string(kLowThresholdConfig), join_config(kLowThresholdConfig, "minAge: 2m")}) {
    successor.process().stop(SIGTERM);
    RunningAgent restarted(access, next_config);
    EXPECT_EQ(wait_for_rollout_deadline(restarted), deadline);
    restarted.wait_for_log("leading");
    restarted.process().stop(SIGTERM);
  }
  EXPECT_THAT(get_deleted_names(), IsEmpty());

  RunningAgent last_agent(access, kLowThresholdConfig);
  EXPECT_EQ(wait_for_rollout_deadline(last_agent), deadline);
  EXPECT_THAT(run_podgc({"resume"}).out, HasSubstr("Accepted the policy that the brake was delaying"));
  EXPECT_TRUE(wait_for_pods({"p-00299"}));
}

TEST_F(PolicyRolloutTest, AcceptsAtDeadlineAllowsNodeRulesAndKeepsPause) {
  cluster.grant_node_rules();
  cluster.seed_nodes({{"node-1"}});
  RunningAgent agent(access, join_config(kHighThresholdConfig, "nodeRules: true"), {"--brake=15s"});
  wait_until_accepted("threshold 5000");
  agent.reload(join_config(kLowThresholdConfig, "nodeRules: true"));
  const double deadline = wait_for_rollout_deadline(agent);
  cluster.seed({pod("unscheduled").on("").deleting(30)});
  agent.wait_for_log("deleted pod=default/unscheduled");
  ASSERT_EQ(run_podgc({"pause", "--for=1h"}).status, 0);

  wait_until_accepted("threshold 1,");
  EXPECT_GE(get_time_ago(0s).time_since_epoch().count(), deadline);
  agent.reload(join_config("threshold: 250", "nodeRules: true"));
  wait_until_accepted("threshold 250");
  EXPECT_THAT(get_deleted_names(), ElementsAre("unscheduled"));
  EXPECT_THAT(run_podgc({"resume"}).out, HasSubstr("The pause has ended"));
  EXPECT_TRUE(wait_until([&] { return cluster.pod_count() == 250; }));
}

TEST_F(PolicyRolloutTest, DoesNotDelayFirstInstallOrEvictionBurstUnderSamePolicy) {
  for (const char* batch_name : {"first", "second"}) {
    cluster.seed_in_bulk(make_pods(pod(batch_name).ended(Cause::Evicted), 300));
    RunningAgent agent(access, kLowThresholdConfig);
    EXPECT_TRUE(wait_for_pods({"p-00299"}));
    EXPECT_EQ(agent.process().stop(SIGTERM), 0);
    EXPECT_THAT(agent.log(), Not(HasSubstr(kHeldByBrakeMessage)));
  }
}

TEST_F(PolicyRolloutTest, DelaysPolicyThatRemovesKeepRuleFromFewPods) {
  cluster.seed(make_pods(pod("db", get_time_ago(48h)).in("db").ended(Cause::Failed), 20));
  const auto make_config = [](std::string_view ns) {
    return std::format("threshold: 300\nrules: [{{name: db, match: {{namespaces: [{}]}}, keep: always}}]",
                       ns);
  };
  constexpr std::string_view kWarning =
      "would make 20 more pods due and leave 20 kept pods without a keep rule";
  RunningAgent agent(access, make_config("db"));
  wait_until_accepted("threshold 300");
  agent.reload(make_config("bd"));
  agent.wait_for_log(kWarning, 30s);

  agent.reload(make_config("db"));
  agent.wait_for_log("released reason=brake");
  agent.process().stop(SIGTERM);
  RunningAgent restarted(access, make_config("bd"));
  restarted.wait_for_log(kWarning);
  EXPECT_THAT(get_deleted_names(), IsEmpty());
}

}  // namespace
}  // namespace podgc::test
