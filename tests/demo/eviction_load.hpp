#pragma once

#include <list>
#include <optional>

#include "demo/prometheus.hpp"
#include "support/control_plane.hpp"
#include "support/running_agent.hpp"

namespace podgc::test {

// A cluster with continuous evictions, and three agents that Prometheus scrapes over TLS with a bearer token.
class EvictionLoad {
 public:
  static constexpr std::size_t kAgents = 3;
  static constexpr std::size_t kThreshold = 200;
  // Pods that are never deleted: denied by admission, blocked by a finalizer, or labelled podgc/keep.
  static constexpr std::size_t kDeniedPods = 1;
  static constexpr std::size_t kFinalizerPods = 2;
  static constexpr std::size_t kKeptPods = 3;

  // Returns once every agent has been scraped, and before any pod is due.
  explicit EvictionLoad(ControlPlaneOptions options) : cluster_(std::move(options)) {
    cluster_.apply(kLegalHold);
    cluster_.seed(make_pods(pod("api").in("shop"), 20));
    const auto make_succeeded_pod = [](const char* name) {
      return pod(name).in("batch").ended(Cause::Succeeded);
    };
    cluster_.seed(make_pods(make_succeeded_pod("stuck").with_finalizer().deleting(0), kFinalizerPods));
    cluster_.seed(make_pods(make_succeeded_pod("kept").with_label("podgc/keep", "true"), kKeptPods));
    cluster_.seed(make_pods(
        pod("audit", get_time_ago(24h * 9)).in("bank").with_label("legal-hold", "true").ended(Cause::Evicted),
        kDeniedPods));
    const std::string protected_pod_target = "/api/v1/namespaces/bank/pods/audit-00000?dryRun=All";
    wait_or_throw([&] { return !cluster_.admin().call(Method::Delete, protected_pod_target).ok(); },
                  "the admission policy");
    start_agents();
    prometheus_->wait_for(std::format("sum(podgc_synced) == {} and sum(podgc_leader) == 1", kAgents));
  }

  // Adds `evictions` evicted pods and a few with other causes. One more pod is deleted by another client.
  void evict_batch(std::size_t evictions) {
    const auto make_batch_pod = [&](std::string_view name) {
      return pod(std::format("{}-{}", name, batch_count_), get_time_ago(1min));
    };
    const std::string node = std::format("node-{}", 1 + (++batch_count_ % 3));
    cluster_.seed(make_pods(make_batch_pod("web")
                                .in("shop")
                                .on(node)
                                .owned_by("ReplicaSet", "web-6d4b75cb6d")
                                .ended(Cause::Evicted),
                            evictions));
    cluster_.seed(make_pods(
        make_batch_pod("train").in("ml").on("gpu-1").owned_by("Job", "train").ended(Cause::Rejected), 2));
    cluster_.seed(
        make_pods(make_batch_pod("build").in("ci").owned_by("Job", "build").ended(Cause::Failed), 3));
    const PodSpec report = make_batch_pod("report").in("batch").ended(Cause::Succeeded);
    cluster_.seed({report});
    cluster_.admin().call_or_throw(Method::Delete, "/api/v1/namespaces/batch/pods/" + report.name);
  }

  [[nodiscard]] ControlPlane& cluster() { return cluster_; }
  [[nodiscard]] Prometheus& prometheus() { return prometheus_.value(); }
  [[nodiscard]] std::list<Process>& agents() { return agents_; }

 private:
  static constexpr std::string_view kRules = R"(
minAge: 1s
rules:
  - {name: training, match: {namespaces: [ml]}, max: 5, per: owner}
  - {name: builds, match: {namespaces: [ci]}, max: 40}
  - {name: trial, match: {namespaces: [shop]}, max: 10, dryRun: true}
)";
  static constexpr std::string_view kLegalHold = R"(apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: legal-hold}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {legal-hold: "true"}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE]}]
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: legal-hold}
spec: {policyName: legal-hold, validationActions: [Deny]}
)";

  void start_agents() {
    const TempDirectory& files = cluster_.files();
    const KeyPair serving = issue_certificate(cluster_.authority(), "podgc", "DNS:podgc");
    const std::string token = "scrape-token";
    const StringList command{get_program_path(),
                             "run",
                             "--kubeconfig",
                             cluster_.get_agent_kubeconfig(),
                             "--config",
                             files.write("storm.yaml", std::format("threshold: {}{}", kThreshold, kRules)),
                             "--tls-cert-file",
                             files.write("tls.crt", serving.certificate),
                             "--tls-private-key-file",
                             files.write("tls.key", serving.key),
                             "--bearer-token-file",
                             files.write("token", token)};
    StringList targets;
    while (agents_.size() < kAgents) {
      targets.push_back(std::format("127.0.0.1:{}", reserve_port()));
      agents_.emplace_back(command + StringList{"--listen", targets.back(), "--history-dir",
                                                files / std::format("history-{}", targets.size())});
    }
    prometheus_.emplace(targets, cluster_.authority().certificate, token);
  }

  ControlPlane cluster_;
  std::list<Process> agents_;
  std::optional<Prometheus> prometheus_;
  std::size_t batch_count_ = 0;
};

}  // namespace podgc::test
