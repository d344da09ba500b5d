#pragma once

#include "coordination/policy_evaluator.hpp"
#include "coordination/shared_state_syncer.hpp"

namespace podgc {

// Makes the leader's policy the accepted one in podgc-state: immediately if it is the cluster's first or has
// little impact, and otherwise after a delay (the config key `brake`).
class PolicyRollout final : public Component {
 public:
  struct Options {
    Duration delay = 30min;
    // A policy is delayed if it makes more pods newly due than this and than a tenth of the terminated pods,
    // if any pod loses its keep rule, or if the accepted policy is lost.
    std::size_t max_newly_due_pods = 100;
  };

  PolicyRollout(const Planner& planner, PolicyEvaluator& evaluator, SharedStateSyncer& syncer,
                const ControllerStatus& status, Options options);

  void set_delay(Duration delay) { options_.delay = delay; }
  // Call after the planner's policy has changed. `is_reload`: a user changed it, and not the detected
  // threshold.
  void on_policy_changed(bool is_reload);

  void advance(Instant now) override;
  [[nodiscard]] std::optional<IoAction> poll(PollContext& context) override;

  [[nodiscard]] bool is_accepted() const { return syncer_.get_current_state() != nullptr && is_accepted_; }
  // Null unless the planner's policy is the one that waits in podgc-state.
  [[nodiscard]] const SharedState::Candidate* get_candidate() const;
  // The detected threshold of the latest policy in podgc-state.
  [[nodiscard]] BuiltInThreshold get_stored_threshold() const { return stored_threshold_; }

 private:
  void read_policies(const SharedState& state);
  void cancel_measurement();
  [[nodiscard]] std::optional<PolicyImpact> measure_impact();
  [[nodiscard]] bool exceeds_impact_limit(const PolicyImpact& impact) const;
  [[nodiscard]] std::optional<SharedState> get_desired_state(const SharedState& state,
                                                             bool is_first_policy) const;

  const Planner& planner_;
  PolicyEvaluator& evaluator_;
  SharedStateSyncer& syncer_;
  const ControllerStatus& status_;
  Options options_;
  std::string serialized_policy_;
  bool is_reload_ = false;  // a user made the latest change, while this agent was the leader
  std::uint64_t state_generation_ = 0;
  std::optional<Policy> accepted_policy_;
  BuiltInThreshold stored_threshold_;
  bool is_accepted_ = false;
  bool is_candidate_ = false;
  std::optional<PolicyImpact> impact_;
};

}  // namespace podgc
