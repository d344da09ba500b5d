#include "controller/threshold_detector.hpp"

#include "config/options.hpp"

namespace podgc {

ThresholdDetector::ThresholdDetector(Scope scope, Planner& planner, PolicyRollout* rollout,
                                     const ControllerStatus& status, Log& log)
    : scope_(scope), planner_(planner), rollout_(rollout), status_(status), log_(log) {
  estimator_.set_threshold(planner.policy().detected_threshold);
}

bool ThresholdDetector::is_observing() const {
  return scope_ == Scope::Observation && status_.phase == ControllerPhase::Working && status_.is_leader &&
         status_.is_cache_ready && planner_.is_evaluated() &&
         planner_.policy().get_built_in_threshold().source <= BuiltInThreshold::Source::Observed;
}

void ThresholdDetector::advance(Instant /*now*/) {
  if (rollout_ != nullptr && stored_threshold_ != rollout_->get_stored_threshold())
    estimator_.set_threshold(stored_threshold_ = rollout_->get_stored_threshold());
  if (scope_ == Scope::None || status_.phase == ControllerPhase::Syncing) return;

  estimator_.advance(is_observing());
  const BuiltInThreshold detected = planner_.detect_threshold(estimator_.get_threshold());
  if (detected == planner_.policy().detected_threshold) return;
  planner_.set_detected_threshold(detected);
  if (rollout_ != nullptr) rollout_->on_policy_changed(false);
  log_.info("the built-in collector's threshold is {}; podgc's is {}",
            describe_built_in_threshold(planner_.policy()), planner_.policy().get_threshold());
}

std::optional<IoAction> ThresholdDetector::poll(PollContext& context) {
  context.schedule_wakeup(estimator_.get_next_deadline());
  return std::nullopt;
}

void ThresholdDetector::on_external_deletion(const PodEntry& pod) {
  if (is_observing()) estimator_.on_deletion(pod);
}

void ThresholdDetector::collect_metrics(MetricList& metrics) const {
  const auto [value, source] = planner_.policy().get_built_in_threshold();
  metrics
      .add_gauge("podgc_built_in_threshold",
                 "The threshold of kube-controller-manager's collector; 0 if it is off.")
      .add({{"source", to_string(source)}}, value);
  metrics.add_gauge("podgc_threshold", "The number of terminated pods to keep; 0 or less is no limit.")
      .set(planner_.policy().get_threshold());
  metrics.add_gauge("podgc_threshold_pods", "Terminated pods that count against the threshold.")
      .set(planner_.retention().get_threshold_pod_count());
}

}  // namespace podgc
