#pragma once

#include "cli/agent_state_client.hpp"
#include "cli/commands.hpp"

namespace podgc {

// One read-only evaluation of the pods in a cluster or a kubectl dump.
class PodEvaluation {
 public:
  struct Options {
    std::string ns;  // empty: all
    PolicyUse policy_use = PolicyUse::Inspect;
    // The namespace to list if this user lacks cluster-wide read permission.
    std::string fallback_ns;
    // Called for each pod.
    PodCallback on_pod;
  };

  PodEvaluation(const Arguments& arguments, Settings& settings, Options options);

  [[nodiscard]] const Planner& planner() const { return *planner_; }
  // True if only fallback_ns was listed.
  [[nodiscard]] bool is_single_namespace() const { return is_single_namespace_; }
  // True if the dump has neither managedFields nor a termination time for `pod`.
  [[nodiscard]] bool lacks_finish_time(const PodEntry& pod) const {
    return pods_without_finish_time_.contains(&pod);
  }
  // Null for a dump.
  [[nodiscard]] AgentStateClient* get_state_client() { return state_client_ ? &*state_client_ : nullptr; }

 private:
  void read_dumps(std::span<const std::string> names, Settings settings, const Options& options);

  std::optional<Session> session_;
  std::optional<AgentStateClient> state_client_;
  std::optional<Planner> dump_planner_;
  const Planner* planner_ = nullptr;
  bool is_single_namespace_ = false;
  boost::unordered_flat_set<const PodEntry*> pods_without_finish_time_;
};

}  // namespace podgc
