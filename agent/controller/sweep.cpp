#include "controller/sweep.hpp"

namespace podgc {
namespace {

constexpr unsigned kMaxFailuresPerPod = 3;
constexpr Duration kDegradedTimeout = 15s;

}  // namespace

Sweep::Sweep(Controller& controller, const Health& health,
             std::function<void(const AttemptResult&)> on_result)
    : controller_(controller),
      health_(health),
      on_result_(std::move(on_result)),
      planned_count_(controller.get_planner().plan().size()) {
  controller.freeze_plan();
  controller.add_observer(*this);
}

void Sweep::on_attempt_ended(const AttemptResult& result) {
  const PodRef& pod = result.target.pod;
  if (result.status) {
    ++deleted_count_;
    // A degraded condition does not stop the sweep while deletions succeed.
    degraded_since_.clear();
  } else if (has_error(result.status, ApiError::Kind::Denied) ||
             (has_error(result.status, ApiError::Kind::Failed) &&
              ++failure_counts_[pod.uid] == kMaxFailuresPerPod)) {
    ++abandoned_count_;
    pods_to_abandon_.push_back(pod);
  } else {
    return;
  }
  on_result_(result);
}

void Sweep::advance(Instant now) {
  for (const PodRef& pod : std::exchange(pods_to_abandon_, {})) controller_.remove_from_plan(pod);
  if (is_finished()) return controller_.stop(now);

  if (const std::vector<ActiveBlock> blocks = get_cluster_wide_blocks(controller_.get_gate().get_inputs());
      !blocks.empty())
    return stop(blocks.front().message, now);
  if (const std::string error = controller_.get_namespace_freshness().describe_error(); !error.empty())
    return stop(error, now);

  for (const Health::State& state : health_.states()) {
    // The old credentials may still work, and pods are deleted without their logs.
    if (!state.active || state.name == condition::kCredentials || state.name == condition::kLogs) {
      degraded_since_.erase(state.name);
      continue;
    }
    // A history error before the first deletion indicates a wrong directory, which is not transient.
    const bool is_permanent = state.name == condition::kHistory && deleted_count_ == 0;
    if (is_permanent || now - degraded_since_.try_emplace(state.name, now).first->second > kDegradedTimeout)
      stop(state.latest_cause, now);
  }
}

void Sweep::stop(std::string reason, Instant now) {
  if (controller_.get_status().phase < ControllerPhase::Draining) stop_reason_ = std::move(reason);
  controller_.stop(now);
}

bool Sweep::is_finished() const {
  const Planner& planner = controller_.get_planner();
  const bool has_quarantine = planner.nodes().get_next_deadline() != kNever;
  return controller_.get_queue().is_idle() && controller_.get_informer_set().has_synced() &&
         (!has_quarantine || planner.plan().empty());
}

}  // namespace podgc
