#include "cluster/fixture.hpp"
#include "cluster/haproxy.hpp"

namespace podgc::test {
namespace {

constexpr std::string_view kLeadingMessage = "leading as";

class LeaderElectionTest : public ClusterTest {
 protected:
  [[nodiscard]] std::string get_lease_field(std::string_view field) {
    const rapidjson::Document lease = parse_json(cluster.admin().call_or_throw(
        Method::Get, "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/podgc"));
    return std::string(Json(lease)["spec"][field].text());
  }
};

TEST_F(LeaderElectionTest, WarmStandbyTakesOverAfterSigtermAndSigkill) {
  cluster.seed({pod("kept").ended(Cause::Failed).with_label("podgc/keep", "true")});
  RunningAgent first(access, kDeleteImmediately);
  first.wait_for_log("leading");
  RunningAgent second(access, kDeleteImmediately);
  second.wait_for_log("standing by");
  second.wait_until_synced();
  EXPECT_EQ(second.get_metric("podgc_leader"), 0);
  EXPECT_EQ(second.get_metric("podgc_terminated_pods"), 1);
  cluster.seed({pod("a").ended(Cause::Failed)});
  first.wait_for_log("deleted pod=default/a");

  const std::string first_holder = get_lease_field("holderIdentity");
  EXPECT_EQ(first.process().stop(SIGTERM), 0);
  EXPECT_NE(get_lease_field("holderIdentity"), first_holder) << "the leader must release the Lease";
  cluster.seed({pod("b").ended(Cause::Failed)});
  second.wait_for_log("deleted pod=default/b");
  EXPECT_THAT(second.log(), Not(HasSubstr("default/a")));

  RunningAgent third(access, kDeleteImmediately);
  third.wait_for_log("standing by");
  second.process().stop(SIGKILL);
  const Instant killed_at = BootClock::now();
  cluster.seed({pod("c").ended(Cause::Failed)});
  third.wait_for_log("deleted pod=default/c");
  EXPECT_GT(BootClock::now() - killed_at, 10s) << "the killed leader's Lease must expire first";
  EXPECT_EQ(get_lease_field("leaseTransitions"), "2");
  EXPECT_THAT(get_lease_field("renewTime"), testing::MatchesRegex(".*T..:..:..\\.[0-9]{6}Z"));
}

TEST_F(LeaderElectionTest, LeaderSuspendedPastLeaseExpiryDeletesNothingOnResume) {
  cluster.seed(make_pods(pod("p").ended(Cause::Failed), 40));
  const FaultInjector faults;
  faults.set("stall", true);
  RunningAgent suspended(access, kDeleteImmediately, {}, faults.options());
  ASSERT_TRUE(suspended.wait_for_metric("podgc_due_pods", "in_flight", 40));
  suspended.process().signal(SIGSTOP);
  faults.set("stall", false);

  // The successor has nothing to delete, so any DELETE would come from the suspended agent.
  RunningAgent successor(access, "{}");
  successor.wait_for_log("leading");
  suspended.process().signal(SIGCONT);
  suspended.wait_for_log("standing by");
  EXPECT_TRUE(suspended.wait_for_metric("podgc_leader", "", 0));
  EXPECT_THAT(get_deleted_names(), IsEmpty());

  successor.process().stop(SIGTERM);
  EXPECT_TRUE(wait_for_pods({}));
}

TEST_F(LeaderElectionTest, LeaderStopsDeletingUntilItCanRenew) {
  RunningAgent agent(access, kDeleteImmediately);
  agent.wait_for_log("leading");
  cluster.kubectl({"delete", "rolebinding", "podgc-lease", "-n", "kube-system"});
  EXPECT_TRUE(agent.wait_for_degraded_state("lease"));
  agent.wait_for_log("stopped leading");
  cluster.seed({pod("a").ended(Cause::Failed)});
  EXPECT_TRUE(agent.wait_for_metric("podgc_due_pods", "queued", 1));
  sleep_for(1s);
  EXPECT_THAT(get_deleted_names(), IsEmpty());

  cluster.apply(read_file(get_source_path("config/kubernetes/rbac.yaml")));
  EXPECT_TRUE(wait_for_pods({}));
  EXPECT_EQ(count_occurrences(agent.log(), "state=lease"), 2U);
}

TEST_F(LeaderElectionTest, DeletingLeaseDoesNotCreateTwoLeaders) {
  RunningAgent leader(access, kDeleteImmediately);
  leader.wait_for_log(kLeadingMessage);
  RunningAgent standby(access, kDeleteImmediately);
  standby.wait_for_log("standing by");
  cluster.kubectl({"delete", "lease", "podgc", "-n", "kube-system"});
  sleep_for(6s);
  EXPECT_TRUE(leader.wait_for_metric("podgc_leader", "", 1));
  EXPECT_THAT(standby.log(), Not(HasSubstr(kLeadingMessage)));
}

TEST_F(LeaderElectionTest, LeaderWithFullDiskYieldsToHealthyStandby) {
  const FaultInjector faults;
  faults.set("full", true);
  RunningAgent degraded_leader(access, kDeleteImmediately, {}, faults.options());
  degraded_leader.wait_for_log("leading");
  RunningAgent standby(access, kDeleteImmediately);
  cluster.seed({pod("a").ended(Cause::Failed)});

  standby.wait_for_log("deleted pod=default/a");
  EXPECT_THAT(degraded_leader.log(), HasSubstr("stopped leading: the agent has been degraded for 30s"));
}

TEST_F(LeaderElectionTest, SoleLeaderWithFullDiskReacquiresLeaseForNodeRules) {
  cluster.grant_node_rules();
  cluster.seed({pod("a").on("").ended(Cause::Failed)});
  const FaultInjector faults;
  faults.set("full", true);
  RunningAgent agent(access, join_config(kDeleteImmediately, "nodeRules: true"), {}, faults.options());
  agent.wait_for_log("yields the Lease");

  cluster.seed({pod("unscheduled").on("").deleting(30)});
  EXPECT_TRUE(wait_for_pods({"a"}));
}

TEST_F(LeaderElectionTest, LeaderWithFailingWatchYieldsToHealthyStandby) {
  const Haproxy gateway =
      Haproxy::start_gateway(cluster.port(), "http-request return status 500 if watching\n");
  RunningAgent degraded_leader(write_gateway_kubeconfig(gateway.url()), kDeleteImmediately);
  degraded_leader.wait_for_log("leading");
  RunningAgent standby(access, kDeleteImmediately);
  cluster.seed({pod("a").ended(Cause::Failed)});

  standby.wait_for_log("deleted pod=default/a");
  EXPECT_EQ(degraded_leader.get_metric("podgc_leader"), 0);
}

TEST_F(LeaderElectionTest, DeletedLongLeaseDoesNotDelayElection) {
  cluster.apply(R"(apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: podgc, namespace: kube-system}
spec: {holderIdentity: someone, leaseDurationSeconds: 7200})");
  RunningAgent agent(access, kDeleteImmediately);
  agent.wait_for_log("someone holds the Lease for 2h");

  cluster.kubectl({"delete", "lease", "podgc", "-n", "kube-system"});
  agent.wait_for_log(kLeadingMessage, 60s);
}

}  // namespace
}  // namespace podgc::test
