#include "base/gzip.hpp"
#include "cluster/fixture.hpp"
#include "cluster/terminal.hpp"
#include "config/options.hpp"
#include "config/stored_policy.hpp"
#include "coordination/state_config_map.hpp"

namespace podgc::test {
namespace {

constexpr std::string_view kKeepDatabasesConfig =
    "nodeRules: true\nrules: [{name: db, match: {labels: app=db}, keep: always}]";

class SharedStateTest : public ClusterTest {
 protected:
  void patch_state(std::string patch) {
    cluster.admin().call_or_throw(Method::Patch, "/api/v1/namespaces/kube-system/configmaps/podgc-state",
                                  std::move(patch));
  }

  void store_policy(std::string_view system_namespace, const std::string& policy_text) {
    const SharedState state{.accepted = compress_gzip(policy_text)};
    StoredState stored =
        read_state(system_namespace, cluster.admin().send(get_state(system_namespace))).value();
    stored.state = state;
    ASSERT_TRUE(cluster.admin().send(put_state(system_namespace, stored)).ok());
  }

  void use_tenant_credentials() {
    cluster.kubectl({"create", "rolebinding", "team", "-n", "team", "--clusterrole=podgc", "--user=nobody"});
    access = write_kubeconfig_file(cluster.cluster(), "token: nobody-token");
  }
};

TEST_F(SharedStateTest, PauseStopsDeletionsAndSurvivesFailoverAndClearingUntilResume) {
  cluster.seed_in_bulk(make_pods(pod("p").ended(Cause::Failed), 600));
  const std::string rate_limited_config = join_config(kDeleteImmediately, "kubeApiQps: 10\nkubeApiBurst: 1");
  RunningAgent first(access, rate_limited_config);
  first.wait_for_log("deleted pod=");
  RunningAgent second(access, join_config(kDeleteImmediately, "kubeApiQps: -1"));
  second.wait_for_log("standing by");

  const Result pause = run_podgc({"pause", "--for", "2h", "--reason", "incident \x1b[2J42"});
  ASSERT_EQ(pause.status, 0) << pause.err;
  const std::size_t delete_count = get_deleted_names().size();
  EXPECT_THAT(
      run_podgc({"status"}).out,
      AllOf(ContainsRegex("Version: +" PODGC_VERSION), ContainsRegex("Pods: +[0-9]+ terminated, [0-9]+ due"),
            ContainsRegex("Held: +paused: .*incident"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(run_podgc({"explain", "default/p-00599"}, "").out,
              ContainsRegex("Held: +deletions are paused until 2"));
  first.process().stop(SIGTERM);
  second.wait_for_log("leading");
  second.wait_for_log("held reason=paused");
  patch_state(R"({"data":null,"binaryData":null})");
  wait_or_throw([&] { return run_podgc({"status"}).out.contains("incident"); },
                "the state to be written back");

  const Result sweep = run_podgc({"sweep", "--yes"}, "");
  EXPECT_EQ(sweep.status, 3);
  EXPECT_THAT(sweep.err, HasSubstr("--ignore-pause"));
  EXPECT_EQ(get_deleted_names().size(), delete_count);
  EXPECT_EQ(second.get_metric("podgc_degraded"), 0);
  EXPECT_EQ(run_podgc({"resume"}).status, 0);
  EXPECT_TRUE(wait_for_pods({}));
}

TEST_F(SharedStateTest, PauseStopsSweepFailsWithoutLeaderAndExpires) {
  cluster.seed_in_bulk(make_pods(pod("p").ended(Cause::Failed), 200));
  Process sweep(
      make_podgc_command({"sweep", "--yes", "--kube-api-qps=2", "--kube-api-burst=1"}, kDeleteImmediately));
  wait_or_throw([&] { return cluster.pod_count() < 200; }, "a deletion");

  const Result pause = run_podgc({"pause", "--for", "45s"});
  EXPECT_EQ(pause.status, 1);
  EXPECT_THAT(pause.err, HasSubstr("no holder of the Lease has acknowledged it"));
  EXPECT_EQ(sweep.wait(), 3);
  EXPECT_THAT(sweep.err(), HasSubstr("Stopped early: deletions are paused"));
  cluster.seed({pod("evicted").ended(Cause::Evicted)});
  EXPECT_EQ(run_podgc({"sweep", "--yes", "--causes=evicted", "--ignore-pause"}).status, 0);

  RunningAgent agent(access, kDeleteImmediately);
  agent.wait_for_log("released reason=paused");
  EXPECT_TRUE(wait_for_pods({}));
}

TEST_F(SharedStateTest, UnreadableOrInvalidStateBlocksDeletion) {
  RunningAgent agent(access, kDeleteImmediately);
  const auto expect_deletions_blocked = [&](std::string_view expected_message, const auto& repair) {
    EXPECT_TRUE(agent.wait_for_degraded_state("state"));
    EXPECT_THAT(agent.log(), HasSubstr(expected_message));
    cluster.seed({pod("p").ended(Cause::Failed)});
    EXPECT_TRUE(agent.wait_for_metric("podgc_due_pods", "queued", 1));
    EXPECT_NE(run_podgc({"sweep", "--yes", "--causes=failed"}, "").status, 0);
    EXPECT_EQ(cluster.pod_count(), 1U);
    repair();
    EXPECT_TRUE(wait_for_pods({})) << agent.log();
    EXPECT_TRUE(agent.wait_for_degraded_state("state", false));
  };
  const auto clear_state = [&] { patch_state(R"({"data":null,"binaryData":null})"); };
  const auto apply_rbac = [&] { cluster.apply(read_file(get_source_path("config/kubernetes/rbac.yaml"))); };
  wait_or_throw([&] { return run_podgc({"status"}).out.contains("threshold"); }, "the first policy");

  patch_state(R"({"data":{"pauseUntil":"tomorrow"}})");
  expect_deletions_blocked("was edited by hand", clear_state);
  patch_state(R"({"data":{"format":"3"}})");
  expect_deletions_blocked("from a later release", clear_state);
  store_policy("kube-system", "novelKey: 1");
  expect_deletions_blocked(R"(possibly from a later release: its policy:1: unknown key "novelKey")",
                           clear_state);
  cluster.admin().call_or_throw(
      Method::Patch, "/apis/rbac.authorization.k8s.io/v1/namespaces/kube-system/roles/podgc-lease",
      R"({"rules":[{"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["*"]}]})");
  expect_deletions_blocked("apply kubernetes/rbac.yaml", apply_rbac);
}

TEST_F(SharedStateTest, MissingConfigMapIsReportedAndCreatedWhenPermitted) {
  cluster.kubectl({"delete", "configmap", "podgc-state", "-n", "kube-system"});
  cluster.seed({pod("p").ended(Cause::Failed)});
  RunningAgent agent(access, kDeleteImmediately);
  agent.wait_for_log("apply kubernetes/rbac.yaml");
  EXPECT_THAT(get_deleted_names(), IsEmpty());
  cluster.kubectl({"create", "clusterrolebinding", "all", "--clusterrole=cluster-admin", "--user=podgc"});
  EXPECT_TRUE(wait_for_pods({}));
}

TEST_F(SharedStateTest, CommandsUseAcceptedKeepRuleButNotNodeRules) {
  cluster.grant_node_rules();
  cluster.seed_nodes({{"node-1"}});
  cluster.seed({pod("db").with_label("app", "db").ended(Cause::Evicted), pod("web").ended(Cause::Evicted),
                pod("unscheduled").on("").deleting(30)});
  store_policy("kube-system", std::string(kKeepDatabasesConfig));

  EXPECT_THAT(run_podgc({"explain", "default/db"}, "").out, HasSubstr("rule db keeps it"));
  EXPECT_THAT(run_podgc({"check"}, "").out, HasSubstr("1 exempt"));
  EXPECT_EQ(split_lines(run_podgc({"plan", "--causes=evicted", "-oname"}).out).size(), 2U)
      << "--config must override the accepted policy";
  const Result piped = run_podgc({"sweep", "--causes=evicted"}, "", {.input = files.write("answer", "y\n")});
  EXPECT_EQ(piped.status, 3);
  EXPECT_THAT(piped.err, AllOf(HasSubstr("the agents' accepted policy"), HasSubstr("Pass --yes")));
  EXPECT_THAT(get_deleted_names(), IsEmpty());
  EXPECT_EQ(run_podgc({"sweep", "--yes"}, "").status, 0);
  EXPECT_EQ(run_podgc({"sweep", "--yes", "--causes=evicted"}, "").status, 0);
  EXPECT_EQ(cluster.pods(), (Names{"db", "unscheduled"}));
}

TEST_F(SharedStateTest, IgnoresStateInTenantNamespaceAndReportsMissingPermission) {
  cluster.seed({pod("db").in("team").with_label("app", "db").ended(Cause::Evicted), pod("other").in("home")});
  store_policy("home", std::string(kKeepDatabasesConfig));
  store_policy("team", std::string(kDeleteImmediately));
  cluster.kubectl({"annotate", "--overwrite", "clusterrole/podgc", "podgc/home-namespace=home"});
  use_tenant_credentials();
  const StringList sweep{"sweep", "-n", "team", "--causes=evicted"};

  EXPECT_THAT(run_podgc(sweep + StringList{"--yes"}, "").err, HasSubstr("needs --config"));
  Terminal terminal;
  Process prompting_sweep(make_podgc_command(sweep, ""), terminal.options());
  terminal.wait_for("[y/N]");
  EXPECT_THAT(terminal.read_screen(), HasSubstr("The agents' policy may keep more"));

  cluster.apply(read_file(get_source_path("config/kubernetes/rbac-read-policy.yaml")));
  wait_or_throw([&] { return run_podgc({"status"}).status == 0; }, "the read permission");
  EXPECT_THAT(run_podgc(sweep + StringList{"--yes"}, "").err,
              AllOf(HasSubstr("from home/podgc-state"), HasSubstr("Nothing to delete")));
  EXPECT_EQ(cluster.pod_count(), 2U);
}

TEST_F(SharedStateTest, LostStateStopsCommandsThatCouldDeleteKeptPods) {
  cluster.seed(make_pods(pod("db").with_label("app", "db").ended(Cause::Failed), 50));
  RunningAgent agent(access, "rules: [{name: db, match: {labels: app=db}, keep: always}]");
  wait_for_status("Accepted: .*1 rule");
  ASSERT_EQ(run_podgc({"pause", "--for=1h"}).status, 0);
  cluster.kubectl({"delete", "configmap", "podgc-state", "-n", "kube-system"});

  for (const std::string_view config_text : {"", "{}"}) {
    const Result sweep = run_podgc({"sweep", "--causes=failed", "--yes"}, config_text);
    EXPECT_EQ(sweep.status, 1);
    EXPECT_THAT(sweep.err, HasSubstr("although an agent has held the Lease"));
  }
  EXPECT_EQ(cluster.pod_count(), 50U);
  EXPECT_EQ(run_podgc({"plan"}, "").status, 1);
  EXPECT_THAT(run_podgc({"status"}).out, ContainsRegex("Held: +lost_state"));
  EXPECT_THAT(run_podgc({"check"}).out, HasSubstr("warn  ConfigMap kube-system/podgc-state is missing"));

  cluster.apply(read_file(get_source_path("config/kubernetes/rbac.yaml")));
  wait_for_status("Held: +paused");
}

TEST_F(SharedStateTest, EmptyLeaseOfNewHelmReleaseDoesNotMeanLostState) {
  cluster.apply(
      "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: podgc, namespace: kube-system}}");
  cluster.seed(make_pods(pod("p").ended(Cause::Failed), 5));
  const Result plan = run_podgc({"plan"}, "");
  EXPECT_EQ(plan.status, 0) << plan.err;
  RunningAgent agent(access, "threshold: 2");
  wait_or_throw([&] { return cluster.pod_count() == 2; }, "the first policy to be accepted");
}

TEST_F(SharedStateTest, ClearingStateStopsRunningSweep) {
  cluster.seed_in_bulk(make_pods(pod("p").ended(Cause::Failed), 200));
  store_policy("kube-system", std::string(kDeleteImmediately));
  Process sweep(make_podgc_command({"sweep", "--yes", "--kube-api-qps=2", "--kube-api-burst=1"}, ""));
  wait_or_throw([&] { return cluster.pod_count() < 200; }, "a deletion");
  patch_state(R"({"data":null,"binaryData":null})");
  EXPECT_EQ(sweep.wait(), 3);
  EXPECT_THAT(sweep.err(), HasSubstr("was emptied or deleted"));
}

TEST_F(SharedStateTest, ClearedStateIsRestoredFromLocalCopyOrDelaysRollout) {
  cluster.seed_in_bulk(make_pods(pod("p").ended(Cause::Failed), 600));
  store_policy("kube-system", "threshold: 5000");
  const StringList run_command = make_podgc_command({"run", "--listen=127.0.0.1:0"}, "threshold: 10");
  const auto read_current_state = [&] {
    return read_state("", cluster.admin().send(get_state("kube-system"))).value().state;
  };
  const auto stop_and_clear_state = [&](Process& agent) {
    EXPECT_EQ(agent.stop(SIGTERM), 0);
    patch_state(R"({"data":null,"binaryData":null})");
  };
  Process first(run_command);
  wait_for_status("Held: +brake");
  ASSERT_EQ(run_podgc({"pause", "--for=1h"}).status, 0);
  const SharedState expected = read_current_state();
  stop_and_clear_state(first);

  Process second(run_command);
  wait_for_status("Accepted: +[0-9]");
  ASSERT_EQ(read_current_state(), expected);
  stop_and_clear_state(second);

  files.write("history/state.json", "{");
  Process third(run_command);
  wait_for_status("Held: +brake: the accepted policy is lost; the new one would make 590 pods due");
  EXPECT_THAT(third.err(), HasSubstr("state.json, the copy of podgc-state"));
  EXPECT_THAT(get_deleted_names(), IsEmpty());
  EXPECT_EQ(run_podgc({"resume"}).status, 0);
  wait_or_throw([&] { return cluster.pod_count() == 10; }, "the accepted policy to delete 590 pods");
}

}  // namespace
}  // namespace podgc::test
