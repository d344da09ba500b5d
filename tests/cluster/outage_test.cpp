#include <sys/stat.h>

#include "cluster/agent_log.hpp"
#include "cluster/fixture.hpp"

namespace podgc::test {
namespace {

// 60 pods are due, 20 stay under the threshold, and 5 are running.
class OutageTest : public ClusterTest {
 protected:
  explicit OutageTest(ControlPlaneOptions options = {}) : ClusterTest(std::move(options)) {}

  void seed_backlog() {
    cluster.seed(due);
    cluster.seed(kept);
    cluster.seed(running);
  }

  [[nodiscard]] Names get_expected_remaining() const {
    Names names = get_pod_names(kept);
    names.merge(get_pod_names(running));
    return names;
  }

  static void expect_single_degradation(RunningAgent& agent, std::string_view state) {
    EXPECT_TRUE(agent.wait_for_degraded_state(state, false));
    agent.wait_for_log(std::format("info recovered state={}\n", state));
    EXPECT_EQ(count_occurrences(agent.log(), std::format("warning degraded state={}:", state)), 1U)
        << agent.log();
    EXPECT_EQ(count_occurrences(agent.log(), std::format("info recovered state={}\n", state)), 1U)
        << agent.log();
  }

  const std::string rate_limited_config =
      join_config(kNoLeaderElection, "threshold: 20\nkubeApiQps: 20\nkubeApiBurst: 1");
  const std::string default_rate_config = join_config(kNoLeaderElection, "threshold: 20");
  const std::vector<PodSpec> due = make_pods(pod("due", get_time_ago(9h)).ended(Cause::Failed), 60);
  const std::vector<PodSpec> kept = make_pods(pod("kept", get_time_ago(8h)).ended(Cause::Failed), 20);
  const std::vector<PodSpec> running = make_pods(pod("running", get_time_ago(99h)), 5);
};

TEST_F(OutageTest, RecoversFromServerKillWhileDeletingBacklog) {
  seed_backlog();
  RunningAgent agent(access, rate_limited_config);
  agent.wait_for_log("deleted pod=default/due-00005");
  cluster.kill_server();
  EXPECT_TRUE(agent.wait_for_degraded_state("pod_view"));
  EXPECT_EQ(agent.http().get("/readyz").code, 503);
  EXPECT_GT(cluster.pod_count(), get_expected_remaining().size());
  cluster.start_server();
  EXPECT_TRUE(wait_for_pods(get_expected_remaining()));
  expect_single_degradation(agent, "pod_view");
}

TEST_F(OutageTest, RecoversFromServerDownAtStartup) {
  seed_backlog();
  cluster.kill_server();
  RunningAgent agent(access, "threshold: 20");
  EXPECT_TRUE(agent.wait_for_degraded_state("pod_view"));
  EXPECT_EQ(agent.get_metric("podgc_leader"), 0);
  cluster.start_server();
  EXPECT_TRUE(wait_for_pods(get_expected_remaining()));
  expect_single_degradation(agent, "pod_view");
}

TEST_F(OutageTest, SilentWatchCausesNoDeletionFromStaleCount) {
  cluster.seed({pod("surplus", get_time_ago(9h)).with_finish_time(get_time_ago(0s)).ended(Cause::Failed),
                pod("other", get_time_ago(8h)).ended(Cause::Failed)});
  Proxy proxy(cluster.port());
  RunningAgent agent(write_proxied_kubeconfig(proxy),
                     join_config(kNoLeaderElection, "threshold: 1\nminAge: 10s"));
  ASSERT_TRUE(agent.wait_for_metric("podgc_due_pods", "too_young", 1));
  proxy.drop_open_connections();
  cluster.admin().call_or_throw(Method::Delete, "/api/v1/namespaces/default/pods/other");
  EXPECT_TRUE(agent.wait_for_metric("podgc_terminated_pods", "", 1));
  agent.wait_until_settled();
  EXPECT_THAT(get_deleted_names(), IsEmpty());
}

TEST_F(OutageTest, DetectsSilentWatchWhileNothingIsDue) {
  Proxy proxy(cluster.port());
  RunningAgent agent(write_proxied_kubeconfig(proxy), default_rate_config + "minAge: 0s");
  agent.wait_until_synced();
  proxy.drop_open_connections();
  seed_backlog();
  EXPECT_TRUE(wait_for_pods(get_expected_remaining(), 150s));
  EXPECT_EQ(agent.get_metric("podgc_relists_total"), 0);
}

TEST_F(OutageTest, RecoversFromTruncatedResponses) {
  seed_backlog();
  Proxy proxy(cluster.port());
  proxy.close_connection_after(12'000);
  RunningAgent agent(write_proxied_kubeconfig(proxy), rate_limited_config);
  agent.wait_for_log("degraded state=pod_view: list:");
  for (const char* next : {"due-00005", "due-00020", "due-00040"}) {
    wait_or_throw([&] { return !cluster.pods().contains(next); }, next);
    proxy.close_connection_after(150);
  }
  EXPECT_TRUE(wait_for_pods(get_expected_remaining()));

  agent.wait_until_settled();
  const double relists = agent.get_metric("podgc_relists_total");
  proxy.close_connection_after(30'000);
  cluster.seed({pod("large", get_time_ago(99h))
                    .ended(Cause::Evicted)
                    .with_label("podgc/keep", "true")
                    .with_size(100'000)});
  EXPECT_TRUE(agent.wait_for_metric("podgc_exempt_pods", "keep", 1));
  EXPECT_EQ(agent.get_metric("podgc_relists_total"), relists)
      << "the watch must resume before the truncated event";
}

TEST_F(OutageTest, RecoversFromEtcdRestoreToOlderSnapshot) {
  cluster.seed({pod("was-running", get_time_ago(99h)), pod("a", get_time_ago(9h)).ended(Cause::Failed)});
  cluster.save_etcd();
  RunningAgent agent(access, join_config(kNoLeaderElection, "threshold: 3\nminAge: 0s"));
  patch_pod("was-running/status", R"({"status":{"phase":"Failed"}})");
  for (int i = 0; i < 100; ++i) cluster.seed({pod("lost", get_time_ago(1h)).ended(Cause::Failed)});
  ASSERT_TRUE(agent.wait_for_metric("podgc_terminated_pods", "", 3));

  cluster.restore_etcd();
  // These pods get resourceVersions that the agent has already seen, so a resumed watch would skip them.
  cluster.seed({pod("b", get_time_ago(8h)).ended(Cause::Failed),
                pod("c", get_time_ago(7h)).ended(Cause::Failed),
                pod("d", get_time_ago(6h)).ended(Cause::Failed)});
  EXPECT_TRUE(wait_for_pods({"was-running", "b", "c", "d"}));
}

TEST_F(OutageTest, RecoversFromRevokedDeletePermission) {
  const std::string role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/podgc";
  seed_backlog();
  RunningAgent agent(access, rate_limited_config);
  agent.wait_for_log("deleted pod=default/due-00002");
  cluster.admin().call_or_throw(
      Method::Patch, role,
      R"({"rules":[{"apiGroups":[""],"resources":["pods"],"verbs":["get","list","watch"]}]})");
  EXPECT_TRUE(agent.wait_for_degraded_state("deletes"));
  EXPECT_THAT(agent.log(), HasSubstr("cannot delete resource"));
  cluster.apply(read_file(get_source_path("config/kubernetes/rbac.yaml")));
  EXPECT_TRUE(wait_for_pods(get_expected_remaining()));
  expect_single_degradation(agent, "deletes");
}

TEST_F(OutageTest, SlowsDownWhenPriorityAndFairnessRejectsRequests) {
  seed_backlog();
  // A priority level with zero concurrency shares, for DELETE requests only.
  cluster.apply(R"(
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: starved}
spec:
  type: Limited
  limited: {nominalConcurrencyShares: 0, borrowingLimitPercent: 0, limitResponse: {type: Reject}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: starved}
spec:
  matchingPrecedence: 2
  priorityLevelConfiguration: {name: starved}
  rules:
    - subjects: [{kind: User, user: {name: podgc}}]
      resourceRules: [{apiGroups: [""], resources: [pods], verbs: [delete], namespaces: ["*"]}]
)");
  cluster.kubectl({"wait", "--for=condition=Dangling=false", "flowschema/starved"});
  cluster.seed(make_pods(pod("more", get_time_ago(20h)).ended(Cause::Failed), 400));
  RunningAgent agent(access, default_rate_config);
  EXPECT_TRUE(agent.wait_for_degraded_state("throttled"));
  sleep_for(4s);
  const double rejected = agent.get_metric("podgc_api_requests_total", R"(code="429")");
  EXPECT_GT(rejected, 0);
  EXPECT_LT(rejected, 60) << "the agent must reduce its request rate";
  cluster.kubectl({"delete", "flowschema/starved"});
  EXPECT_TRUE(wait_for_pods(get_expected_remaining(), 150s));
  expect_single_degradation(agent, "throttled");
}

TEST_F(OutageTest, IgnoresLocalClockSkewAndSteps) {
  cluster.seed({pod("young", get_time_ago(9h)).with_finish_time(get_time_ago(10min)).ended(Cause::Failed),
                pod("old", get_time_ago(9h)).with_finish_time(get_time_ago(2h)).ended(Cause::Failed)});
  for (const Duration clock_skew : {24h, -24h}) {
    cluster.seed({pod("old", get_time_ago(9h)).with_finish_time(get_time_ago(2h)).ended(Cause::Failed)});
    const FaultInjector faults;
    faults.shift_clock(clock_skew);
    RunningAgent agent(access, join_config("minAge: 1h", kKeepNone), {}, faults.options());
    EXPECT_TRUE(wait_for_pods({"young"}));
    EXPECT_THAT(agent.log(), StartsWith(format_rfc3339(get_time_ago(-clock_skew)).substr(0, 10)))
        << "the log timestamps must show the injected clock skew";

    faults.shift_clock(-clock_skew);
    sleep_for(3s);
    agent.wait_until_settled();
    EXPECT_EQ(agent.get_metric("podgc_due_pods", "too_young"), 1);
    EXPECT_THAT(get_warnings(agent.log()), IsEmpty());
    EXPECT_EQ(agent.process().stop(SIGTERM), 0);
  }
  EXPECT_THAT(get_deleted_names(), ElementsAre("old", "old"));
}

TEST_F(OutageTest, StopsDeletingWhileHistoryDiskIsStalledOrFull) {
  seed_backlog();
  const FaultInjector faults;
  faults.set("stall", true);
  RunningAgent agent(access, "threshold: 20\nkubeApiQps: 5\nkubeApiBurst: 1", {}, faults.options());
  EXPECT_TRUE(agent.wait_for_degraded_state("history"));
  EXPECT_EQ(agent.get_metric("podgc_leader"), 1);
  EXPECT_THAT(get_deleted_names(), IsEmpty());
  faults.set("stall", false);
  agent.wait_for_log("recovered state=history");
  faults.set("full", true);
  agent.wait_for_log("No space left on device");
  // Pods whose pre-delete record was synced before the disk filled are still deleted.
  sleep_for(5s);
  const std::size_t delete_count = get_deleted_names().size();
  sleep_for(3s);
  EXPECT_EQ(get_deleted_names().size(), delete_count);
  EXPECT_LT(delete_count, 60U);

  faults.set("full", false);
  EXPECT_TRUE(wait_for_pods(get_expected_remaining()));
  EXPECT_TRUE(agent.wait_for_degraded_state("history", false));
  agent.process().stop(SIGTERM);
  history = agent.history_directory();
  const Result records = run_podgc({"history", "-o", "json"});
  EXPECT_EQ(get_json_column(records.out, "outcome"), StringList(20, "present") + StringList(60, "deleted"));
  // A corrupt record would add a line after those that name the config file and the history directory.
  EXPECT_THAT(split_lines(records.err),
              ElementsAre(HasSubstr(files.path().string()), HasSubstr(history.string())));
}

TEST_F(OutageTest, ExitsOnSigtermWithStalledDiskAndLog) {
  cluster.seed(make_pods(pod(std::string(200, 'p')).ended(Cause::Failed), 1500));
  const Path log = files / "log";
  ASSERT_EQ(mkfifo(log.c_str(), 0600), 0);
  const File never_read(std::fopen(log.c_str(), "r+e"));
  const FaultInjector faults;
  ProcessOptions options = faults.options();
  options.errors = log;
  RunningAgent agent(access, "threshold: 1\nminAge: 0s\nkubeApiQps: -1", {}, options);
  EXPECT_TRUE(wait_until([&] { return cluster.pod_count() == 1; }));
  EXPECT_TRUE(wait_until([&] { return agent.get_metric("podgc_log_dropped_lines_total") > 0; }));

  faults.set("stall", true);
  cluster.seed({pod("last", get_time_ago(1h)).ended(Cause::Failed)});
  ASSERT_TRUE(agent.wait_for_metric("podgc_due_pods", "in_flight", 1));
  agent.process().signal(SIGTERM);
  EXPECT_EQ(agent.process().wait(10s), 0);
  EXPECT_EQ(cluster.pod_count(), 2U);
}

// With the watch cache disabled, an etcd compaction expires old resourceVersions immediately.
class CompactionTest : public OutageTest {
 protected:
  CompactionTest() : OutageTest({.server_flags = {"--watch-cache=false"}, .start = false}) {}
};

TEST_F(CompactionTest, RelistsWhenContinueTokenExpires) {
  cluster.seed(make_pods(pod("p").ended(Cause::Failed), 300));
  cluster.start_server();
  Proxy proxy(cluster.port());
  proxy.hold_requests_after(20'000);
  RunningAgent agent(write_proxied_kubeconfig(proxy), join_config(kNoLeaderElection, "threshold: 240"));
  wait_or_throw([&] { return proxy.is_holding(); }, "the request for the second page");
  ASSERT_TRUE(agent.wait_for_metric("podgc_terminated_pods", "", 250))
      << "the first page alone is over the threshold";
  // These deletions bring the cluster down to the threshold.
  for (int i = 240; i < 300; ++i)
    cluster.admin().call_or_throw(Method::Delete, std::format("/api/v1/namespaces/default/pods/p-{:05}", i));
  cluster.compact_etcd();
  proxy.release();
  agent.wait_for_log("list: HTTP 410");
  expect_single_degradation(agent, "pod_view");
  agent.wait_until_settled();
  EXPECT_EQ(agent.get_metric("podgc_terminated_pods"), 240);
  EXPECT_THAT(get_deleted_names(), IsEmpty());
}

TEST_F(CompactionTest, RelistsWhenWatchResourceVersionExpires) {
  cluster.seed(make_pods(pod("running").ended(Cause::Failed).with_size(50'000), 1));
  cluster.start_server();
  Proxy proxy(cluster.port());
  proxy.hold_requests_after(20'000);
  RunningAgent agent(write_proxied_kubeconfig(proxy), default_rate_config);
  wait_or_throw([&] { return proxy.is_holding(); }, "the watch request");
  seed_backlog();
  cluster.compact_etcd();
  proxy.release();
  agent.wait_for_log("the server ended the watch with 410");
  EXPECT_TRUE(wait_for_pods(get_expected_remaining()));
  expect_single_degradation(agent, "pod_view");
}

}  // namespace
}  // namespace podgc::test
