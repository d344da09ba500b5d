#include "cluster/agent_log.hpp"
#include "cluster/fixture.hpp"

namespace podgc::test {
namespace {

constexpr std::string_view kNodeRulesConfig = "threshold: 0\nnodeRules: true\nleaderElect: false";

class NodeRulesTest : public ClusterTest {
 protected:
  NodeRulesTest() { cluster.grant_node_rules(); }
};

// Seeds every time-independent row of the node-rule table. Pods whose name starts with "stays" must remain.
void seed_cases(ControlPlane& cluster) {
  cluster.seed_nodes({{"node-1"},
                      {"down", false, false},
                      {"tainted", false, true},
                      {"soft", false, true, "PreferNoSchedule"},
                      {"ready", true, true}});
  std::vector<PodSpec> pods;
  const auto add_in_each_phase = [&](const PodSpec& prototype) {
    const auto copies = make_pods(prototype.with_size(0), 3);
    pods.insert(pods.end(), {copies[0], copies[1].ended(Cause::Failed), copies[2].ended(Cause::Succeeded)});
  };
  const Timestamp created{Timestamp::duration(1'700'000'000)};
  add_in_each_phase(pod("orphan", created).on("gone").with_label("podgc/keep", "true"));
  add_in_each_phase(pod("unscheduled", created).on("").deleting(30));
  add_in_each_phase(pod("out-of-service", created).on("tainted").deleting(30));
  add_in_each_phase(pod("softly-tainted", created).on("soft").deleting(30));
  add_in_each_phase(pod("stays-no-node", created).on(""));
  add_in_each_phase(pod("stays-terminating", created).deleting(30));
  add_in_each_phase(pod("stays-not-ready", created).on("down").deleting(30));
  add_in_each_phase(pod("stays-ready", created).on("ready").deleting(30));
  add_in_each_phase(pod("stays-not-terminating", created).on("tainted"));
  add_in_each_phase(pod("stays-held-orphan", created).on("gone").with_finalizer());
  add_in_each_phase(pod("stays-held-unscheduled", created).on("").with_finalizer().deleting(0));
  add_in_each_phase(pod("stays-held-out-of-service", created).on("tainted").with_finalizer().deleting(30));
  cluster.seed(pods);
  cluster.admin().call_or_throw(Method::Post, "/api/v1/namespaces/default/pods",
                                R"({"metadata":{"name":"stays-repeats","finalizers":["example.com/hold"]},
      "spec":{"nodeName":"gone","containers":[{"name":"c","image":"c","env":[{"name":"A","value":"1"},{"name":"A","value":"2"}],
      "ports":[{"containerPort":80},{"containerPort":80}]}]}})");
}

// Returns, by name of each remaining pod, the fields that a collector can change.
std::map<std::string, std::string> get_pod_states(ControlPlane& cluster) {
  const rapidjson::Document list = parse_json(cluster.admin().call_or_throw(Method::Get, "/api/v1/pods"));
  std::map<std::string, std::string> pods;
  for (const Json item : Json(list)["items"].items()) {
    const Json status = item["status"];
    Names conditions;
    for (const Json condition : status["conditions"].items()) {
      conditions.insert(std::format("{}={},{},{},generation {},time {}", condition["type"].text(),
                                    condition["status"].text(), condition["reason"].text(),
                                    condition["message"].text(), condition["observedGeneration"].text(),
                                    condition["lastTransitionTime"].is_present()));
    }
    pods[std::string(item["metadata"]["name"].text())] = std::format(
        "{} generation={} grace={} {}", status["phase"].text(), status["observedGeneration"].text(),
        item["metadata"]["deletionGracePeriodSeconds"].text(), join(conditions, " "));
  }
  return pods;
}

bool are_orphans_processed(ControlPlane& cluster) {
  return std::ranges::all_of(get_pod_states(cluster), [](const auto& entry) {
    const bool has_finalizer = entry.first.contains("stays-held") || entry.first == "stays-repeats";
    return entry.first.starts_with("stays") &&
           (!has_finalizer || (entry.second.contains("grace=0") && !entry.second.starts_with("Running")));
  });
}

TEST_F(NodeRulesTest, DeletesAndPatchesSamePodsAsBuiltInCollector) {
  ControlPlane reference_cluster;
  seed_cases(reference_cluster);
  const Process upstream(reference_cluster.make_built_in_collector_command(0));
  seed_cases(cluster);
  const Instant start = BootClock::now();
  RunningAgent agent(access, kNodeRulesConfig);

  wait_or_throw([&] { return !cluster.pods().contains("orphan-00000"); }, "the first orphan");
  EXPECT_GT(BootClock::now() - start, 40s);
  wait_or_throw([&] { return are_orphans_processed(cluster) && are_orphans_processed(reference_cluster); },
                "both collectors");
  agent.wait_until_settled();
  const auto states = get_pod_states(cluster);
  EXPECT_EQ(states, get_pod_states(reference_cluster));
  EXPECT_EQ(states.size(), 25U);
  EXPECT_THAT(states.at("stays-held-orphan-00000"),
              AllOf(StartsWith("Failed"),
                    HasSubstr("DisruptionTarget=True,DeletionByPodGC,PodGC: node no longer exists"),
                    HasSubstr("PodScheduled")));
  EXPECT_THAT(states.at("stays-held-out-of-service-00000"),
              AllOf(StartsWith("Failed"), Not(HasSubstr("DisruptionTarget"))));

  StringList writes = cluster.get_writes_by("podgc");
  std::erase(writes, "update configmaps podgc-state");
  EXPECT_EQ(Names(writes.begin(), writes.end()).size(), writes.size()) << "nothing is written twice";
  for (const std::string& write : writes)
    EXPECT_TRUE(write.starts_with("delete") || write.ends_with("00000") || write.ends_with("repeats"))
        << write;
  for (const auto& [reason, count] : {std::pair("orphaned", 7), {"out-of-service", 9}, {"unscheduled", 4}}) {
    EXPECT_EQ(agent.get_metric("pod_gc_collector_force_delete_pods_total", reason), count) << reason;
  }
  EXPECT_THAT(get_warnings(agent.log()), IsEmpty());
}

TEST_F(NodeRulesTest, RunsConcurrentlyWithBuiltInCollectorWithoutErrors) {
  seed_cases(cluster);
  cluster.seed(make_pods(pod("contested").on("tainted").deleting(30), 150));
  const Process upstream(cluster.make_built_in_collector_command(0));
  wait_or_throw([&] { return cluster.pod_count() < 180; }, "the built-in collector to begin");
  RunningAgent agent(access, join_config(kNodeRulesConfig, "kubeApiQps: 30\nkubeApiBurst: 1"));
  wait_or_throw([&] { return are_orphans_processed(cluster); }, "the orphans");
  agent.wait_until_settled();
  EXPECT_EQ(cluster.pod_count(), 25U);
  EXPECT_GT(agent.get_metric("podgc_deleted_pods_total"), 0);
  EXPECT_EQ(agent.get_metric("pod_gc_collector_force_delete_pod_errors_total"), 0);
  EXPECT_THAT(get_warnings(agent.log()), IsEmpty());
}

TEST_F(NodeRulesTest, QuarantineTracksNodeCreationAndDeletion) {
  cluster.seed_nodes({{"leaves"}});
  cluster.seed(
      {pod("on-returning").on("returns"), pod("on-leaving").on("leaves"), pod("on-missing").on("missing")});
  const FaultInjector faults;
  faults.set("stall", true);
  RunningAgent agent(access, kNodeRulesConfig, {}, faults.options());
  agent.wait_until_synced();
  sleep_for(10s);
  cluster.seed_nodes({{"returns"}});
  cluster.kubectl({"delete", "node", "leaves"});
  // A stalled history write does not block a node rule.
  EXPECT_TRUE(wait_for_pods({"on-returning", "on-leaving"}));
  EXPECT_TRUE(wait_for_pods({"on-returning"}));
}

TEST_F(NodeRulesTest, LiveGetOverridesStaleNodeCache) {
  cluster.seed_nodes({{"tainted", false, true}});
  cluster.seed({pod("on-unseen").on("unseen"), pod("on-recovered").on("tainted")});
  Proxy proxy(cluster.port());
  RunningAgent agent(write_proxied_kubeconfig(proxy), kNodeRulesConfig);
  const auto change_node_and_drop_event = [&](const NodeSpec& node) {
    agent.wait_until_settled();
    proxy.drop_next_active_connection();
    cluster.seed_nodes({node});
    wait_or_throw([&] { return !proxy.is_drop_pending(); }, "the node's event");
  };
  const auto wait_for_get_count = [&](double get_count) {
    EXPECT_TRUE(wait_until(
        [&] { return agent.get_metric("podgc_api_requests_total", R"(verb="get")") >= get_count; }));
    agent.wait_until_settled();
  };

  change_node_and_drop_event({"tainted", false, false});
  cluster.admin().call_or_throw(Method::Delete, "/api/v1/namespaces/default/pods/on-recovered");
  wait_for_get_count(2);
  change_node_and_drop_event({"unseen"});
  wait_for_get_count(4);
  EXPECT_THAT(cluster.get_writes_by("podgc"), ElementsAre("update configmaps podgc-state"));
}

TEST_F(NodeRulesTest, ReloadEnablesAndDisablesThem) {
  RunningAgent agent(access, kNoLeaderElection);
  cluster.seed({pod("first").on("").deleting(30)});
  agent.wait_until_settled();
  EXPECT_EQ(cluster.pod_count(), 1U);
  agent.reload(kNodeRulesConfig);
  EXPECT_TRUE(wait_for_pods({}));
  agent.reload(kNoLeaderElection);
  cluster.seed({pod("second").on("").deleting(30)});
  agent.wait_until_settled();
  EXPECT_EQ(cluster.pods(), Names{"second"});
}

}  // namespace
}  // namespace podgc::test
