#include <print>

#include <gmock/gmock.h>

#include "base/abseil.hpp"
#include "base/text.hpp"
#include "node/node_cluster.hpp"
#include "support/running_agent.hpp"
#include "support/wait.hpp"

namespace podgc::test {
namespace {

using testing::HasSubstr;
using testing::Not;

Path get_podgc_image() {
  const std::string configured_path = get_environment_variable("PODGC_IMAGE");
  Path image = configured_path.empty() ? get_source_path("build/podgc-image.tar") : Path(configured_path);
  if (!exists(image)) throw Error("{} does not exist; run ./dev image to build it", image.string());
  return image;
}

// The steps of one installation's lifecycle. They share one VM boot, which dominates the test's duration.
class ChartOnNodeTest : public testing::Test {
 protected:
  ChartOnNodeTest() {
    for (const char* file : {"volumes.yaml", "debug-shell.yaml"})
      cluster_.apply(read_file(get_source_path("tests/node") / file));
    cluster_.kubectl({"create", "namespace", "gc"});
    cluster_.kubectl({"label", "namespace", "gc", "pod-security.kubernetes.io/enforce=restricted"});
  }

  void install_chart() {
    const Result result = deploy_chart({"--set=config.minAge=0s,config.threshold=1,config.saveLogs=5"});
    ASSERT_EQ(result.status, 0) << result.err << run_kubectl({"describe", "pods"});
    wait_for_rollout();
    EXPECT_THAT(split_lines(exec_podgc("podgc-0", {"check", "-ojson"})),
                testing::AllOf(Not(testing::IsEmpty()), testing::Each(HasSubstr(R"("result":"ok")"))));
  }

  void expect_deletion_history_and_status() {
    run_failing_pod("first");
    run_failing_pod("second");
    wait_until_deleted("first");
    EXPECT_TRUE(cluster_.pods().contains("second"));
    EXPECT_THAT(exec_podgc(get_leader_pod(), {"history", "default/first", "-ojson"}),
                HasSubstr(R"("outcome":"deleted")"));
    EXPECT_EQ(exec_podgc(get_leader_pod(), {"logs", "default/first"}), "boom\n");
    EXPECT_THAT(exec_podgc("podgc-1", {"status"}), HasSubstr(get_lease_holder()));
  }

  void scrape_from_another_pod() {
    const std::string url =
        std::format("http://{}:10357/metrics", get_field("pod/" + get_leader_pod(), ".status.podIP"));
    EXPECT_THAT(exec_in_debug_pod(std::format("wget -qO- {} 2>&1 || true", url)), HasSubstr("401"));
    std::string token;
    ASSERT_TRUE(absl::Base64Unescape(get_field("secret/podgc-metrics", ".data.token"), &token));
    const std::string scrape =
        exec_in_debug_pod(std::format("wget -qO- --header 'Authorization: Bearer {}' {}", token, url));
    EXPECT_EQ(sum_metric(scrape, "podgc_deleted_pods_total"), 1);
  }

  void change_values() {
    const KeyPair tls = issue_certificate(cluster_.authority(), "podgc", "DNS:podgc.gc.svc");
    run_kubectl({"create", "secret", "tls", "serving", "--cert",
                 cluster_.files().write("tls.crt", tls.certificate), "--key",
                 cluster_.files().write("tls.key", tls.key)});
    const Result result = deploy_chart({"--reuse-values", "--set=metrics.tlsSecret=serving",
                                        "--set=config.rules[0].name=all,config.rules[0].max=0"});
    ASSERT_EQ(result.status, 0) << result.err;
    wait_for_rollout();
    wait_until_deleted("second");
    EXPECT_THAT(cluster_.get_pod_log("podgc-0", "gc"), HasSubstr("serving https://"));
  }

  void upgrade_with_invalid_value() {
    const std::string before = get_agent_container_statuses();
    const Result result = deploy_chart({"--reuse-values", "--set=config.minAge=soon"});
    EXPECT_NE(result.status, 0);
    const std::string job = run_kubectl({"get", "jobs", "-ojsonpath={.items[*].metadata.name}"});
    EXPECT_THAT(result.err, testing::AllOf(HasSubstr(job), HasSubstr("is not a duration")));
    EXPECT_THAT(run_kubectl({"logs", "job/" + job}), HasSubstr("is not a duration"));
    EXPECT_EQ(get_agent_container_statuses(), before);
    expect_deletion("after-bad-value");
    // Deletes the hook's Job now, instead of waiting 10 minutes for its ttlSecondsAfterFinished.
    run_kubectl({"delete", "jobs", "--all"});
  }

  // Skips the validation hook, as applying the output of `helm template` does.
  void force_invalid_value_and_revert() {
    const std::string unchanged_pod_uid = get_field("pod/podgc-0", ".metadata.uid");
    ASSERT_EQ(deploy_chart({"--reuse-values", "--no-hooks", "--set=config.minAge=soon"}).status, 0);
    cluster_.wait_for([&] { return cluster_.get_pod_log("podgc-1", "gc").contains("is not a duration"); },
                      "a replica to reject the config");
    expect_deletion("beside-a-bad-replica");
    ASSERT_EQ(deploy_chart({"--reuse-values", "--no-hooks", "--set=config.minAge=0s"}).status, 0);
    wait_for_rollout();
    EXPECT_EQ(get_field("pod/podgc-0", ".metadata.uid"), unchanged_pod_uid);
  }

  // Returns once another agent leads, and the kubelet has started this one's container again.
  void signal_leader(std::string_view signal) {
    const std::string old_holder = get_lease_holder();
    const std::string pod = "pod/" + get_leader_pod();
    const std::string container = get_field(pod, ".status.containerStatuses[0].containerID");
    exec_in_debug_pod(std::format("kill -{} $(grep -l {} /proc/[0-9]*/cgroup | cut -d/ -f3)", signal,
                                  container.substr(container.rfind('/') + 1)));
    expect_deletion("after-" + to_lower(signal));
    EXPECT_NE(get_lease_holder(), old_holder);
    cluster_.wait_for([&] { return get_field(pod, ".status.containerStatuses[0].containerID") != container; },
                      "a new container");
    wait_for_rollout();
  }

  // The upgrade replaced the agent that deleted default/first, so its record can come only from the volume.
  void read_history_of_replaced_pods() {
    EXPECT_THAT(exec_podgc("podgc-0", {"history", "default/first", "-ojson"}) +
                    exec_podgc("podgc-1", {"history", "default/first", "-ojson"}),
                HasSubstr(R"("outcome":"deleted")"));
  }

  void uninstall_chart() {
    const Result result = cluster_.helm({"uninstall", "podgc", "--namespace=gc"});
    ASSERT_EQ(result.status, 0) << result.err;
    cluster_.wait_for([&] { return cluster_.pod_count("gc") == 0; }, "the agent pods to be deleted");
    const StringList claims{"persistentvolumeclaim/history-podgc-0", "persistentvolumeclaim/history-podgc-1"};
    EXPECT_TRUE(wait_until([&] { return cluster_.list_chart_objects() == claims; }, 30s, 1s))
        << testing::PrintToString(cluster_.list_chart_objects());
    // Objects that an agent created itself would lack the chart's label.
    EXPECT_THAT(split_lines(run_kubectl({"get", "leases,configmaps,secrets", "-oname"})),
                testing::ElementsAre("configmap/kube-root-ca.crt", "secret/serving"));
  }

 private:
  [[nodiscard]] Result deploy_chart(const StringList& flags) const {
    return cluster_.helm(
        StringList{"upgrade", "--install", "podgc", get_source_path("config/chart"), "--namespace=gc"} +
        flags);
  }

  std::string run_kubectl(const StringList& arguments) {
    return cluster_.kubectl(StringList{"--namespace=gc"} + arguments);
  }

  std::string get_field(const std::string& object, std::string_view path) {
    return run_kubectl({"get", object, std::format("-ojsonpath={{{}}}", path)});
  }

  std::string exec_podgc(const std::string& pod, const StringList& arguments) {
    return run_kubectl(StringList{"exec", pod, "--", "podgc"} + arguments);
  }

  std::string exec_in_debug_pod(const std::string& script) {
    return cluster_.kubectl({"exec", "debug-shell", "--", "sh", "-ec", script});
  }

  std::string get_lease_holder() { return get_field("lease/podgc", ".spec.holderIdentity"); }
  std::string get_leader_pod() { return std::string(split(get_lease_holder(), '_').at(0)); }

  std::string get_agent_container_statuses() {
    return run_kubectl(
        {"get", "pods", "podgc-0", "podgc-1", "-ojsonpath={.items[*].status.containerStatuses}"});
  }

  void wait_for_rollout() {
    cluster_.wait_for(
        [&] {
          return run_kubectl({"rollout", "status", "statefulset/podgc", "--watch=false"})
              .contains("complete");
        },
        "the rollout");
  }

  void start_failing_pod(const std::string& name) {
    cluster_.kubectl({"run", name, "--image=lab.invalid/busybox:1", "--restart=Never", "--command", "--",
                      "sh", "-c", "echo boom; exit 3"});
  }

  void run_failing_pod(const std::string& name) {
    start_failing_pod(name);
    cluster_.wait_for(
        [&] { return cluster_.kubectl({"get", "pod", name, "-ojsonpath={.status.phase}"}) == "Failed"; },
        name + " to fail");
  }

  void wait_until_deleted(const std::string& name) {
    cluster_.wait_for([&] { return !cluster_.pods().contains(name); }, name + " to be deleted");
  }

  void expect_deletion(const std::string& name) {
    start_failing_pod(name);
    wait_until_deleted(name);
  }

  NodeCluster cluster_{{.images = {get_podgc_image()},
                        .controllers = {"garbagecollector", "job", "persistentvolume-binder", "statefulset"},
                        .rbac = false}};
};

TEST_F(ChartOnNodeTest, SupportsLifecycleFromInstallToUninstall) {
  const auto run_step = [start = BootClock::now()](std::string_view name, const auto& body) {
    if (HasFatalFailure()) return;
    SCOPED_TRACE(name);
    body();
    std::println(stderr, "{:5.0f} s  {}", to_seconds(BootClock::now() - start), name);
  };
  run_step("install", [&] { install_chart(); });
  run_step("deletions, and commands in a pod", [&] { expect_deletion_history_and_status(); });
  run_step("metrics", [&] { scrape_from_another_pod(); });
  run_step("changed values", [&] { change_values(); });
  run_step("a history that outlives its pod", [&] { read_history_of_replaced_pods(); });
  run_step("an invalid value", [&] { upgrade_with_invalid_value(); });
  run_step("an invalid value without the hook", [&] { force_invalid_value_and_revert(); });
  run_step("a killed leader", [&] { signal_leader("KILL"); });
  run_step("a suspended leader", [&] { signal_leader("STOP"); });
  run_step("uninstall", [&] { uninstall_chart(); });
}

}  // namespace
}  // namespace podgc::test
