#include <csignal>

#include <gmock/gmock.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "support/control_plane.hpp"
#include "support/kubeconfig.hpp"
#include "support/running_agent.hpp"
#include "support/wait.hpp"

namespace podgc::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kPods = "/api/v1/namespaces/default/pods";
constexpr std::string_view kZeroGracePeriod = R"({"gracePeriodSeconds":0})";

PodSpec set_phase(PodSpec spec, std::string phase) {
  spec.phase = std::move(phase);
  return spec;
}

Response delete_pod(HttpClient& client, std::string_view name) {
  return client.call(Method::Delete, std::format("{}/{}", kPods, name), std::string(kZeroGracePeriod));
}

class ManifestsTest : public testing::Test {
 protected:
  void apply_manifest(const std::string& name) {
    cluster_.kubectl({"apply", "-f", get_source_path("config/kubernetes/" + name + ".yaml")});
  }

  // Applies the admission policy and waits until it denies deleting protected_pod.
  void install_policy(const std::string& name, HttpClient& client, std::string_view protected_pod) {
    apply_manifest("policy-" + name);
    const std::string target = std::format("{}/{}?dryRun=All", kPods, protected_pod);
    wait_or_throw([&] { return client.call(Method::Delete, target).body.contains("podgc-" + name); }, name);
  }

  std::string create_service_account_user() {
    apply_manifest("service-account");
    return std::format("token: {}",
                       trim(cluster_.kubectl({"-n", "kube-system", "create", "token", "podgc"})));
  }

  ControlPlane cluster_{{.audit = false}};
  HttpClient agent_{cluster_.cluster(), cluster_.get_agent_user()};
};

TEST_F(ManifestsTest, BothIdentitiesHaveExactlyTheRequiredPermissions) {
  const auto get_permissions = [&](const std::string& user, const std::string& ns) {
    HttpClient client(cluster_.cluster(), ControlPlane::get_admin_user() + ", as: '" + user + "'");
    const rapidjson::Document review =
        parse_json(client.call_or_throw(Method::Post, "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews",
                                        std::format(R"({{"spec":{{"namespace":"{}"}}}})", ns)));
    Names permissions;
    for (const Json rule : Json(review)["status"]["resourceRules"].items()) {
      const auto names = rule["resourceNames"].items();
      for (const Json resource : rule["resources"].items()) {
        if (resource.text().starts_with("selfsubject")) continue;  // granted to every user
        for (const Json verb : rule["verbs"].items()) {
          permissions.insert(std::format("{} {}{}{}", verb.text(), resource.text(), names.empty() ? "" : "/",
                                         names.empty() ? "" : Json(names.front()).text()));
        }
      }
    }
    return permissions;
  };
  for (const std::string user : {"podgc", "system:serviceaccount:kube-system:podgc"}) {
    Names expected{"delete pods",    "get pods",        "list pods",        "watch pods",
                   "get namespaces", "list namespaces", "watch namespaces", "get clusterroles/podgc"};
    EXPECT_EQ(get_permissions(user, "default"), expected);
    expected.insert({"create leases", "get leases/podgc", "update leases/podgc", "get configmaps/podgc-state",
                     "update configmaps/podgc-state"});
    EXPECT_EQ(get_permissions(user, "kube-system"), expected);
  }
}

TEST_F(ManifestsTest, LeaseAndDeleteRequestsUseSeparatePriorityLevels) {
  for (const char* name : {"flowschema", "policy-terminated-only", "policy-guard-live-pods"})
    apply_manifest(name);
  cluster_.kubectl({"wait", "--for=condition=Dangling=false", "flowschema/podgc", "flowschema/podgc-lease"});
  const auto get_dispatched_count = [&](std::string_view labels) {
    return sum_metric(cluster_.admin().call_or_throw(Method::Get, "/metrics"),
                      "apiserver_flowcontrol_dispatched_requests_total", labels);
  };
  constexpr std::string_view kLease = R"(priority_level="leader-election")";
  constexpr std::string_view kPodRequests = R"(flow_schema="podgc",priority_level="podgc")";
  for (const std::string& user : {cluster_.get_agent_user(), create_service_account_user()}) {
    const double lease_before = get_dispatched_count(kLease);
    const double pod_requests_before = get_dispatched_count(kPodRequests);
    cluster_.seed(make_pods(pod("done").ended(Cause::Evicted), 100));
    RunningAgent agent(cluster_.files().write("user.kubeconfig", format_kubeconfig(cluster_.cluster(), user)),
                       "minAge: 0s\nrules: [{name: all, max: 0}]");
    ASSERT_TRUE(agent.wait_for_metric("podgc_deleted_pods_total", "", 100)) << agent.log();
    EXPECT_GE(get_dispatched_count(kLease) - lease_before, 2);
    EXPECT_GE(get_dispatched_count(kPodRequests) - pod_requests_before, 100);
    agent.process().stop(SIGTERM);
  }
}

TEST_F(ManifestsTest, AgentCredentialsDeleteOnlyTerminatedPods) {
  cluster_.seed({pod("running"), set_phase(pod("pending"), "Pending"), set_phase(pod("unknown"), "Unknown"),
                 pod("stopping").deleting(30)});
  const Names live = cluster_.pods();
  install_policy("terminated-only", agent_, "running");
  HttpClient account(cluster_.cluster(), create_service_account_user());
  for (HttpClient* client : {&agent_, &account}) {
    cluster_.seed({pod("evicted").ended(Cause::Evicted), pod("succeeded").ended(Cause::Succeeded)});
    for (const std::string& name : cluster_.pods()) {
      const Response response = delete_pod(*client, name);
      EXPECT_EQ(response.body.contains("podgc may delete only"), live.contains(name)) << response.body;
    }
    EXPECT_TRUE(client->call(Method::Delete, std::string(kPods)).has_code(403));
    EXPECT_TRUE(client->call(Method::Patch, std::format("{}/running/status", kPods), "{}").has_code(403));
    EXPECT_TRUE(client->call(Method::Post, std::format("{}/running/eviction", kPods), "{}").has_code(403));
    EXPECT_EQ(cluster_.pods(), live);
  }
  EXPECT_TRUE(delete_pod(cluster_.admin(), "running").ok()) << "the policy must not apply to other users";

  // Documented limitation: with the node rules' permissions, the agent can patch a pod to Failed and then
  // delete it.
  cluster_.grant_node_rules();
  const std::string status = std::format("{}/unknown/status", kPods);
  wait_or_throw([&] { return agent_.call(Method::Patch, status, R"({"status":{"phase":"Failed"}})").ok(); },
                "the patch permission");
  EXPECT_TRUE(delete_pod(agent_, "unknown").ok());
}

class GuardPolicyTest : public ManifestsTest {
 protected:
  GuardPolicyTest() {
    cluster_.seed({make_guarded_pod("server")});
    install_policy("guard-live-pods", cluster_.admin(), "server");
  }

  static PodSpec make_guarded_pod(std::string name) {
    return pod(std::move(name)).with_label("podgc/guard", "true");
  }
};

TEST_F(GuardPolicyTest, DeniesDeletingLivePodsUntilTerminatedOrUnlabelled) {
  HttpClient& admin = cluster_.admin();
  cluster_.seed({set_phase(make_guarded_pod("pending"), "Pending"),
                 make_guarded_pod("done").ended(Cause::Succeeded), make_guarded_pod("stopping").deleting(30),
                 pod("plain"), pod("off").with_label("podgc/guard", "false")});
  for (const std::string& name : cluster_.pods()) std::ignore = delete_pod(admin, name);
  EXPECT_THAT(admin.call(Method::Delete, std::string(kPods), std::string(kZeroGracePeriod)).body,
              HasSubstr("guarded"));
  EXPECT_THAT(delete_pod(agent_, "server").body, HasSubstr("guarded"));
  EXPECT_THAT(cluster_.pods(), ElementsAre("pending", "server"));

  admin.call_or_throw(Method::Patch, std::format("{}/pending", kPods), R"({"metadata":{"labels":null}})");
  EXPECT_TRUE(delete_pod(admin, "pending").ok());

  RunningAgent agent(cluster_.get_agent_kubeconfig(), "minAge: 0s\nrules: [{name: all, max: 0}]");
  admin.call_or_throw(Method::Patch, std::format("{}/server/status", kPods),
                      R"({"status":{"phase":"Failed","reason":"Evicted"}})");
  agent.wait_for_log("deleted pod=default/server cause=evicted");
  EXPECT_THAT(cluster_.pods(), IsEmpty());
}

TEST_F(GuardPolicyTest, AllowsKubeletEvictionAndNamespaceDeletion) {
  cluster_.kubectl(
      {"create", "clusterrolebinding", "kubelets", "--clusterrole=system:node", "--group=system:nodes"});
  HttpClient kubelet(cluster_.cluster(), ControlPlane::get_admin_user() +
                                             ", as: 'system:node:node-1', as-groups: ['system:nodes']");
  wait_or_throw([&] { return kubelet.get(std::string(kPods)).ok(); }, "the kubelet's permissions");
  EXPECT_TRUE(delete_pod(kubelet, "server").ok());

  // With no node, a pod needs no kubelet to finish its deletion.
  cluster_.seed({make_guarded_pod("drained").on(""), make_guarded_pod("tenant").in("leaving").on("")});
  cluster_.admin().call_or_throw(
      Method::Post, std::format("{}/drained/eviction", kPods),
      R"({"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"drained"}})");
  ASSERT_THAT(cluster_.admin().call(Method::Delete, "/api/v1/namespaces/leaving/pods/tenant").body,
              HasSubstr("guarded"));

  const Process controller({get_tool_path("kube-controller-manager"), "--kubeconfig",
                            cluster_.get_admin_kubeconfig(), "--controllers=namespace-controller",
                            "--leader-elect=false", "--secure-port=0"});
  cluster_.admin().call_or_throw(Method::Delete, "/api/v1/namespaces/leaving");
  EXPECT_TRUE(wait_until([&] { return cluster_.admin().get("/api/v1/namespaces/leaving").has_code(404); }))
      << controller.err();
  EXPECT_THAT(cluster_.pods(), IsEmpty());
}

TEST_F(GuardPolicyTest, AllowsTaintEvictionAndPreemption) {
  const auto create_node = [&](std::string_view name, std::string_view taints) {
    cluster_.admin().call_or_throw(
        Method::Post, "/api/v1/nodes",
        std::format(R"({{"metadata":{{"name":"{}"}},"status":{{"allocatable":{{"pods":"1"}}}}}})", name));
    cluster_.admin().call_or_throw(Method::Patch, std::format("/api/v1/nodes/{}", name),
                                   std::format(R"({{"spec":{{"taints":[{}]}}}})", taints));
  };
  create_node("node-1", "");
  create_node("dead", R"({"key":"example.com/dead","effect":"NoExecute"})");
  cluster_.seed({make_guarded_pod("stranded").on("dead")});
  cluster_.admin().call_or_throw(
      Method::Post, std::string(kPods),
      R"({"metadata":{"name":"urgent"},"spec":{"priorityClassName":"system-node-critical","containers":[{"name":"c","image":"c"}]}})");
  const StringList admin_flags{"--kubeconfig", cluster_.get_admin_kubeconfig(), "--leader-elect=false",
                               "--secure-port=0"};
  // taint-eviction-controller finds a node's pods through an index that node-lifecycle-controller adds.
  // Without it, a pod observed before its node is missed.
  const Process controller(StringList{get_tool_path("kube-controller-manager"),
                                      "--controllers=taint-eviction-controller,node-lifecycle-controller",
                                      "--node-startup-grace-period=1h"} +
                           admin_flags);
  const Process scheduler(StringList{get_tool_path("kube-scheduler")} + admin_flags);

  for (const char* name : {"stranded", "server"}) {
    EXPECT_TRUE(wait_until([&] {
      const Response pod = cluster_.admin().get(std::format("{}/{}", kPods, name));
      return pod.has_code(404) || pod.body.contains("deletionTimestamp");
    })) << name
        << controller.err() << scheduler.err();
  }
  EXPECT_THAT(controller.err(), testing::Not(HasSubstr("Failed to get pods assigned")));
}

TEST_F(GuardPolicyTest, AllowsDeviceTaintDeletion) {
  cluster_.admin().call_or_throw(
      Method::Patch, std::format("{}/server/status", kPods),
      R"({"status":{"conditions":[{"type":"DisruptionTarget","status":"True","reason":"DeletionByDeviceTaintManager"}]}})");
  EXPECT_TRUE(delete_pod(cluster_.admin(), "server").ok());
}

}  // namespace
}  // namespace podgc::test
