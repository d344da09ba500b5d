#include "coordination/policy_evaluator.hpp"

#include <malloc.h>

namespace podgc {
namespace {

enum class Eligibility : std::uint8_t { KeptByRule, Retained, TooYoung, Due };

Eligibility get_eligibility(const PodEntry& pod, const Policy& policy) {
  if (const Rule* rule = policy.find_rule(pod.attributes->rule); rule != nullptr && rule->keep)
    return Eligibility::KeptByRule;
  if (pod.retention_state->due && pod.attributes->dependent_wait != DependentWait::Retained)
    return Eligibility::Due;
  return pod.retention_state->trigger != Trigger::None ? Eligibility::TooYoung : Eligibility::Retained;
}

}  // namespace

PolicyEvaluator::PolicyEvaluator(Planner& planner, const ControllerStatus& status, Health& health,
                                 Random& random)
    : planner_(planner),
      status_(status),
      health_(health),
      pager_("", [this](const PodView& view) { on_listed(view); }, random) {}

std::optional<PolicyImpact> PolicyEvaluator::measure_impact(const Policy& baseline) {
  if (!baseline_) {
    Policy policy = baseline;
    policy.node_rules = false;
    baseline_ = std::make_unique<Planner>(std::move(policy));
    baseline_->advance(planner_.now());
    baseline_->begin_list();
  }
  if (!status_.is_cache_ready || !is_complete()) return std::nullopt;

  baseline_->finish_copy(planner_);
  PolicyImpact impact;
  for (const PodEntry& copy : baseline_->index().pods()) {
    const Eligibility before = get_eligibility(copy, baseline_->policy());
    const Eligibility after =
        get_eligibility(*planner_.index().find(copy.ns.text(), copy.name()), planner_.policy());
    if (after > std::max(before, Eligibility::Retained)) ++impact.newly_due;
    if (before == Eligibility::KeptByRule && after != before) ++impact.unprotected;
  }
  cancel_measurement();
  return impact;
}

void PolicyEvaluator::cancel_measurement() {
  if (!baseline_) return;
  baseline_.reset();
  // Otherwise the second index would stay resident.
  malloc_trim(0);
}

void PolicyEvaluator::advance(Instant /*now*/) {
  if (baseline_) baseline_->advance(planner_.now());
}

std::optional<IoAction> PolicyEvaluator::poll(PollContext& context) {
  if (is_complete()) pager_.stop(context.now());
  if (const auto& error = pager_.get_error()) {
    health_.set_degraded(condition::kPolicy,
                         "cannot list the pods to evaluate the policy: " + error->message);
  } else {
    health_.set_healthy(condition::kPolicy);
  }
  return is_complete() || !status_.is_cache_ready ? std::nullopt : pager_.request_page(false, context);
}

void PolicyEvaluator::on_listed(const PodView& view) {
  PodEntry* const pod = planner_.index().find(view.ns, view.name, view.uid);
  if (pod == nullptr || *pod->version != view.version) return;
  planner_.reevaluate(*pod, view);
  if (baseline_) baseline_->observe_copy(*pod, view);
}

void PolicyEvaluator::on_pod_changed(const PodChange& change) {
  if (baseline_ && change.view != nullptr) baseline_->observe_copy(change.pod, *change.view);
}

void PolicyEvaluator::on_pod_removed(const PodEntry& pod) {
  if (baseline_) baseline_->erase(pod.ns.text(), pod.name());
}

}  // namespace podgc
