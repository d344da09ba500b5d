#include "policy/retention.hpp"

#include "model/owner.hpp"

namespace podgc {

Retention::Retention(const Policy& policy, Mode mode, std::function<void(PodEntry&)> on_change)
    : policy_(policy), mode_(mode), on_change_(std::move(on_change)) {
  if (mode != Mode::DryRun && policy.get_threshold() > 0)
    threshold_.emplace(policy.get_threshold(), DeletionOrder(policy));
}

void Retention::add(PodEntry& pod) {
  const PodAttributes& attributes = *pod.attributes;
  const bool is_incomplete_deletion =
      attributes.exemption == Exemption::Deleting && attributes.deletion == DeletionState::Incomplete;
  if (!attributes.terminated || (attributes.exemption != Exemption::None && !is_incomplete_deletion)) return;
  if (mode_ == Mode::DryRun && (attributes.dry_run_rule == kNoRule || is_incomplete_deletion)) return;

  get_mutable_state(pod).is_tracked = true;
  const auto expiry = get_expiry_time(pod);
  if (is_incomplete_deletion) {
    set_trigger(pod, Trigger::IncompleteDeletion);
  } else if (mode_ == Mode::Requested) {
    set_trigger(pod, Trigger::Requested);
  } else if (expiry && *expiry <= now_) {
    set_trigger(pod, Trigger::Ttl);
  } else {
    if (expiry) expiring_.insert(*expiry, pod);
    add_to_limits(pod);
  }
}

void Retention::remove(PodEntry& pod) {
  RetentionState& state = get_mutable_state(pod);
  if (!state.is_tracked) return;
  if (state.trigger == Trigger::None || state.trigger == Trigger::Max ||
      state.trigger == Trigger::Threshold) {
    if (const auto expiry = get_expiry_time(pod)) expiring_.erase(*expiry, pod);
    remove_from_limits(pod);
  }
  set_trigger(pod, Trigger::None);
  state.is_tracked = false;
}

void Retention::update_threshold() {
  if (!threshold_) return;
  threshold_->set_limit(static_cast<std::size_t>(policy_.get_threshold()),
                        [&](PodEntry& pod, bool is_excess) {
                          set_trigger(pod, is_excess ? Trigger::Threshold : Trigger::None);
                        });
}

void Retention::advance(ServerTime now) {
  now_ = now;
  while (PodEntry* pod = expiring_.pop(now)) {
    remove_from_limits(*pod);
    set_trigger(*pod, Trigger::Ttl);
  }
  while (PodEntry* pod = too_young_.pop(now)) {
    get_mutable_state(*pod).due = true;
    on_change_(*pod);
  }
}

ServerTime Retention::get_min_age_end(const PodEntry& pod) const {
  // Finish times are rounded up, which must not delay a pod that has no minAge to wait for.
  const Duration min_age = policy_.get_min_age(get_rule_id(pod));
  const ServerTime min_age_end = min_age == 0s ? ServerTime{} : pod.attributes->finished + min_age;
  if (pod.attributes->deletion != DeletionState::Incomplete) return min_age_end;
  return std::max<ServerTime>(min_age_end, pod.attributes->incomplete_since + kIncompleteDeletionTimeout);
}

std::optional<ServerTime> Retention::get_expiry_time(const PodEntry& pod) const {
  const auto expiry = policy_.get_expiry(*pod.attributes, get_rule_id(pod));
  return expiry ? std::optional(expiry->time) : std::nullopt;
}

std::optional<RetentionLimit::Rank> Retention::get_max_rank(const PodEntry& pod) const {
  const auto group = get_group(pod);
  const auto group_limit = group ? group_limits_.find(*group) : group_limits_.end();
  return group_limit != group_limits_.end() ? group_limit->second.find_rank(pod) : std::nullopt;
}

std::optional<Retention::Group> Retention::get_group(const PodEntry& pod) const {
  const RuleId id = get_rule_id(pod);
  const Rule* rule = policy_.find_rule(id);
  if (rule == nullptr || !rule->max) return std::nullopt;
  switch (rule->per) {
    case Per::Cluster: break;
    case Per::Namespace: return Group{id, pod.ns, nullptr, ""};
    case Per::Workload:
      if (pod.attributes->owner_has_workload)
        return Group{id, InternedString(), nullptr, get_workload_key(pod.attributes->owner.text())};
      [[fallthrough]];
    case Per::Owner:
      return Group{id, pod.attributes->owner, pod.attributes->owner.empty() ? &pod : nullptr, ""};
  }
  return Group{id, InternedString(), nullptr, ""};
}

void Retention::add_to_limits(PodEntry& pod) {
  PodEntry* excess_pod = nullptr;
  if (const auto group = get_group(pod)) {
    const std::size_t limit = policy_.rules[get_rule_id(pod)].max.value_or(0);
    excess_pod = group_limits_.try_emplace(*group, limit, DeletionOrder(policy_)).first->second.insert(pod);
  }
  if (excess_pod != nullptr && excess_pod != &pod) remove_from_threshold(*excess_pod);
  if (excess_pod != nullptr) set_trigger(*excess_pod, Trigger::Max);
  if (excess_pod != &pod) add_to_threshold(pod);
}

void Retention::remove_from_limits(PodEntry& pod) {
  const bool exceeds_max = get_mutable_state(pod).trigger == Trigger::Max;
  if (!exceeds_max) remove_from_threshold(pod);
  const auto group = get_group(pod);
  if (!group) return;
  const auto group_limit = group_limits_.find(*group);
  PodEntry* const retained_pod = group_limit->second.erase(pod, exceeds_max);
  if (group_limit->second.size() == 0) group_limits_.erase(group_limit);
  if (retained_pod != nullptr) {
    set_trigger(*retained_pod, Trigger::None);
    add_to_threshold(*retained_pod);
  }
}

void Retention::add_to_threshold(PodEntry& pod) {
  if (!threshold_) return;
  if (PodEntry* excess_pod = threshold_->insert(pod)) set_trigger(*excess_pod, Trigger::Threshold);
}

void Retention::remove_from_threshold(PodEntry& pod) {
  if (!threshold_) return;
  const bool is_excess = get_mutable_state(pod).trigger == Trigger::Threshold;
  if (PodEntry* retained_pod = threshold_->erase(pod, is_excess)) set_trigger(*retained_pod, Trigger::None);
}

void Retention::set_trigger(PodEntry& pod, Trigger trigger) {
  RetentionState& state = get_mutable_state(pod);
  const bool was_due = state.due;
  if (state.trigger != Trigger::None && !was_due) too_young_.erase(get_min_age_end(pod), pod);
  state.trigger = trigger;
  state.due = trigger != Trigger::None && get_min_age_end(pod) <= now_;
  if (trigger != Trigger::None && !state.due) too_young_.insert(get_min_age_end(pod), pod);
  if (state.due != was_due) on_change_(pod);
}

}  // namespace podgc
