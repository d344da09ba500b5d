#include "cluster/fixture.hpp"
#include "cluster/haproxy.hpp"

namespace podgc::test {
namespace {

class KeepTest : public ClusterTest {
 protected:
  void annotate_namespace_keep(const std::string& ns, const std::string& value) {
    cluster.kubectl({"annotate", "--overwrite", "namespace", ns, "podgc/keep=" + value});
  }
  [[nodiscard]] std::string get_explanation(const std::string& name) {
    return run_podgc({"explain", name}, kKeepNone).out;
  }
};

TEST_F(KeepTest, EveryKeepValueProtectsIsExplainedAndExpires) {
  const auto make_kept_pod = [](const char* name, const std::string& value) {
    return pod(name).with_label("podgc/keep", value).ended(Cause::Failed);
  };
  const std::string tomorrow = format_rfc3339(get_time_ago(-24h)).substr(0, 10);
  cluster.seed({make_kept_pod("date", tomorrow), make_kept_pod("week", "7d"), make_kept_pod("yes", "yes"),
                make_kept_pod("over", "2020-01-01"),
                make_kept_pod("soon", "15s").with_finish_time(get_time_ago(0s)),
                pod("inherits").in("team").ended(Cause::Failed), make_kept_pod("opts-out", "no").in("team")});
  annotate_namespace_keep("team", "True");
  RunningAgent agent(access, join_config("minAge: 0s", kKeepNone));

  EXPECT_TRUE(wait_for_pods({"date", "week", "yes", "team/inherits"}));
  EXPECT_THAT(get_explanation("default/date"),
              HasSubstr("it has podgc/keep. The exemption expires at " +
                        format_rfc3339(get_time_ago(-48h)).substr(0, 10) + "T00:00:00Z"));
  EXPECT_THAT(get_explanation("default/yes"),
              ContainsRegex("Warning: +the pod or its Namespace has an invalid podgc/keep"));
  EXPECT_THAT(get_explanation("team/inherits"), HasSubstr("its Namespace has podgc/keep"));
  EXPECT_THAT(run_podgc({"check"}).out,
              HasSubstr("warn  1 pod, such as default/yes, with an invalid podgc/keep"));
  EXPECT_THAT(run_podgc({"sweep", "--yes", "-n", "team", "--causes=failed"}).err,
              HasSubstr("Nothing to delete"));
  annotate_namespace_keep("team", "off");
  EXPECT_TRUE(wait_for_pods({"date", "week", "yes"}));
  EXPECT_EQ(agent.get_metric("podgc_relists_total"), 0);
  agent.reload(join_config("maxKeep: 1h", kKeepNone));
  EXPECT_TRUE(wait_for_pods({}));
}

TEST_F(KeepTest, KeepOnAnotherNamespaceAppliesDespiteWatchLag) {
  cluster.seed({pod("surplus", get_time_ago(9h)).with_finish_time(get_time_ago(0s)).ended(Cause::Failed),
                pod("other").in("team").with_finish_time(get_time_ago(1h)).ended(Cause::Succeeded)});
  const Haproxy gateway = Haproxy::start_gateway(cluster.port());
  Proxy delaying_proxy(gateway.port());
  delaying_proxy.delay_responses_by(25s);
  const Haproxy router =
      Haproxy::start_watch_router(delaying_proxy.port(), gateway.port(), "{ path /api/v1/namespaces }");
  RunningAgent agent(write_gateway_kubeconfig(router.url()),
                     "{threshold: 1, minAge: 10s, deleteFirst: [failed]}");
  ASSERT_TRUE(agent.wait_for_metric("podgc_due_pods", "too_young", 1));
  annotate_namespace_keep("team", "true");

  EXPECT_TRUE(agent.wait_for_metric("podgc_exempt_pods", "keep", 1));
  agent.wait_until_settled();
  EXPECT_THAT(get_deleted_names(), IsEmpty());
}

TEST_F(KeepTest, NamespaceAnnotationCausesNoRelistAndDeletionsContinue) {
  std::vector<PodSpec> pods;
  for (int i = 0; i < 1500; ++i) {
    const PodSpec spec = pod("p").in(std::format("team-{}", i));
    pods.push_back(i < 80 ? spec.ended(Cause::Failed) : spec);
  }
  cluster.seed_in_bulk(pods);
  // At this rate, deleting the backlog spans several freshness checks on any machine.
  RunningAgent agent(access, join_config("kubeApiQps: 5\nkubeApiBurst: 1", kKeepNone));
  agent.wait_for_log("synced");
  annotate_namespace_keep("team-79", "true");
  EXPECT_TRUE(agent.wait_for_metric("podgc_exempt_pods", R"(why="keep")", 1));
  EXPECT_TRUE(wait_until([&] { return cluster.pod_count() == pods.size() - 79; })) << agent.log();
  EXPECT_EQ(cluster.pod_count("team-79"), 1U);
  EXPECT_EQ(agent.get_metric("podgc_relists_total", "pods"), 0);
  // One list may be needed to show that the server sends no bookmarks; the event of the label can come first.
  // Each further list would have stalled the deletions.
  EXPECT_LE(agent.get_metric("podgc_relists_total", "namespaces"),
            cluster.sends_progress_bookmarks() ? 0 : 1);
}

TEST_F(KeepTest, DeletesNothingWithoutNamespacePermissionAndNamesManifest) {
  cluster.admin().call_or_throw(Method::Patch, "/apis/rbac.authorization.k8s.io/v1/clusterroles/podgc",
                                R"({"rules":[{"apiGroups":[""],"resources":["pods"],"verbs":["*"]}]})");
  cluster.seed({pod("p").ended(Cause::Failed)});
  RunningAgent agent(access, join_config(kNoLeaderElection, kKeepNone));
  agent.wait_for_log("apply kubernetes/rbac.yaml");
  EXPECT_THAT(run_podgc({"sweep", "--yes", "-n", "default"}, kKeepNone).err,
              HasSubstr("cannot read the Namespace"));
  EXPECT_THAT(get_deleted_names(), IsEmpty());
}

TEST_F(KeepTest, FinishedWorkerAndDriverAreKeptUntilGracePeriodEnds) {
  const PodSpec driver = pod("driver").ended(Cause::Evicted);
  cluster.seed({pod("worker-0").owned_by("MPIJob", "train").ended(Cause::Succeeded),
                pod("worker-1").with_size(0).owned_by("MPIJob", "train"), driver,
                pod("executor").owned_by(driver), pod("lint").owned_by("Job", "lint").ended(Cause::Succeeded),
                pod("lint-2").owned_by("Job", "lint")});
  RunningAgent agent(access, join_config("minAge: 0s\ncontrollerGracePeriod: 5s", kKeepNone));
  EXPECT_TRUE(wait_for_pods({"worker-0", "worker-1", "driver", "executor", "lint-2"}));
  EXPECT_TRUE(agent.wait_for_metric("podgc_exempt_pods", R"(why="needed")", 2));
  EXPECT_THAT(get_explanation("default/worker-0"),
              HasSubstr("MPIJob/train may count it, and still has a non-terminated pod"));
  EXPECT_THAT(get_explanation("default/driver"), HasSubstr("it owns a non-terminated, kept or needed pod"));

  const Instant terminated_at = BootClock::now();
  patch_pod("worker-1/status", R"({"status":{"phase":"Succeeded"}})");
  EXPECT_THAT(get_explanation("default/worker-0"),
              HasSubstr("terminated less than 1h ago. The exemption expires at 2"));
  agent.wait_for_log("deleted pod=default/worker-0");
  EXPECT_GT(BootClock::now() - terminated_at, 5s);
}

}  // namespace
}  // namespace podgc::test
