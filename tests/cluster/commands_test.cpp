#include "cluster/fixture.hpp"
#include "cluster/terminal.hpp"
#include "support/generate.hpp"

namespace podgc::test {
namespace {

using CommandsTest = ClusterTest;

TEST_F(CommandsTest, PlanIsReadOnlyAndMatchesSweep) {
  const std::string policy = R"(threshold: 12
rules:
  - {name: databases, match: {labels: tier=db}, keep: unlessEvicted}
  - {name: debris, match: {causes: [evicted, rejected]}, max: 1, per: owner}
  - {name: ci, match: {namespaces: ["ci-*"], causes: succeeded}, ttl: 90m})";
  SeededRandom rng(3);
  for (int i = 0; i < 150; ++i) {
    PodSpec spec =
        mutate_randomly(make_random_pod(rng, get_time_ago(1h)), rng, get_time_ago(1h)).with_size(0);
    spec.name += std::format("-{}", i);
    spec.finalizers.clear();
    cluster.seed({spec});
  }
  const Names before = cluster.pods();

  const Result live_plan = run_podgc({"plan", "-o", "name"}, policy);
  const StringList planned = split_lines(live_plan.out);
  ASSERT_GT(planned.size(), 30U);
  EXPECT_THAT(live_plan.err,
              AllOf(HasSubstr("Config:  " + files.path().string()), HasSubstr("Cluster: " + cluster.url())));
  for (const char* format : {"json", "yaml"}) {
    const Path dump = files.write("dump", cluster.kubectl({"get", "pods", "-A", "-o", format}));
    EXPECT_EQ(run_podgc({"plan", "-f", dump, "-o", "name"}, policy).out, live_plan.out) << format;
    EXPECT_EQ(run_podgc({"plan", "-f", "-", "-o", "name"}, policy, {.input = dump}).out, live_plan.out)
        << format;
  }
  EXPECT_EQ(run_podgc({"sweep", "--dry-run", "-o", "name"}, policy).out, live_plan.out);
  EXPECT_LE(split_lines(run_podgc({"plan"}, policy).out).size(), 17U);
  EXPECT_EQ(split_lines(run_podgc({"plan", "--list"}, policy).out).size(), planned.size() + 1);
  EXPECT_THAT(run_podgc({"explain", planned.back()}, policy).out, HasSubstr("Due for deletion"));
  EXPECT_THAT(cluster.get_writes_by("podgc"), IsEmpty());

  const Result sweep = run_podgc({"sweep", "--yes", "-o", "json"}, policy);
  EXPECT_EQ(sweep.status, 0) << sweep.err;
  EXPECT_EQ(get_json_column(sweep.out, "outcome"), StringList(planned.size(), "deleted"));
  Names expected = before;
  for (const std::string& name : planned) expected.erase(name);
  EXPECT_EQ(cluster.pods(), expected);
  EXPECT_THAT(cluster.get_writes_by("podgc"), Each(StartsWith("delete pods")))
      << "sweep must not acquire the Lease";
}

TEST_F(CommandsTest, FilterFlagsSelectExactlyTheMatchingPods) {
  const PodSpec web = pod("web")
                          .in("shop")
                          .owned_by("ReplicaSet", "web-6d4b")
                          .with_label("pod-template-hash", "6d4b")
                          .on("node-2");
  cluster.seed({web.ended(Cause::Evicted),
                pod("canary").in("shop").owned_by("ReplicaSet", "web-canary").ended(Cause::Evicted),
                pod("recent").with_finish_time(get_time_ago(10min)).ended(Cause::Evicted),
                pod("kept").with_label("podgc/keep", "true").ended(Cause::Evicted),
                pod("failed").ended(Cause::Failed), pod("stranded").ended(Cause::Failed).deleting(0),
                pod("live").on("").deleting(30)});
  const auto get_planned_names = [&](const StringList& flags) {
    return split_lines(run_podgc(StringList{"plan", "-o", "name"} + flags).out);
  };
  EXPECT_THAT(get_planned_names({"--causes", "Evicted", "--owner", "web"}), ElementsAre("shop/web"));
  EXPECT_THAT(get_planned_names({"--causes", "evicted", "--owner", "replicaset/web-canary"}),
              ElementsAre("shop/canary"));
  EXPECT_THAT(get_planned_names({"--older-than", "1h", "--node", "node-2"}), ElementsAre("shop/web"));
  EXPECT_THAT(get_planned_names({"--causes", "evicted", "--causes", "failed", "-l", "pod-template-hash"}),
              ElementsAre("shop/web"));
  EXPECT_THAT(get_planned_names({"--causes", "evicted", "--min-age", "1h", "-n", "default"}), IsEmpty());
  EXPECT_THAT(get_planned_names({"--terminated-pod-gc-threshold", "1", "--owner", "web"}),
              ElementsAre("shop/web"))
      << "the filter must select among the excess pods";
  for (const StringList& invalid_flags : {StringList{"-n", ""},
                                          {"-l", ""},
                                          {"--causes", ""},
                                          {"--causes", "evcited"},
                                          {"--older-than", "1"},
                                          {"--owner", " "}}) {
    EXPECT_EQ(
        run_podgc(StringList{"sweep", "--yes", "--terminated-pod-gc-threshold=1"} + invalid_flags).status, 2)
        << invalid_flags[0];
  }

  const Result empty_plan = run_podgc({"plan", "-n", "shop"});
  EXPECT_THAT(empty_plan.out, ContainsRegex("shop +evicted +2"));
  EXPECT_THAT(empty_plan.err, AllOf(HasSubstr("Nothing to delete"),
                                    ContainsRegex("podgc sweep --causes evicted .*--kubeconfig .* -n shop")));

  const Result sweep = run_podgc({"sweep", "--yes", "--causes", "evicted", "--older-than", "1h"},
                                 join_config("nodeRules: true", kKeepNone));
  EXPECT_EQ(sweep.status, 0);
  EXPECT_EQ(cluster.pods(), (Names{"recent", "kept", "failed", "stranded", "live"}));
  EXPECT_THAT(sweep.out + sweep.err, AllOf(HasSubstr("deleted pod=shop/web cause=evicted trigger=requested"),
                                           Not(HasSubstr("\x1b")), Not(HasSubstr("\r"))));
}

TEST_F(CommandsTest, NamespacedSweepNeedsOnlyNamespacedPermissions) {
  cluster.seed({pod("mine").in("team").ended(Cause::Evicted), pod("theirs").ended(Cause::Evicted)});
  cluster.kubectl({"create", "rolebinding", "team", "-n", "team", "--clusterrole=podgc", "--user=nobody"});
  access = write_kubeconfig_file(cluster.cluster(), "token: nobody-token");
  EXPECT_EQ(run_podgc({"check", "-n", "team"}).status, 0);
  const Result cluster_wide_sweep = run_podgc({"sweep", "--yes", "--causes", "evicted"});
  EXPECT_EQ(cluster_wide_sweep.status, 1);
  EXPECT_THAT(cluster_wide_sweep.err, HasSubstr("cannot list resource"));
  EXPECT_EQ(run_podgc({"sweep", "--yes", "--causes", "evicted", "-n", "team"}).status, 0);
  EXPECT_EQ(cluster.pods(), Names{"theirs"});
}

TEST_F(CommandsTest, InteractiveSweepPromptsAndDeletesOnlyPlannedPods) {
  cluster.seed(make_pods(pod("p").ended(Cause::Evicted), 30));
  const StringList sweep = make_podgc_command(
      {"sweep", "--causes", "evicted", "--min-age=0s", "--kube-api-qps=20", "--kube-api-burst=1"}, "{}");
  {
    Terminal terminal;
    Process declined(sweep, terminal.options({"NO_COLOR=1"}));
    terminal.wait_for("Delete 30 pods? [y/N]");
    terminal.send_keys("\n");
    EXPECT_EQ(declined.wait(), 3);
    EXPECT_THAT(terminal.read_screen(),
                AllOf(ContainsRegex("default +evicted +requested +30"), Not(HasSubstr("\x1b"))));
    EXPECT_EQ(cluster.pod_count(), 30U);
  }
  Terminal terminal;
  Process accepted(sweep, terminal.options());
  terminal.wait_for("[y/N]");
  cluster.seed({pod("unplanned").ended(Cause::Evicted)});
  patch_pod("p-00007", R"({"metadata":{"annotations":{"podgc/keep":"true"}}})");
  terminal.send_keys("y\n");
  terminal.wait_for("Deleted 29 of 30 pods");
  EXPECT_EQ(accepted.wait(), 0);
  EXPECT_THAT(terminal.read_screen(),
              AllOf(HasSubstr("\x1b[1mNAMESPACE"),
                    ContainsRegex("\r\\[.*=.*\\] [0-9]+/30 pods  [0-9]+/s  [0-9]+s left")));
  EXPECT_EQ(cluster.pods(), (Names{"unplanned", "p-00007"}));
}

TEST_F(CommandsTest, SweepStopsOnSignalAndOnHistoryWriteError) {
  cluster.seed(make_pods(pod("p").ended(Cause::Evicted), 30));
  const FaultInjector faults;
  faults.set("full", true);
  const Result unrecorded = run_podgc({"sweep", "--yes", "--causes", "evicted"}, "{}", faults.options());
  EXPECT_EQ(unrecorded.status, 3);
  EXPECT_THAT(unrecorded.err, HasSubstr("No space left on device"));
  EXPECT_EQ(cluster.pod_count(), 30U);

  Process sweep(make_podgc_command(
      {"sweep", "--yes", "--causes", "evicted", "--kube-api-qps=2", "--kube-api-burst=1"}, "{}"));
  wait_or_throw([&] { return cluster.pod_count() < 30; }, "the first deletion");
  EXPECT_EQ(sweep.stop(SIGINT), 3);
  EXPECT_THAT(sweep.err(), HasSubstr("Stopped early: interrupted"));
  EXPECT_EQ(split_lines(run_podgc({"history", "--outcomes", "deleted", "-o", "name"}).out).size(),
            30 - cluster.pod_count());
}

TEST_F(CommandsTest, ExplainReportsRetentionReason) {
  PodSpec hostile = pod("hostile", get_time_ago(99h)).ended(Cause::Evicted);
  hostile.message = "\x1b[2Jcleared\nVerdict: fake\xe2\x80\xae";  // NOLINT(misc-misleading-bidirectional)
  cluster.seed({pod("live"), hostile,
                pod("young", get_time_ago(50h)).with_finish_time(get_time_ago(0s)).ended(Cause::Failed),
                pod("newest", get_time_ago(1h)).ended(Cause::Failed),
                pod("stuck").ended(Cause::Failed).with_finalizer().deleting(0),
                pod("timed").in("ci").with_finish_time(get_time_ago(1h)).ended(Cause::Succeeded)});
  const std::string policy =
      "threshold: 2\nminAge: 1h\nrules: [{name: ci, match: {namespaces: ci}, ttl: 3h, max: 5}]";
  const auto get_explanation = [&](const char* name) { return run_podgc({"explain", name}, policy).out; };
  EXPECT_THAT(get_explanation("default/live"), HasSubstr("Retained: it has not terminated."));
  EXPECT_THAT(get_explanation("default/young"),
              AllOf(HasSubstr("position 2 of 4"),
                    ContainsRegex("deleted in (59m|1h).*minAge .1h.*exceeds the threshold of 2")));
  EXPECT_THAT(get_explanation("default/newest"), HasSubstr("after 2 more pods terminate (threshold: 2)"));
  EXPECT_THAT(get_explanation("default/stuck"),
              AllOf(HasSubstr("example.com/hold"), HasSubstr("a finalizer blocks its deletion")));
  EXPECT_THAT(get_explanation("ci/timed"),
              AllOf(HasSubstr("ci (ttl 3h, max 5 per cluster)"),
                    ContainsRegex("in (1h59m|2h), when the ttl of rule ci expires")));
  EXPECT_THAT(get_json_column(run_podgc({"explain", "-n", "default", "pod/young", "-o", "json"}, policy).out,
                              "state"),
              ElementsAre("waiting"));
  const auto escaped = AllOf(HasSubstr("\\u001b[2Jcleared\\nVerdict: fake\\u202e"), Not(HasSubstr("\x1b")));
  EXPECT_THAT(get_explanation("default/hostile"), AllOf(escaped, HasSubstr("Due for deletion")));

  ASSERT_EQ(run_podgc({"sweep", "--yes"}, policy).status, 0);
  EXPECT_THAT(get_explanation("default/hostile"),
              AllOf(escaped, HasSubstr("exit code 137"), ContainsRegex("Deleted by podgc at 2")));
  EXPECT_THAT(run_podgc({"history"}).out, escaped);
  EXPECT_THAT(get_json_column(run_podgc({"history", "-o", "json"}).out, "message"),
              ElementsAre(hostile.message));
  EXPECT_EQ(run_podgc({"explain", "default/never"}).status, 1);
  EXPECT_EQ(run_podgc({"explain", "live"}).status, 2);
}

TEST_F(CommandsTest, CheckReportsProblemsAndTheirFixes) {
  cluster.seed(make_pods(pod("kept").with_label("podgc/keep", "true").ended(Cause::Failed), 5));
  const Result passing_check = run_podgc({"check"}, "threshold: 12494");
  EXPECT_EQ(passing_check.status, 0);
  EXPECT_THAT(split_lines(passing_check.out), Each(StartsWith("ok")));
  EXPECT_THAT(run_podgc({"check"}, "threshold: 12495").out,
              HasSubstr("warn  the threshold of 12495 and 5 exempt pods reach the built-in collector's "
                        "threshold of 12500"));

  const Result missing_permission_check = run_podgc({"check", "--node-rules"});
  EXPECT_EQ(missing_permission_check.status, 1);
  EXPECT_THAT(missing_permission_check.out,
              HasSubstr("FAIL  may not patch pods/status. Grant it to this user as "
                        "kubernetes/rbac-node-rules.yaml does, or set nodeRules to false."));
  access = write_kubeconfig_file(cluster.cluster(), "token: unknown");
  EXPECT_THAT(run_podgc({"check"}).out, HasSubstr("renew the kubeconfig's certificate or token"));
  access = write_kubeconfig_file(format_cluster_fields(cluster.url(), make_certificate_authority()), "");
  EXPECT_THAT(run_podgc({"check"}).out, HasSubstr("Correct certificate-authority"));
  EXPECT_EQ(run_podgc({"check", "--offline"}).status, 0);
  EXPECT_EQ(run_podgc({"check", "--offline"}, "minAge: 5").status, 1);
}

}  // namespace
}  // namespace podgc::test
