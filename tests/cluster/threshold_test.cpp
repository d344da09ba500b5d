#include "cluster/agent_log.hpp"
#include "cluster/fixture.hpp"
#include "support/generate.hpp"

namespace podgc::test {
namespace {

using ThresholdTest = ClusterTest;

TEST_F(ThresholdTest, PassesUpstreamTestCases) {
  struct Case {
    std::string_view pods;
    int threshold;
    StringList deleted;
  };
  for (const Case& test_case : std::vector<Case>{{"FSF", 1, {"a", "b"}},
                                                 {"FS", 0, {}},
                                                 {"FS", 5, {}},
                                                 {"FS", 1, {"a"}},
                                                 {"RSF", 1, {"b"}},
                                                 {"FSE", 1, {"c", "a"}},
                                                 {"RSE", 1, {"c"}}}) {
    SCOPED_TRACE(std::format("{} with threshold {}", test_case.pods, test_case.threshold));
    cluster.remove_pods();
    Names expected_remaining;
    for (std::size_t i = 0; i < test_case.pods.size(); ++i) {
      const PodSpec running = pod(std::string(1, static_cast<char>('a' + i)), get_time_ago(10h - (1h * i)));
      const char kind = test_case.pods[i];
      cluster.seed({running.with_state(kind)});
      if (!std::ranges::contains(test_case.deleted, running.name)) expected_remaining.insert(running.name);
    }
    const std::size_t earlier_delete_count = get_deleted_names().size();
    RunningAgent agent(access, join_config(kNoLeaderElection, "kubeApiQps: 1\nkubeApiBurst: 1"),
                       {std::format("--terminated-pod-gc-threshold={}", test_case.threshold)});
    agent.wait_until_settled();
    EXPECT_EQ(cluster.pods(), expected_remaining);
    const StringList all = get_deleted_names();
    EXPECT_EQ(StringList(all.begin() + static_cast<std::ptrdiff_t>(earlier_delete_count), all.end()),
              test_case.deleted);
  }
}

TEST_F(ThresholdTest, LeavesSamePodsAsBuiltInCollector) {
  cluster.seed_nodes({{.name = "node-1"}});
  for (const std::uint32_t seed : {1U, 2U, 3U}) {
    SeededRandom rng(seed);
    std::vector<PodSpec> pods;
    std::int64_t terminated = 0;
    const Timestamp base_time = get_time_ago(24h);
    for (int i = 0; i < 200; ++i) {
      // The built-in collector's order is unspecified for equal names, so every name is unique.
      const std::string name = std::format("p{}-{}", rng.draw_index(1000), i);
      PodSpec spec = pod(name, base_time + Timestamp::duration(rng.draw_index(4)))
                         .in(rng.pick({"default", "one", "two"}));
      if (!rng.draw_one_in(5)) spec = spec.ended(rng.pick(kAll<Cause>));
      terminated += spec.is_terminated() ? 1 : 0;
      pods.push_back(spec);
    }
    const std::int64_t threshold = terminated * seed / 4;
    const auto expected_remaining = static_cast<std::size_t>(200 - terminated + threshold);

    cluster.seed(pods);
    {
      const Process upstream(cluster.make_built_in_collector_command(threshold) +
                             StringList{"--kube-api-qps=1000", "--kube-api-burst=1000"});
      wait_or_throw([&] { return cluster.pod_count() <= expected_remaining; }, "the built-in collector");
    }
    const Names expected = cluster.pods();
    ASSERT_EQ(expected.size(), expected_remaining);

    cluster.remove_pods();
    cluster.seed(pods);
    RunningAgent agent(access,
                       join_config(kNoLeaderElection, std::format("threshold: {}\nbrake: 0", threshold)));
    agent.wait_until_settled();
    EXPECT_EQ(cluster.pods(), expected) << "seed " << seed;
    cluster.remove_pods();
  }
}

TEST_F(ThresholdTest, DeletesNewEvictedPodBeforeOldJobPodAfterMinAge) {
  cluster.seed({pod("job").ended(Cause::Succeeded), pod("web")});
  RunningAgent agent(access, "threshold: 1\nminAge: 4s");
  agent.wait_for_log("leading");
  const std::string log_before = agent.log();

  const Instant evicted_at = BootClock::now();
  patch_pod("web/status", R"({"status":{"phase":"Failed","reason":"Evicted"}})");
  EXPECT_TRUE(agent.wait_for_metric("podgc_due_pods", "too_young", 1));
  EXPECT_EQ(agent.log(), log_before);
  EXPECT_TRUE(wait_for_pods({"job"}));
  EXPECT_GT(BootClock::now() - evicted_at, 3s);
  agent.wait_for_log("deleted pod=default/web cause=evicted trigger=threshold rule=-\n");
  EXPECT_TRUE(agent.wait_for_metric("podgc_deleted_pods_total",
                                    R"(namespace="default",cause="evicted",trigger="threshold")", 1));
  EXPECT_EQ(agent.get_metric("podgc_pod_terminations_total", "evicted"), 1);
  EXPECT_EQ(agent.get_metric("pod_gc_collector_force_delete_pods_total", R"(reason="terminated")"), 1);
}

TEST_F(ThresholdTest, KeepsPodRecreatedUnderQueuedNameBeforeWatchEvent) {
  for (const char* history_setting : {"history: true", "history: false"}) {
    cluster.remove_pods();
    cluster.seed({pod("first", get_time_ago(9h)).ended(Cause::Failed),
                  pod("web-0", get_time_ago(8h)).ended(Cause::Failed),
                  pod("last", get_time_ago(7h)).ended(Cause::Failed)});
    Proxy proxy(cluster.port());
    RunningAgent agent(
        write_proxied_kubeconfig(proxy),
        join_config(kNoLeaderElection, "threshold: 1\nkubeApiQps: 0.5\nkubeApiBurst: 1", history_setting));
    agent.wait_for_log("deleted pod=default/first");
    proxy.hold_requests_after(0);
    wait_or_throw([&] { return proxy.is_holding(); }, "the request for web-0");
    cluster.seed({pod("web-0")});
    proxy.release();
    agent.wait_until_settled();
    EXPECT_EQ(cluster.pods(), (Names{"last", "web-0"})) << history_setting;
    EXPECT_THAT(get_warnings(agent.log()), IsEmpty());
  }
}

TEST_F(ThresholdTest, KeepsPodLabelledWhileQueuedAndDeletesNoSubstitute) {
  const auto pods = make_pods(pod("p").ended(Cause::Failed), 4);
  cluster.seed(pods);
  const FaultInjector faults;
  faults.set("stall", true);
  RunningAgent agent(access, join_config(kNoLeaderElection, "threshold: 2"), {}, faults.options());
  ASSERT_TRUE(agent.wait_for_metric("podgc_due_pods", "in_flight", 2));
  patch_pod("p-00001", R"({"metadata":{"labels":{"podgc/keep":"TRUE"}}})");
  ASSERT_TRUE(agent.wait_for_metric("podgc_exempt_pods", R"(why="keep")", 1));
  faults.set("stall", false);
  agent.wait_until_settled();
  EXPECT_THAT(get_deleted_names(), ElementsAre("p-00000"));
}

TEST_F(ThresholdTest, PodWithFinalizerGetsOneDeleteAndLeavesTheCount) {
  PodSpec mirror = pod("mirror", get_time_ago(99h)).ended(Cause::Failed);
  mirror.annotations["kubernetes.io/config.mirror"] = "hash";
  cluster.seed(
      {pod("stuck", get_time_ago(72h)).ended(Cause::Failed).with_finalizer().deleting(0, get_time_ago(48h)),
       mirror, pod("held", get_time_ago(9h)).ended(Cause::Failed).with_finalizer(),
       pod("young", get_time_ago(8h)).ended(Cause::Failed)});
  for (int start = 0; start < 2; ++start) {
    RunningAgent agent(access, join_config(kNoLeaderElection, "threshold: 1"));
    agent.wait_until_settled();
    EXPECT_TRUE(agent.wait_for_metric("podgc_exempt_pods", R"(why="finalizer")", 2));
    EXPECT_EQ(agent.get_metric("podgc_threshold_pods"), 1);
  }
  EXPECT_THAT(get_deleted_names(), ElementsAre("held"));
  EXPECT_EQ(cluster.pod_count(), 4U);
}

TEST_F(ThresholdTest, CountsTerminationsOnceAndDeletionsByOtherClients) {
  cluster.seed({pod("old").ended(Cause::Failed), pod("live"), pod("rollout").with_finalizer().deleting(30)});
  RunningAgent agent(access, kNoLeaderElection);
  agent.wait_until_synced();
  for (const char* name : {"rollout/status", "live/status"})
    patch_pod(name, R"({"status":{"phase":"Succeeded"}})");
  cluster.admin().call_or_throw(Method::Delete, "/api/v1/namespaces/default/pods/old");
  ASSERT_TRUE(agent.wait_for_metric("podgc_pods_deleted_by_others_total", "", 1));
  agent.reload(join_config(kNoLeaderElection, "threshold: 500\n", "rules: [{name: old, ttl: 365d}]"));
  wait_for_status("Accepted: .*threshold 500");
  agent.wait_until_settled();
  EXPECT_EQ(agent.get_metric("podgc_pod_terminations_total"), 1);
  EXPECT_EQ(agent.get_metric("podgc_terminated_pods", "succeeded"), 2);

  // Failed can be patched back to Running.
  patch_pod("live/status", R"({"status":{"phase":"Running"}})");
  EXPECT_TRUE(agent.wait_for_metric("podgc_terminated_pods", "", 1));
}

TEST_F(ThresholdTest, DryRunLogsDeletionsAndSendsNoWrite) {
  cluster.seed(make_pods(pod("p").ended(Cause::Evicted), 5));
  RunningAgent agent(access, "threshold: 2", {"--dry-run"});
  ASSERT_TRUE(agent.wait_for_metric("podgc_dry_run_pods_total", "", 3));
  agent.wait_for_log("would delete pod=default/p-00002 cause=evicted trigger=threshold");
  EXPECT_EQ(agent.process().stop(SIGTERM), 0);
  EXPECT_EQ(count_occurrences(agent.log(), "would delete"), 3U);
  EXPECT_THAT(cluster.get_writes_by("podgc"), IsEmpty());
  EXPECT_FALSE(exists(agent.history_directory()));
}

TEST_F(ThresholdTest, InvalidConfigOrKubeconfigPrintsOneLineAndDeletesNothing) {
  cluster.seed(make_pods(pod("p").ended(Cause::Evicted), 3));
  const Result bad_config =
      run_podgc({"run", "--terminated-pod-gc-threshold=1"}, "minAge: 1m\ntreshold: 1\n");
  EXPECT_EQ(bad_config.status, 1);
  EXPECT_THAT(split_lines(bad_config.err),
              ElementsAre(ContainsRegex(R"(config-1.yaml:2: unknown key "treshold".*"threshold")")));

  access = write_kubeconfig_file(cluster.cluster(), "client-certificate: absent.crt, client-key: absent.key");
  const Result bad_kubeconfig = run_podgc({"run", "--terminated-pod-gc-threshold=1"});
  EXPECT_EQ(bad_kubeconfig.status, 1);
  EXPECT_THAT(split_lines(bad_kubeconfig.err),
              ElementsAre(AllOf(HasSubstr(access), HasSubstr("absent.crt: No such file"))));
  EXPECT_EQ(cluster.pod_count(), 3U);
}

}  // namespace
}  // namespace podgc::test
