#include "policy/planner.hpp"

#include <algorithm>

namespace podgc {

Planner::Engine::Engine(Policy new_policy, Planner& planner)
    : policy(std::move(new_policy)),
      retention(policy,
                planner.filter_.replaces_limits() ? Retention::Mode::Requested : Retention::Mode::Real,
                [&planner](PodEntry& pod) { planner.requeue(pod); }),
      dry_run(policy, Retention::Mode::DryRun, [&planner](PodEntry& pod) { planner.requeue(pod); }) {}

Planner::Planner(Policy policy, PodFilter filter, Listener* listener)
    : listener_(listener != nullptr ? *listener : null_listener_),
      filter_(std::move(filter)),
      nodes_(index_,
             [this](PodEntry& pod) {
               remove_from_limits(pod);
               add_to_limits(pod);
             }),
      engine_(std::make_unique<Engine>(std::move(policy), *this)) {
  exemptions_.set_policy(engine_->policy);
}

void Planner::set_policy(Policy policy) {
  const bool has_same_rules = policy.rules == engine_->policy.rules;
  if (!policy.node_rules) nodes_.clear();
  for (PodEntry& pod : index_.pods()) {
    Retention::reset(pod);
    if (has_same_rules || !pod.attributes->terminated) continue;
    pod.attributes.value_.rule = pod.attributes.value_.dry_run_rule = kNoRule;
    set_evaluated(pod, false);
  }
  engine_ = std::make_unique<Engine>(std::move(policy), *this);
  exemptions_.set_policy(engine_->policy);
  engine_->retention.advance(evaluation_time_);
  engine_->dry_run.advance(evaluation_time_);
  for (PodEntry& pod : index_.pods())
    pod.sync_flags->is_evaluated ? apply(pod, *pod.attributes, nullptr, EventSource::List, true)
                                 : requeue(pod);
  process_dirty_pods();
}

void Planner::reevaluate(PodEntry& pod, const PodView& view) {
  if (pod.sync_flags->is_evaluated) return;
  PodAttributes attributes = *pod.attributes;
  exemptions_.get_rule_resolver().update(pod, view, policy(), attributes);
  apply(pod, std::move(attributes), nullptr, EventSource::List, true);
  process_dirty_pods();
}

void Planner::set_evaluated(PodEntry& pod, bool is_evaluated) {
  unevaluated_count_ = unevaluated_count_ + pod.sync_flags->is_evaluated - is_evaluated;
  pod.sync_flags.value_.is_evaluated = is_evaluated;
}

void Planner::set_detected_threshold(BuiltInThreshold threshold) {
  engine_->policy.detected_threshold = threshold;
  engine_->retention.update_threshold();
  process_dirty_pods();
}

BuiltInThreshold Planner::detect_threshold(BuiltInThreshold fallback) const {
  if (threshold_flags_.empty()) return fallback;
  // 0 is no limit, and so the highest.
  return {std::ranges::min(threshold_flags_ | std::views::values, {},
                           [](std::int64_t value) { return std::pair(value == 0, value); }),
          BuiltInThreshold::Source::Flag};
}

void Planner::advance(Now now) {
  // Drift correction occasionally moves the server time estimate back by a few milliseconds.
  constexpr Duration kDriftTolerance = 100ms;
  // A server with a slower clock has responded. By that clock some pods have not reached minAge.
  const bool has_clock_regressed = now.server + kDriftTolerance < evaluation_time_;
  evaluation_time_ = has_clock_regressed ? now.server : std::max(evaluation_time_, now.server);
  now_ = now;
  engine_->retention.advance(evaluation_time_);
  engine_->dry_run.advance(evaluation_time_);
  nodes_.advance(now.local);
  exemptions_.advance({now.local, evaluation_time_, now.get_upper_bound() - evaluation_time_});
  if (has_clock_regressed) {
    for (PodEntry& pod : index_.pods()) {
      if (pod.sync_flags->is_evaluated) apply(pod, *pod.attributes, nullptr, EventSource::List, true);
    }
  }
  process_dirty_pods();
}

void Planner::process_dirty_pods() {
  while (PodEntry* pod = exemptions_.pop_dirty_pod()) {
    if (pod->sync_flags->is_evaluated) apply(*pod, *pod->attributes, nullptr, EventSource::List, false);
  }
}

Instant Planner::get_next_deadline() const {
  return std::min(
      {now_.to_instant(std::min({engine_->retention.get_next_deadline(), engine_->dry_run.get_next_deadline(),
                                 exemptions_.get_next_deadline()})),
       nodes_.get_next_deadline()});
}

void Planner::begin_list() {
  exemptions_.set_listing(true);
  for (PodEntry& pod : index_.pods()) pod.sync_flags.value_.is_listed = false;
}

void Planner::observe(const PodView& view, EventSource source, const PodEntry* original) {
  PodEntry* existing = index_.find(view.ns, view.name);
  if (existing != nullptr && !existing->has_uid(view.uid)) remove_pod(*std::exchange(existing, nullptr));
  PodEntry& pod = existing != nullptr ? *existing : index_.insert(view.ns, view.name, view.uid);

  PodAttributes attributes =
      evaluate_pod(view, *(original != nullptr ? *original : pod).attributes, source, now_, filter_);
  if (is_frozen_)
    attributes.selected = attributes.selected && existing != nullptr && pod.attributes->selected;
  const bool is_new_version = std::exchange(pod.version.value_, view.version) != view.version;
  const bool was_evaluated = pod.sync_flags->is_evaluated;
  pod.sync_flags.value_.is_listed = true;
  pod.admission.value_ = {hash_labels_and_status(view), hash_admission_group(view)};
  if (view.is_named_like_controller_manager()) {
    const auto flag = read_threshold_flag(view);
    flag ? void(threshold_flags_[&pod] = *flag) : void(threshold_flags_.erase(&pod));
  }
  exemptions_.update(pod, attributes, view);
  apply(pod, std::move(attributes), is_new_version ? &view : nullptr, source,
        existing == nullptr || !was_evaluated);
  process_dirty_pods();
}

void Planner::apply(PodEntry& pod, PodAttributes attributes, const PodView* view, EventSource source,
                    bool is_forced) {
  if (attributes.deletion > pod.attributes->deletion) listener_.on_deletion_started({pod, view});
  set_evaluated(pod, true);
  exemptions_.evaluate(pod, attributes);
  const bool has_changed = is_forced || attributes != *pod.attributes;
  if (has_changed) {
    remove_from_limits(pod);
    listener_.dequeue(pod);
    terminated_count_ = terminated_count_ + attributes.terminated - pod.attributes->terminated;
    std::swap(pod.attributes.value_, attributes);
    if (policy().node_rules) nodes_.update(pod, attributes.node);
    add_to_limits(pod);
  }
  exemptions_.dependents().update_state(pod);
  if (has_changed || view != nullptr) listener_.on_pod_changed(pod, {pod, attributes, view, source});
}

void Planner::erase(std::string_view ns, std::string_view name, const PodView* last_state) {
  if (PodEntry* pod = index_.find(ns, name))
    remove_pod(*pod, last_state != nullptr && pod->has_uid(last_state->uid) ? last_state : nullptr);
  process_dirty_pods();
}

void Planner::end_list() {
  std::vector<PodEntry*> missing;
  for (PodEntry& pod : index_.pods()) {
    if (!pod.sync_flags->is_listed) missing.push_back(&pod);
  }
  for (PodEntry* pod : missing) remove_pod(*pod);
  exemptions_.set_listing(false);
  if (!first_list_end_) first_list_end_ = now_.local;
  process_dirty_pods();
}

void Planner::finish_copy(const Planner& original) {
  // Every terminated pod becomes dirty, as its Namespace is new here.
  exemptions_.copy_context_from(original.exemptions_);
  end_list();
  // A copy has no nodes, and a pod that a node rule deletes counts against no limit.
  for (const PodEntry& pod : original.index_.pods()) {
    if (pod.attributes->terminated && pod.node_rule_state->trigger != Trigger::None)
      erase(pod.ns.text(), pod.name());
  }
}

void Planner::freeze() {
  is_frozen_ = true;
  for (PodEntry& pod : index_.pods()) {
    if (get_planned_trigger(pod) == Trigger::None) deselect(pod);
  }
}

void Planner::deselect(PodEntry& pod) {
  pod.attributes.value_.selected = false;
  requeue(pod);
  process_dirty_pods();
}

Trigger Planner::get_planned_trigger(const PodEntry& pod) const {
  if (pod.due() != Trigger::None || !pod.attributes->selected) return pod.due();
  return nodes_.get_quarantine_end(pod) == kNever ? Trigger::None : Trigger::Orphaned;
}

RetentionStatus Planner::get_retention_status(const PodEntry& pod) const {
  using enum RetentionStatus::State;
  const Retention& limits = retention();
  RetentionStatus result{.trigger = get_planned_trigger(pod),
                         .max_rank = limits.get_max_rank(pod),
                         .threshold_rank = limits.get_threshold_rank(pod)};
  if (result.trigger != Trigger::None) {
    result.state = pod.due() != Trigger::None ? Due : Waiting;
  } else if (!pod.attributes->terminated) {
    result.state = Live;
  } else if (pod.attributes->dependent_wait == DependentWait::Retained) {
    result.state = Exempt;
    result.exemption = {Exemption::Needed, ExemptionStatus::Source::RetainedDependent,
                        std::min(get_dependents_expiry(pod), exemptions_.get_max_keep_end(*pod.attributes))};
  } else if (pod.retention_state->trigger != Trigger::None) {
    result.state = Waiting;
    result.trigger = pod.retention_state->trigger;
    result.delete_at = limits.get_min_age_end(pod);
  } else if (pod.attributes->exemption != Exemption::None) {
    result.state = Exempt;
    result.exemption = exemptions_.get_exemption_status(pod, *pod.attributes);
  } else if (const auto expiry = limits.get_expiry_time(pod)) {
    result.delete_at = std::max(*expiry, limits.get_min_age_end(pod));
  }
  return result;
}

// When the last direct dependent becomes due by its ttl. Timestamp::max() if that is unknown.
Timestamp Planner::get_dependents_expiry(const PodEntry& owner) const {
  Timestamp latest;
  for (const PodEntry* pod : exemptions_.dependents().find_direct_dependents(owner)) {
    if (pod->attributes->deletion != DeletionState::None || pod->due() != Trigger::None) continue;
    const auto expiry = retention().get_expiry_time(*pod);
    if (!expiry || !pod->attributes->selected || pod->attributes->get_reported_exemption() != Exemption::None)
      return Timestamp::max();
    latest = std::max(
        latest,
        add_to_timestamp({}, std::max(*expiry, retention().get_min_age_end(*pod)).time_since_epoch()));
  }
  return latest == Timestamp{} ? Timestamp::max() : latest;
}

Instant Planner::get_sibling_watch_end(const PodEntry& pod) const {
  const bool must_watch = first_list_end_ && pod.attributes->owner_reads_result &&
                          !is_node_rule(get_planned_trigger(pod)) &&
                          exemptions_.can_be_needed(*pod.attributes);
  return must_watch ? *first_list_end_ + policy().get_min_age(pod.attributes->rule) : Instant{};
}

bool Planner::is_about_due(const PodEntry& pod) const {
  const ServerTime horizon = now_.get_upper_bound() + 1min;
  if (!pod.sync_flags->is_evaluated || get_planned_trigger(pod) != Trigger::None ||
      exemptions_.expires_by(pod, horizon))
    return true;
  // Every deletion is briefly incomplete, between its two writes.
  if (pod.retention_state->trigger == Trigger::IncompleteDeletion) return false;
  const bool exceeds_limit = pod.retention_state->trigger != Trigger::None ||
                             (pod.retention_state->is_tracked &&
                              retention().get_expiry_time(pod).value_or(ServerTime::max()) <= horizon);
  return exceeds_limit && retention().get_min_age_end(pod) <= horizon;
}

bool Planner::depends_on_other_pods(const PodEntry& pod) const {
  return pod.due() == Trigger::Threshold ||
         (pod.due() == Trigger::Max && policy().rules[pod.attributes->rule].max > 0) ||
         exemptions_.may_be_needed(pod);
}

std::vector<const PodEntry*> Planner::plan() const {
  std::vector<const PodEntry*> pods;
  for (const PodEntry& pod : index_.pods()) {
    if (get_planned_trigger(pod) != Trigger::None) pods.push_back(&pod);
  }
  std::ranges::sort(pods, DeletionOrder(policy()));
  std::ranges::stable_partition(
      pods, [&](const PodEntry* pod) { return get_sibling_watch_end(*pod) <= now_.local; });
  std::ranges::stable_partition(
      pods, [](const PodEntry* pod) { return pod->attributes->dependent_wait != DependentWait::Due; });
  std::ranges::stable_partition(pods, [](const PodEntry* pod) { return is_node_rule(pod->due()); });
  return pods;
}

void Planner::requeue(PodEntry& pod) {
  exemptions_.dependents().update_state(pod);
  listener_.requeue(pod);
}

void Planner::add_to_limits(PodEntry& pod) {
  // A node rule's pod counts against no limit, so that marking it Failed makes no other pod due.
  if (pod.node_rule_state->trigger == Trigger::None && pod.sync_flags->is_evaluated) {
    engine_->retention.add(pod);
    if (!filter_.replaces_limits()) engine_->dry_run.add(pod);
  }
  requeue(pod);
}

void Planner::remove_from_limits(PodEntry& pod) {
  engine_->retention.remove(pod);
  engine_->dry_run.remove(pod);
}

void Planner::remove_pod(PodEntry& pod, const PodView* last_state) {
  listener_.on_deletion_started({pod, last_state});
  set_evaluated(pod, true);
  remove_from_limits(pod);
  nodes_.remove(pod);
  exemptions_.remove(pod);
  threshold_flags_.erase(&pod);
  listener_.dequeue(pod);
  listener_.on_pod_removed(pod);
  terminated_count_ -= pod.attributes->terminated;
  index_.erase(pod);
}

DeletionTarget make_deletion_target(const PodEntry& pod, const Planner& planner) {
  const bool is_dry_run = pod.due() == Trigger::None && pod.dry_run_state->due;
  const Trigger trigger = is_dry_run ? pod.dry_run_state->trigger : planner.get_planned_trigger(pod);
  const RuleId rule = is_dry_run ? pod.attributes->dry_run_rule : pod.attributes->rule;
  const Policy& policy = planner.policy();
  const bool by_override =
      !is_dry_run && trigger == Trigger::Ttl && policy.get_expiry(*pod.attributes, rule).value().by_override;
  return {.pod = {std::string(pod.ns.text()), std::string(pod.name()), pod.uid(), *pod.version},
          .decision = {
              .cause = pod.attributes->cause,
              .trigger = trigger,
              .rule = std::string(by_override ? "podgc/ttl"
                                              : policy.get_rule_name(is_node_rule(trigger) ? kNoRule : rule)),
              .finished = pod.attributes->finished}};
}

}  // namespace podgc
