#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/cause.hpp"

namespace podgc::test {

[[nodiscard]] Timestamp get_time_ago(Duration age);
// A UUID that depends on the number alone.
[[nodiscard]] std::string make_uid(std::uint64_t number);

// A pod to seed a cluster or feed a decoder with. The builder methods return a modified copy.
struct PodSpec {
  struct Disruption {
    std::string reason;
    std::string message;
  };

  std::string name;
  std::string ns = "default";
  std::string uid;
  std::uint64_t version = 1;
  Timestamp created;
  Timestamp finished;  // of its container; unset: it has no container status
  Timestamp deletion;
  Timestamp written;  // the time in managedFields; unset: no such entry
  std::int64_t grace_seconds = 0;
  std::string phase = "Running";
  std::string reason;
  std::string message;
  std::optional<Disruption> disruption;
  std::pair<std::int32_t, std::string> failure{137, "Error"};  // of its container, unless it succeeded
  std::string node = "node-1";
  std::string restart_policy = "Never";
  std::string image = "registry.example.com/team/app:1.42.0";
  std::vector<std::string> command;
  std::string owner_kind;
  std::string owner_name;
  std::string owner_uid;  // empty: one that depends on the kind and the name
  std::map<std::string, std::string> labels;
  std::map<std::string, std::string> annotations;
  std::vector<std::string> finalizers;
  std::size_t env_vars = 0;  // more than 0 also adds the volumes, conditions and managedFields of a real pod

  [[nodiscard]] std::string key() const { return ns + "/" + name; }
  [[nodiscard]] bool is_terminated() const { return phase == "Failed" || phase == "Succeeded"; }

  // By its initial: Running, Evicted, Failed or Succeeded.
  [[nodiscard]] PodSpec with_state(char initial) const;
  // As a kubelet reports that cause. Unless it has a finish time, it finished when it was created.
  [[nodiscard]] PodSpec ended(Cause cause) const;
  [[nodiscard]] PodSpec with_finish_time(Timestamp time) const;
  [[nodiscard]] PodSpec in(std::string namespace_name) const;
  [[nodiscard]] PodSpec on(std::string node_name) const;
  [[nodiscard]] PodSpec owned_by(std::string kind, std::string owner) const;
  [[nodiscard]] PodSpec owned_by(const PodSpec& other) const;
  [[nodiscard]] PodSpec with_label(const std::string& label, std::string value) const;
  [[nodiscard]] PodSpec with_finalizer() const;
  [[nodiscard]] PodSpec deleting(std::int64_t grace, Timestamp at = get_time_ago(1h)) const;
  // Pads the pod to about `bytes` of protobuf.
  [[nodiscard]] PodSpec with_size(std::size_t bytes) const;
};

// Running, with a uid of its own.
[[nodiscard]] PodSpec pod(std::string name, Timestamp created = get_time_ago(24h));
// A mirror pod of kube-controller-manager, as kubeadm's kubelet creates it.
[[nodiscard]] PodSpec make_controller_manager_pod(const std::string& node, std::vector<std::string> flags);

// prefix-00000 and on, created a second apart in that order.
[[nodiscard]] std::vector<PodSpec> make_pods(const PodSpec& pod_template, std::size_t count);

struct NamespaceSpec {
  std::string name;
  std::map<std::string, std::string> labels;
  std::uint64_t version = 1;
};

struct NodeSpec {
  std::string name;
  bool ready = true;
  bool tainted = false;  // node.kubernetes.io/out-of-service
  std::string taint_effect = "NoExecute";
  std::uint64_t version = 1;
};

}  // namespace podgc::test
