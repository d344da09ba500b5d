#pragma once

#include <memory>

#include "base/health.hpp"
#include "cache/pod_pager.hpp"
#include "policy/observer.hpp"

namespace podgc {

// The pods that the planner's policy treats more strictly than another policy does.
struct PolicyImpact {
  std::size_t newly_due = 0;
  std::size_t unprotected = 0;  // no keep rule matches them any more
};

// The index stores no labels, so a new policy needs the pod objects again. This lists them concurrently with
// the watch: for the planner after a rule change, and for a second planner that evaluates a baseline policy.
//
// It uses a listed pod only if the index has the same version. Any other version comes from the watch, so
// both planners always see the same pods.
class PolicyEvaluator final : public Component, public Observer {
 public:
  PolicyEvaluator(Planner& planner, const ControllerStatus& status, Health& health, Random& random);

  // Starts a comparison unless one is running, and returns its result once it is complete.
  [[nodiscard]] std::optional<PolicyImpact> measure_impact(const Policy& baseline);
  void cancel_measurement();

  void advance(Instant now) override;
  [[nodiscard]] std::optional<IoAction> poll(PollContext& context) override;
  void on_pod_changed(const PodChange& change) override;
  void on_pod_removed(const PodEntry& pod) override;

 private:
  void on_listed(const PodView& view);
  [[nodiscard]] bool is_complete() const {
    return planner_.is_evaluated() && (!baseline_ || baseline_->index().size() == planner_.index().size());
  }

  Planner& planner_;
  const ControllerStatus& status_;
  Health& health_;
  PodPager pager_;
  std::unique_ptr<Planner> baseline_;  // its pods are a subset of the planner's
};

}  // namespace podgc
