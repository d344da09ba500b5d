#pragma once

#include <functional>
#include <map>
#include <string>

#include "policy/planner.hpp"
#include "support/pod_spec.hpp"

namespace podgc::test {

// By NS/NAME.
using DueSet = std::map<std::string, Trigger>;

[[nodiscard]] DueSet get_due_set(const Planner& planner);
// The cause that PodSpec::ended was given.
[[nodiscard]] Cause get_expected_cause(const PodSpec& pod);

// A naive implementation of the policy: it stores whole pods, and recounts and sorts them for every query.
class ReferenceModel {
 public:
  struct Known {
    PodSpec spec;
    Timestamp finished;
    Timestamp incomplete_since;
    bool listed = true;
  };

  void observe(const PodSpec& pod, EventSource source, ServerTime now);
  void begin_list();
  void end_list(ServerTime now);
  void erase(const std::string& key, ServerTime now);
  // Whether a change to another pod could make it needed.
  [[nodiscard]] bool may_be_needed(const PodSpec& pod, const Policy& policy) const;

  // Why podgc must not delete the pod although its limits may select it; empty if it is not needed.
  [[nodiscard]] std::string_view find_need(const Known& known, const Policy& policy, ServerTime now) const;
  // Whether a pod that it owns must be deleted before it.
  [[nodiscard]] bool must_follow_dependent(const Known& known, const Policy& policy, ServerTime now) const;
  [[nodiscard]] Duration get_min_age(const PodSpec& pod, const Policy& policy) const;
  // How long a process must have watched before it deletes the pod.
  [[nodiscard]] Duration get_watch_period(const Known& known, const Policy& policy, ServerTime now) const;

  // When a quarantine ends depends on the history of lists, so the caller says which pods are orphans.
  [[nodiscard]] DueSet due(const Policy& policy, ServerTime now,
                           const std::function<bool(const PodSpec&)>& is_orphan) const;

  std::map<std::string, Known> pods;
  std::map<std::string, NodeSpec> nodes;
  std::map<std::string, NamespaceSpec> namespaces;

  // By workflow: when its last pod ended, or was deleted while live.
  std::map<std::string, Timestamp> last_endings;

 private:
  [[nodiscard]] std::vector<const Known*> find_siblings(const PodSpec& pod) const;
  [[nodiscard]] bool matches_rule(const Rule& rule, const PodSpec& pod) const;
  [[nodiscard]] const Rule* find_first_rule(const PodSpec& pod, const Policy& policy) const;
  [[nodiscard]] bool waits_for_siblings(const PodSpec& pod, const Policy& policy) const;
  // The label `key` of the pod, else of its Namespace, else empty.
  [[nodiscard]] std::string get_override(const PodSpec& pod, const std::string& key) const;
  [[nodiscard]] std::optional<Duration> get_ttl(const PodSpec& pod, const Policy& policy) const;
  [[nodiscard]] bool is_kept(const Known& known, const Policy& policy, ServerTime now) const;
  [[nodiscard]] bool can_be_needed(const Known& known, const Policy& policy, ServerTime now) const;
  [[nodiscard]] std::string_view find_controller_need(const Known& known, const Policy& policy,
                                                      ServerTime now) const;
  // The other pods that it owns, directly or not.
  [[nodiscard]] std::vector<const Known*> find_dependents(const PodSpec& owner) const;
  void leave_workflow(const PodSpec& pod, ServerTime now);
};

}  // namespace podgc::test
