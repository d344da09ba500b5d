#pragma once

#include "coordination/policy_rollout.hpp"
#include "policy/threshold_estimator.hpp"

namespace podgc {

// Keeps the planner's Policy::detected_threshold at the built-in collector's threshold.
class ThresholdDetector final : public Component, public Observer {
 public:
  enum class Scope : std::uint8_t {
    None,         // the value from podgc-state stays
    Flag,         // the mirror pods' flag replaces that value
    Observation,  // without a flag, the threshold is also inferred from other clients' deletions
  };

  // `rollout` may be null.
  ThresholdDetector(Scope scope, Planner& planner, PolicyRollout* rollout, const ControllerStatus& status,
                    Log& log);

  void advance(Instant now) override;
  [[nodiscard]] std::optional<IoAction> poll(PollContext& context) override;
  void collect_metrics(MetricList& metrics) const override;
  void on_external_deletion(const PodEntry& pod) override;

 private:
  [[nodiscard]] bool is_observing() const;

  Scope scope_;
  Planner& planner_;
  PolicyRollout* rollout_;
  const ControllerStatus& status_;
  Log& log_;
  ThresholdEstimator estimator_{planner_};
  BuiltInThreshold stored_threshold_;
};

}  // namespace podgc
