#include <algorithm>
#include <format>
#include <fstream>

#include "base/text.hpp"
#include "node/node_cluster.hpp"
#include "node/pod_watch.hpp"
#include "node/scenarios.hpp"
#include "support/running_agent.hpp"
#include "support/wait.hpp"

namespace podgc::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string get_json_field(std::string_view json_line, std::string_view key) {
  const rapidjson::Document document = parse_json(json_line);
  return std::string(Json(document)[key].text());
}

// An agent that deletes nothing, and saves three lines of each log.
class RecorderOnNodeTest : public testing::Test {
 protected:
  RecorderOnNodeTest() {
    cluster.apply(read_file(get_source_path("config/kubernetes/rbac-logs.yaml")));
    agent.emplace(cluster.get_agent_kubeconfig(), "leaderElect: false\nsaveLogs: 3\n");
    agent->wait_until_synced();
  }

  void apply_manifest(const Path& manifest) {
    cluster.apply(read_file(get_source_path("tests/node" / manifest)));
  }

  // Waits until the scenario's first pod is in `phase`, and returns it.
  WatchedPod wait_for_phase(std::string_view phase, std::string_view scenario) {
    WatchedPod first;
    cluster.wait_for(
        [&] {
          const std::vector<WatchedPod> pods = watch.get_pods();
          const auto found = std::ranges::find(pods, scenario, &WatchedPod::scenario);
          if (found != pods.end()) first = *found;
          return first.phase == phase;
        },
        std::format("the pod of {} to be {}", scenario, phase));
    return first;
  }

  void wait_for_pod_log(std::string_view scenario, std::string_view log) {
    const std::string name = wait_for_phase("Running", scenario).name;
    cluster.wait_for([&] { return cluster.get_pod_log(name) == log; }, name + "'s log");
  }

  [[nodiscard]] std::string query_cluster(const StringList& arguments) const {
    return run_or_throw(
        StringList{get_program_path()} + arguments +
        StringList{"-ojson", "--config=/dev/null", "--kubeconfig", cluster.get_agent_kubeconfig()});
  }

  [[nodiscard]] Result query_history(const StringList& arguments) const {
    return run(StringList{get_program_path()} + arguments +
               StringList{"--history-dir", agent->history_directory()});
  }

  void expect_diagnosis(const Scenario& scenario) {
    SCOPED_TRACE(scenario.label);
    const std::string name = wait_for_phase("Failed", scenario.label).name;
    const StringList selector_flags{"-l", std::format("scenario={}", scenario.label)};
    expect_report(scenario, query_cluster(StringList{"top", "--by=reason"} + selector_flags));
    const StringList causes{"--causes", std::string(scenario.cause)};
    const Path config = cluster.files().write("eager.yaml", "minAge: 0s\n");
    EXPECT_THAT(run_or_throw(StringList{get_program_path(), "plan", "--list", "-ojson", "--config", config,
                                        "--kubeconfig", cluster.get_agent_kubeconfig()} +
                             causes + selector_flags),
                HasSubstr(std::format(R"("name":"{}")", name)));
  }

  void expect_record(const Scenario& scenario, std::string_view outcome) {
    SCOPED_TRACE(scenario.label);
    const std::string pod = "default/" + wait_for_phase("Failed", scenario.label).name;
    std::string record;
    const auto has_outcome = [&] {
      record = query_history({"history", pod, "-ojson"}).out;
      return get_json_field(record, "outcome") == outcome;
    };
    ASSERT_TRUE(wait_until(has_outcome, 60s, 1s)) << "not " << outcome << ": " << record << agent->log();
    EXPECT_EQ(get_json_field(record, "cause"), scenario.cause);
    EXPECT_EQ(get_json_field(record, "node"), "localhost");
    expect_report(scenario, query_history({"history", pod, "--summary=reason", "-ojson"}).out);
  }

  void expect_log(const StringList& pod_and_container, std::string_view log) const {
    Result saved;
    const auto is_saved = [&] {
      saved = query_history(StringList{"logs"} + pod_and_container);
      return saved.status == 0;
    };
    EXPECT_TRUE(wait_until(is_saved, 60s, 1s)) << saved.err << agent->log();
    EXPECT_EQ(saved.out, log);
  }

  void expect_no_log(const StringList& pod_and_container) const {
    const Result saved = query_history(StringList{"logs"} + pod_and_container);
    EXPECT_EQ(saved.status, 1) << pod_and_container.front();
    EXPECT_THAT(saved.out, IsEmpty());
    EXPECT_THAT(saved.err, Not(IsEmpty()));
  }

  // The kubelet usually removes an evicted pod's containers before it reports the eviction. The error text
  // that it then returns must not be saved as the log.
  void expect_exact_log_or_none(const std::string& pod, std::string_view log) const {
    query_history({"logs", pod}).status == 0 ? expect_log({pod}, log) : expect_no_log({pod});
  }

  // For tests/unit/cli/node_statuses_test.cpp.
  void write_golden_statuses(std::span<const Scenario> scenarios, const Path& name) {
    if (get_environment_variable("PODGC_REWRITE_GOLDEN").empty()) return;
    StringList pods;
    for (const Scenario& scenario : scenarios) pods.push_back(wait_for_phase("Failed", scenario.label).json);
    std::ofstream(get_source_path("tests/unit/cli/dumps" / name))
        << std::format("{{\"kind\":\"List\",\"items\":[\n{}\n]}}\n", join(pods, ",\n"));
  }

  NodeCluster cluster;
  PodWatch watch{cluster};
  std::optional<RunningAgent> agent;
};

TEST_F(RecorderOnNodeTest, RecordsCauseAndLogOfEachAbnormalTermination) {
  apply_manifest("terminations.yaml");
  wait_for_pod_log("deadline", "working\n");
  cluster.kubectl({"patch", "pod", "deadline", "-p", R"({"spec":{"activeDeadlineSeconds":1}})"});
  for (const Scenario& scenario : kTerminations) expect_diagnosis(scenario);
  write_golden_statuses(kTerminations, "node-terminations.json");
  for (const Scenario& scenario : kTerminations) expect_record(scenario, "present");

  const auto expect_logs = [&] {
    expect_log({"default/crash"}, "99\n100\npanic: boom\n");
    expect_log({"default/oom"}, "eating\n");
    expect_log({"default/init", "-c", "migrate"}, "no such table\n");
    expect_log({"default/deadline"}, "working\n");
    expect_no_log({"default/init", "-c", "main"});
    expect_no_log({"default/rejection"});
    expect_exact_log_or_none("default/emptydir", "caching\n");
  };
  expect_logs();

  cluster.kubectl({"delete", "pods", "--all", "--wait=false"});
  cluster.wait_for([&] { return cluster.pod_count() == 0; }, "the pods to be deleted");
  for (const Scenario& scenario : kTerminations) expect_record(scenario, "gone");
  expect_logs();
}

TEST_F(RecorderOnNodeTest, RecordsDiskPressureEvictionOfPodDeletedByItsController) {
  const auto& [deployment, daemon_set] = kDiskPressure;
  apply_manifest("workloads.yaml");
  wait_for_pod_log(deployment.label, "serving\n");
  wait_for_pod_log(daemon_set.label, "shipping\n");
  wait_for_phase("Failed", "crash");
  expect_log({"default/crash"}, "panic: boom\n");
  apply_manifest("full-disk.yaml");
  const std::string web = wait_for_phase("Failed", deployment.label).name;
  const std::string shipper = wait_for_phase("Failed", daemon_set.label).name;
  cluster.wait_for([&] { return !cluster.pods().contains(shipper); }, "the DaemonSet to remove its pod");
  write_golden_statuses(kDiskPressure, "node-disk-pressure.json");

  expect_diagnosis(deployment);
  expect_record(deployment, "present");
  expect_record(daemon_set, "gone");
  const auto get_workload = [&](const std::string& pod) {
    return get_json_field(query_history({"history", "default/" + pod, "--summary=workload", "-ojson"}).out,
                          "workload");
  };
  EXPECT_EQ(get_workload(web), "default/Deployment/web");
  EXPECT_EQ(get_workload(shipper), "default/DaemonSet/shipper");
  expect_exact_log_or_none("default/" + web, "serving\n");
  expect_exact_log_or_none("default/" + shipper, "shipping\n");

  // To free the disk, the kubelet removed the crashed container. It now answers with 200 and an error message
  // as the body.
  EXPECT_THAT(cluster.get_pod_log("crash"), testing::AllOf(Not(IsEmpty()), Not(HasSubstr("boom"))));
  expect_log({"default/crash"}, "panic: boom\n");
  agent.emplace(cluster.get_agent_kubeconfig(),
                "leaderElect: false\nrules: [{name: crash, match: {labels: scenario=crash}, saveLogs: 3}]\n");
  EXPECT_TRUE(agent->wait_for_metric("podgc_container_logs_total", "missing", 1)) << agent->log();
  expect_record(kTerminations.front(), "present");
  expect_no_log({"default/crash"});
}

}  // namespace
}  // namespace podgc::test
