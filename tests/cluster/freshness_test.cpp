#include "cluster/agent_log.hpp"
#include "cluster/fixture.hpp"
#include "cluster/haproxy.hpp"

namespace podgc::test {
namespace {

// A count-based deletion requires a cache that is known to be current. The parameter is the etcd version.
class FreshnessTest : public ClusterTest, public testing::WithParamInterface<const char*> {
 protected:
  FreshnessTest() : ClusterTest({.etcd_version = GetParam()}) {}

  // 50 pods are over the threshold of 100, and wait for minAge.
  [[nodiscard]] RunningAgent start_with_young_excess_pods(const Path& kubeconfig_file) {
    cluster.seed(make_pods(pod("other").in("others").ended(Cause::Failed), 100));
    cluster.seed(make_pods(pod("young").with_finish_time(get_time_ago(0s)).ended(Cause::Evicted), 50));
    return {kubeconfig_file, join_config(kNoLeaderElection, "threshold: 100\nminAge: 20s")};
  }

  // Another client has removed the excess. Expects no deletion until 51 new pods exceed the threshold again.
  void expect_no_deletion_until_threshold_exceeded(RunningAgent& agent) {
    EXPECT_TRUE(agent.wait_for_metric("podgc_terminated_pods", "", 50)) << agent.log();
    EXPECT_THAT(get_deleted_names(), IsEmpty());
    cluster.seed(make_pods(pod("later").ended(Cause::Failed), 51));
    EXPECT_TRUE(wait_until([&] { return get_deleted_names() == StringList{"young-00000"}; }, 150s))
        << agent.log();
  }
};

INSTANTIATE_TEST_SUITE_P(Etcd, FreshnessTest, testing::Values("3.4", "3.5"));

TEST_P(FreshnessTest, DeletesExcessOnIdleClusterWithoutWarning) {
  cluster.seed({pod("surplus", get_time_ago(9h)).with_finish_time(get_time_ago(0s)).ended(Cause::Failed),
                pod("other", get_time_ago(8h)).ended(Cause::Failed)});
  RunningAgent agent(access, "threshold: 1\nminAge: 8s");

  EXPECT_TRUE(wait_for_pods({"other"}, 40s));
  EXPECT_THAT(get_warnings(agent.log()), IsEmpty());
  EXPECT_TRUE(
      agent.wait_for_metric("podgc_relists_total", "pods", cluster.sends_progress_bookmarks() ? 0 : 1));
}

TEST_P(FreshnessTest, LaggingWatchDegradesAndCausesNoDeletion) {
  const Haproxy gateway = Haproxy::start_gateway(cluster.port());
  Proxy delaying_proxy(gateway.port());
  delaying_proxy.delay_responses_by(20s);
  const Haproxy router = Haproxy::start_watch_router(delaying_proxy.port(), gateway.port());
  RunningAgent agent = start_with_young_excess_pods(write_gateway_kubeconfig(router.url()));
  ASSERT_TRUE(agent.wait_for_metric("podgc_due_pods", "too_young", 50));
  sleep_for(4s);
  cluster.remove_pods("others");

  agent.wait_for_log("degraded state=pod_view: the watch lags");
  EXPECT_TRUE(agent.wait_for_metric("podgc_terminated_pods", "", 50));
  EXPECT_EQ(agent.get_metric("podgc_degraded", "pod_view"), 1);
  delaying_proxy.delay_responses_by(0s);
  EXPECT_TRUE(agent.wait_for_degraded_state("pod_view", false));
  expect_no_deletion_until_threshold_exceeded(agent);
}

TEST_P(FreshnessTest, WatchFromServerPartitionedFromEtcdCausesNoDeletion) {
  std::optional<Proxy> to_etcd(cluster.get_etcd_port());
  const std::uint16_t port = reserve_port();
  const auto partitioned_server = cluster.start_additional_server(port, to_etcd->port());
  const Haproxy watch_gateway = Haproxy::start_gateway(port);
  const Haproxy default_gateway = Haproxy::start_gateway(cluster.port());
  const Haproxy router = Haproxy::start_watch_router(watch_gateway.port(), default_gateway.port());
  RunningAgent agent = start_with_young_excess_pods(write_gateway_kubeconfig(router.url()));
  ASSERT_TRUE(agent.wait_for_metric("podgc_due_pods", "too_young", 50));

  to_etcd.reset();
  cluster.remove_pods("others");
  // The number of pods stays the same.
  cluster.seed(make_pods(pod("running"), 100));
  EXPECT_TRUE(agent.wait_for_metric("podgc_terminated_pods", "", 50)) << agent.log();
  EXPECT_THAT(get_deleted_names(), IsEmpty());
}

TEST_P(FreshnessTest, EtcdRestoreBehindSilentProxyCausesNoDeletion) {
  cluster.seed({pod("surplus", get_time_ago(9h)).ended(Cause::Failed)});
  cluster.save_etcd();
  cluster.seed({pod("lost", get_time_ago(8h)).ended(Cause::Failed)});
  Proxy proxy(cluster.port());
  const FaultInjector faults;
  faults.set("stall", true);
  RunningAgent agent(write_proxied_kubeconfig(proxy), join_config(kNoLeaderElection, "threshold: 1"), {},
                     faults.options());
  ASSERT_TRUE(agent.wait_for_metric("podgc_due_pods", "in_flight", 1));

  proxy.drop_open_connections();
  cluster.restore_etcd();
  // Advances the revision past the agent's last one, so that comparing revisions cannot reveal the restore.
  for (int i = 0; i < 20; ++i) cluster.seed_nodes({{"node-1"}});
  faults.set("stall", false);
  EXPECT_TRUE(agent.wait_for_metric("podgc_terminated_pods", "", 1)) << agent.log();
  agent.wait_until_settled();
  EXPECT_THAT(get_deleted_names(), IsEmpty());
}

TEST_P(FreshnessTest, ListThatIsStaleOnCompletionCausesNoDeletion) {
  cluster.seed_in_bulk(make_pods(pod("a").ended(Cause::Failed).with_size(2600), 1500));
  const auto removed_pods =
      make_pods(pod("b", get_time_ago(1h)).in("others").ended(Cause::Failed).with_size(2600), 1500);
  cluster.seed_in_bulk(removed_pods);
  Proxy proxy(cluster.port());
  proxy.limit_response_rate(2'000'000);
  proxy.hold_requests_after(100'000);
  RunningAgent agent(write_proxied_kubeconfig(proxy), join_config(kNoLeaderElection, "threshold: 2000"));
  wait_or_throw([&] { return proxy.is_holding(); }, "the second page");
  cluster.remove_pods("others");
  sleep_for(1s);
  proxy.release();

  agent.wait_for_log("synced: 3000");
  EXPECT_TRUE(wait_until([&] { return agent.get_metric("podgc_terminated_pods") == 1500; }, 150s))
      << agent.log();
  EXPECT_THAT(get_deleted_names(), IsEmpty());
}

TEST_P(FreshnessTest, LargeClusterSyncsAndDeletesAtOneMegabitPerSecond) {
  cluster.seed_in_bulk(make_pods(pod("p").ended(Cause::Failed).with_size(2600), 5200));
  Proxy proxy(cluster.port());
  proxy.limit_response_rate(1'000'000);
  RunningAgent agent(write_proxied_kubeconfig(proxy), join_config(kNoLeaderElection, "threshold: 5190"));

  agent.wait_for_log("synced: 5200");
  EXPECT_EQ(agent.get_metric("podgc_relists_total"), 0);
  // The list takes more than 3 s, so without bookmarks only a pod event can confirm the cache.
  const bool needs_events = !cluster.sends_progress_bookmarks();
  int event_count = 0;
  const auto is_done = [&] {
    if (needs_events)
      patch_pod("p-05199/status", std::format(R"({{"status":{{"message":"{}"}}}})", ++event_count));
    return cluster.pod_count() == 5190;
  };
  EXPECT_TRUE(wait_until(is_done, 90s, 500ms)) << agent.log();
}

TEST_P(FreshnessTest, SuspendedAgentSendsNoDeleteOnResume) {
  cluster.seed(make_pods(pod("due").ended(Cause::Evicted), 100));
  cluster.seed(make_pods(pod("other").in("others").ended(Cause::Failed), 100));
  const FaultInjector faults;
  faults.set("stall", true);
  RunningAgent agent(access, join_config(kNoLeaderElection, "threshold: 100"), {}, faults.options());
  ASSERT_TRUE(agent.wait_for_metric("podgc_due_pods", "in_flight", 100));

  agent.process().signal(SIGSTOP);
  faults.set("stall", false);
  for (const PodSpec& other : make_pods(pod("other"), 100))
    cluster.admin().call_or_throw(Method::Delete, "/api/v1/namespaces/others/pods/" + other.name);
  sleep_for(5s);
  agent.process().signal(SIGCONT);
  agent.wait_until_settled();
  EXPECT_EQ(agent.get_metric("podgc_terminated_pods"), 100);
  EXPECT_THAT(get_deleted_names(), IsEmpty());
}

}  // namespace
}  // namespace podgc::test
