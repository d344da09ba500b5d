#include <csignal>

#include "cluster/fixture.hpp"
#include "cluster/haproxy.hpp"

namespace podgc::test {
namespace {

class TenantsTest : public ClusterTest {
 protected:
  [[nodiscard]] StringList get_planned_names(const StringList& flags,
                                             std::string_view config_text = "minAge: 0s") {
    return split_lines(run_podgc(StringList{"plan", "-oname"} + flags, config_text).out);
  }
};

TEST_F(TenantsTest, WorkloadSpansRolloutAndCronJobRunsOfRealControllers) {
  const Process controllers(
      {get_tool_path("kube-controller-manager"), "--kubeconfig=" + cluster.get_admin_kubeconfig().string(),
       "--leader-elect=false", "--secure-port=0", "--controllers=deployment,replicaset,cronjob,job"});
  const std::string max_length_name(52, 'c');
  // lastScheduleTime is in the past, so the first Job starts immediately and the second within a minute.
  cluster.apply(
      std::format("{{apiVersion: batch/v1, kind: CronJob, metadata: {{name: {}}}, spec: {{schedule: '* * * * "
                  "*', suspend: true, jobTemplate: {{spec: {{backoffLimit: 0, template: "
                  "{{spec: {{restartPolicy: Never, containers: [{{name: main, image: i}}]}}}}}}}}}}}}",
                  max_length_name));
  cluster.kubectl(
      {"patch", "cronjob", max_length_name, "--subresource=status", "--type=merge", "-p",
       std::format(R"({{"status":{{"lastScheduleTime":"{}"}}}})", format_rfc3339(get_time_ago(5min)))});
  cluster.kubectl({"patch", "cronjob", max_length_name, "-p", R"({"spec":{"suspend":false}})"});
  for (const char* job : {"backup-20270101", "backup-20270102"})
    cluster.kubectl({"create", "job", job, "--image=i"});
  cluster.kubectl({"create", "deployment", "web", "--image=one"});
  const auto count_pods = [&](std::string_view prefix) {
    return std::ranges::count_if(cluster.pods(),
                                 [&](const std::string& name) { return name.starts_with(prefix); });
  };
  wait_or_throw([&] { return count_pods("web-") == 1; }, "the first ReplicaSet's pod");
  cluster.kubectl({"set", "image", "deployment/web", "*=two"});
  wait_or_throw(
      [&] { return count_pods("web-") == 2 && count_pods("backup-") == 2 && count_pods("ccc") >= 2; },
      "the controllers' pods");
  controllers.signal(SIGSTOP);
  const auto runs = static_cast<std::size_t>(count_pods("ccc"));
  for (const std::string& name : cluster.pods())
    patch_pod(name + "/status", R"({"status":{"phase":"Failed"}})");

  const auto get_excess_pods = [&](const char* per) {
    return get_planned_names({}, std::format("{{minAge: 0s, rules: [{{name: r, max: 1, per: {}}}]}}", per));
  };
  EXPECT_THAT(get_excess_pods("owner"), IsEmpty());
  EXPECT_THAT(get_excess_pods("workload"),
              AllOf(testing::SizeIs(runs), testing::Contains(StartsWith("default/web-")).Times(1),
                    Each(Not(HasSubstr("backup")))));
  EXPECT_EQ(get_planned_names({"--causes=failed", "--owner=cj/" + max_length_name}).size(), runs);
  EXPECT_EQ(get_planned_names({"--causes=failed", "--owner=deploy/web"}).size(), 2U);
  EXPECT_THAT(get_planned_names({"--causes=failed", "--owner=backup"}), IsEmpty());
  controllers.signal(SIGCONT);
}

TEST_F(TenantsTest, NamespaceTtlAndLabelsApplyLocallyWithoutRelistAndEmitEvents) {
  for (const char* ns : {"brief", "dev", "bystander"}) cluster.seed({pod("p").in(ns).ended(Cause::Failed)});
  cluster.seed({pod("kept").in("brief").with_label("podgc/keep", "true").ended(Cause::Failed),
                pod("young", get_time_ago(0s)).in("brief").ended(Cause::Failed)});
  const std::string rules =
      "{events: true, minAge: 1h, rules: [{name: dev, match: {namespaceLabels: env=dev}, ttl: 1h}]}";
  EXPECT_THAT(run_podgc({"check"}, rules).out,
              HasSubstr("may not create events. Grant it to this user as kubernetes/rbac-events.yaml"));
  cluster.apply(read_file(get_source_path("config/kubernetes/rbac-events.yaml")));
  RunningAgent agent(access, rules);
  agent.wait_until_synced();
  cluster.kubectl({"annotate", "namespace", "brief", "podgc/ttl=0"});
  cluster.kubectl({"label", "namespace", "dev", "env=dev"});

  EXPECT_TRUE(wait_for_pods({"brief/kept", "brief/young", "bystander/p"}));
  EXPECT_EQ(agent.get_metric("podgc_relists_total"), 0);
  EXPECT_THAT(run_podgc({"explain", "brief/young"}, rules).out,
              HasSubstr("the podgc/ttl on the pod or its Namespace has expired"));
  const auto get_event_messages = [&](const char* ns) {
    return cluster.kubectl({"get", "events", "-n", ns, "-ojsonpath={.items[*].message}"});
  };
  wait_or_throw([&] { return !get_event_messages("brief").empty() && !get_event_messages("dev").empty(); },
                "the Events", 90s, 1s);
  EXPECT_EQ(get_event_messages("brief"), "podgc deleted 1 pod: 1 by ttl (podgc/ttl). The latest: p");
  EXPECT_EQ(get_event_messages("dev"), "podgc deleted 1 pod: 1 by ttl (dev). The latest: p");
  EXPECT_EQ(get_event_messages("bystander"), "");
}

TEST_F(TenantsTest, LongerTtlAppliesDespiteNamespaceWatchLag) {
  cluster.seed({pod("p").in("team").with_finish_time(get_time_ago(0s)).ended(Cause::Failed)});
  const Haproxy gateway = Haproxy::start_gateway(cluster.port());
  Proxy delaying_proxy(gateway.port());
  delaying_proxy.delay_responses_by(20s);
  const Haproxy router =
      Haproxy::start_watch_router(delaying_proxy.port(), gateway.port(), "{ path /api/v1/namespaces }");
  RunningAgent agent(write_gateway_kubeconfig(router.url()),
                     "{events: true, minAge: 10s, rules: [{name: all, ttl: 0s}]}");
  ASSERT_TRUE(agent.wait_for_metric("podgc_due_pods", "too_young", 1));
  cluster.kubectl({"annotate", "namespace", "team", "podgc/ttl=7d"});
  EXPECT_TRUE(agent.wait_for_metric("podgc_due_pods", "", 0));
  EXPECT_THAT(get_deleted_names(), IsEmpty());

  cluster.kubectl({"annotate", "namespace", "team", "podgc/ttl-"});
  EXPECT_TRUE(wait_for_pods({})) << "deletion must not require the permission to create Events";
  agent.wait_for_log("apply kubernetes/rbac-events.yaml");
}

TEST_F(TenantsTest, ExplainReportsPartialResultToNamespacedUser) {
  cluster.seed({pod("p").in("team").with_label("podgc/ttl", "3d").ended(Cause::Failed),
                pod("q").in("team").ended(Cause::Failed)});
  cluster.kubectl({"create", "role", "reader", "-n", "team", "--verb=list", "--resource=pods"});
  cluster.kubectl({"create", "rolebinding", "reader", "-n", "team", "--role=reader", "--user=tenant"});
  const auto has_threshold_rank = [&](const char* name) {
    const Result result = run_podgc({"explain", name, "-ojson"});
    EXPECT_EQ(result.status, 0) << result.err;
    return Json(parse_json(result.out)).has("threshold");
  };
  EXPECT_TRUE(has_threshold_rank("team/p"));
  access = write_kubeconfig_file(cluster.cluster(), ControlPlane::get_admin_user() + ", as: tenant");
  const Result explanation = run_podgc({"explain", "team/p"});
  EXPECT_EQ(explanation.status, 0) << explanation.err;
  EXPECT_THAT(explanation.out,
              AllOf(HasSubstr("when the podgc/ttl"), HasSubstr("can read only one namespace"),
                    HasSubstr("podgc/ttl on its Namespace may change")));
  EXPECT_FALSE(has_threshold_rank("team/p"));
  EXPECT_THAT(run_podgc({"explain", "team/q"}).out, HasSubstr("Retained, unless a cluster-wide limit"));
}

TEST_F(TenantsTest, NewLeaderEmitsEventsOnlyForItsOwnDeletions) {
  cluster.apply(read_file(get_source_path("config/kubernetes/rbac-events.yaml")));
  const auto get_event_messages = [&](const char* ns) {
    return cluster.kubectl({"get", "events", "-n", ns, "-ojsonpath={.items[*].message}"});
  };
  const std::string rules = join_config(kDeleteImmediately, "events: true\n");
  cluster.seed({pod("first").in("early").ended(Cause::Failed)});
  RunningAgent leader(access, rules);
  leader.wait_for_log("leading");
  RunningAgent successor(access, rules);
  wait_or_throw([&] { return !get_event_messages("early").empty(); }, "the leader's Event", 90s, 1s);
  EXPECT_EQ(leader.process().stop(SIGTERM), 0);

  cluster.seed({pod("second").in("early").ended(Cause::Failed)});
  successor.wait_for_log("deleted pod=early/second");
  cluster.seed({pod("third").in("late").ended(Cause::Failed)});
  wait_or_throw([&] { return !get_event_messages("late").empty(); }, "the successor's Event", 90s, 1s);
  const auto format_event_message = [](const char* name) {
    return std::format("podgc deleted 1 pod: 1 by max (all). The latest: {}", name);
  };
  EXPECT_EQ(get_event_messages("late"), format_event_message("third"));
  // The API server rejects the second Event as a duplicate, unless the next 5-minute interval has begun.
  EXPECT_THAT(get_event_messages("early"),
              testing::AnyOf(format_event_message("first"),
                             format_event_message("first") + " " + format_event_message("second")));
  EXPECT_EQ(successor.get_metric("podgc_degraded"), 0);
}

TEST_F(TenantsTest, MegabyteOwnerNamesAreTruncatedAndStayDistinct) {
  const std::string prefix(1'000'000, 'x');
  for (int index = 0; index < 100; ++index) {
    const PodSpec spec = pod(std::format("p-{}", index)).owned_by("Workflow", prefix + std::to_string(index));
    cluster.seed({index < 2 ? spec.ended(Cause::Evicted) : spec});
  }
  RunningAgent agent(access, kNoLeaderElection);
  ASSERT_TRUE(agent.wait_for_metric("podgc_top_owner_pods", "", 2));
  const std::string scrape = agent.scrape();
  EXPECT_LT(scrape.size(), 100'000U);
  EXPECT_EQ(count_occurrences(scrape, "podgc_top_owner_pods{"), 2U);
  EXPECT_LT(agent.process().usage().resident_mib, 60);
  const StringList owners = get_json_column(run_podgc({"top", "--by=owner", "-ojson"}).out, "owner");
  EXPECT_THAT(owners, AllOf(testing::SizeIs(2), Each(testing::SizeIs(testing::Lt(300U)))));
}

}  // namespace
}  // namespace podgc::test
