#include "policy/exemptions.hpp"

namespace podgc {

Exemptions::Exemptions(const PodIndex& index, bool reads_namespaces)
    : index_(index),
      rule_resolver_(reads_namespaces,
                     [this](std::string_view name) {
                       for (PodEntry& pod : index_.get_namespace_pods(name)) {
                         if (pod.attributes->terminated) dirty_.insert(&pod);
                       }
                     }),
      dependents_(index, [this](PodEntry& owner) { dirty_.insert(&owner); }) {}

void Exemptions::advance(const Now& now) {
  now_ = now;
  while (PodEntry* pod = expirations_.pop(now.server)) {
    expiry_by_pod_.erase(pod);
    dirty_.insert(pod);
  }
}

void Exemptions::copy_context_from(const Exemptions& other) {
  owners_.copy_end_times_from(other.owners_);
  rule_resolver_.namespaces().copy_from(other.rule_resolver_.namespaces());
}

void Exemptions::set_listing(bool is_listing) {
  if (is_listing && !dirty_owners_) dirty_owners_.emplace();
  if (is_listing || !dirty_owners_) return;
  const auto owners = *std::exchange(dirty_owners_, std::nullopt);
  for (const InternedString& owner : owners) mark_dirty(owner);
}

void Exemptions::mark_dirty(const InternedString& owner) {
  if (dirty_owners_) {
    dirty_owners_->insert(owner);
  } else {
    owners_.for_each_terminated(owner, [&](PodEntry& pod) { dirty_.insert(&pod); });
  }
}

void Exemptions::update_siblings(PodEntry& pod, const PodAttributes& attributes) {
  const Timestamp latest_now = std::chrono::ceil<Timestamp::duration>(now_.get_upper_bound());
  owners_.update(pod, *pod.attributes, attributes, latest_now,
                 [&](const InternedString& owner, const OwnerIndex::Group& previous_group) {
                   const OwnerIndex::Group& group = owners_.get_group(owner);
                   const bool has_grace_period_ended = previous_group.live_count == 0 &&
                                                       group.live_count == 0 &&
                                                       group.last_end_time + max_grace_period_ <= now_.server;
                   if (!has_grace_period_ended) mark_dirty(owner);
                 });
}

void Exemptions::update(PodEntry& pod, PodAttributes& attributes, const PodView& view) {
  rule_resolver_.update(pod, view, *policy_, attributes);
  update_siblings(pod, attributes);
  dependents_.set_owners(pod, view.uid, view.owning_pods);
}

void Exemptions::remove(PodEntry& pod) {
  rule_resolver_.remove(pod);
  update_siblings(pod, PodAttributes());
  dependents_.remove(pod);
  set_expiry(pod, Timestamp::max());
  dirty_.erase(&pod);
}

Timestamp Exemptions::get_rule_ttl_end(const PodAttributes& attributes) const {
  const Rule* const rule = policy_->find_rule(attributes.rule);
  if (attributes.ttl_override_expiry == Timestamp{} || rule == nullptr || !rule->ttl) return Timestamp::max();
  const bool is_extended =
      policy_->get_expiry(attributes, attributes.rule).value().time > attributes.finished + *rule->ttl;
  // Rounded down, so that the deadline is never late.
  return is_extended
             ? add_to_timestamp(attributes.finished, std::chrono::floor<std::chrono::seconds>(*rule->ttl))
             : Timestamp::max();
}

void Exemptions::evaluate(PodEntry& pod, PodAttributes& attributes) {
  rule_resolver_.resolve(pod, *policy_, attributes);
  auto [reason, source, until] = get_exemption_status(pod, attributes);
  attributes.exemption = reason;
  const bool depends_on_dependents = reason == Exemption::None || reason == Exemption::Deleting ||
                                     source == ExemptionStatus::Source::ProtectedDependent;
  attributes.dependent_wait =
      depends_on_dependents ? evaluate_dependents(pod, attributes) : DependentWait::None;
  if (attributes.dependent_wait != DependentWait::None) until = get_max_keep_end(attributes);
  const Timestamp rule_ttl_end = get_rule_ttl_end(attributes);
  attributes.exceeds_rule_ttl = rule_ttl_end <= now_.server;
  set_expiry(pod, attributes.exceeds_rule_ttl ? until : std::min(until, rule_ttl_end));
}

void Exemptions::set_expiry(PodEntry& pod, Timestamp until) {
  if (const auto earlier = expiry_by_pod_.find(&pod); earlier != expiry_by_pod_.end()) {
    expirations_.erase(earlier->second, pod);
    expiry_by_pod_.erase(earlier);
  }
  if (until == Timestamp::max()) return;
  expiry_by_pod_.emplace(&pod, until);
  expirations_.insert(until, pod);
}

ExemptionStatus Exemptions::get_exemption_status(const PodEntry& pod, const PodAttributes& attributes) const {
  if (!attributes.terminated) return {};
  const bool is_deleting = attributes.deletion != DeletionState::None;
  if (is_deleting && attributes.has_finalizer) return {Exemption::Finalizer};
  // Checked before Deleting, so that they also protect a pod whose deletion is incomplete.
  if (attributes.mirror) return {Exemption::Mirror};
  if (const auto kept = find_keep_exemption(pod, attributes)) return *kept;
  if (const Rule* rule = policy_->find_rule(attributes.rule); rule != nullptr && rule->keep)
    return {Exemption::Rule};
  if (const auto needed = find_controller_exemption(attributes)) return *needed;
  if (evaluate_dependents(pod, attributes) == DependentWait::Protected)
    return {Exemption::Needed, ExemptionStatus::Source::ProtectedDependent, get_max_keep_end(attributes)};
  if (rule_resolver_.is_awaiting_namespace(pod)) return {Exemption::UnseenNamespace};
  return {is_deleting ? Exemption::Deleting : Exemption::None};
}

std::optional<ExemptionStatus> Exemptions::find_keep_exemption(const PodEntry& pod,
                                                               const PodAttributes& attributes) const {
  using Source = ExemptionStatus::Source;
  if (!policy_->honor_keep) return std::nullopt;
  const auto [overrides, is_keep_from_pod] = rule_resolver_.get_overrides(pod);
  if (overrides.ttl.invalid) return filter_expired({Exemption::Keep, Source::InvalidTtl}, attributes);
  if (!overrides.keep.is_set) return std::nullopt;
  return filter_expired({Exemption::Keep, is_keep_from_pod ? Source::Pod : Source::Namespace,
                         overrides.keep.get_expiry(attributes.finished)},
                        attributes);
}

// Returns the applicable exemption that expires last.
std::optional<ExemptionStatus> Exemptions::find_controller_exemption(const PodAttributes& attributes) const {
  using enum ExemptionStatus::Source;
  if (!policy_->protects_needed_pods(attributes.rule)) return std::nullopt;
  ExemptionStatus longest{Exemption::Needed, ControllerHold, Timestamp{}};
  if (attributes.holding_controller != 0)
    longest.until = add_to_timestamp(attributes.finished,
                                     get_known_controller(attributes.holding_controller).protection_period);
  if (!attributes.owner_reads_result) return filter_expired(longest, attributes);

  const auto [has_live_pods, last_end_time] = owners_.get_group(attributes.owner).get_exemption_key();
  if (has_live_pods) return filter_expired({Exemption::Needed, LiveSibling}, attributes);
  const Duration grace_period = policy_->get_grace_period(attributes.rule);
  // Finish times are rounded up, which must not delay a pod without a grace period.
  if (const Timestamp end = add_to_timestamp(last_end_time, grace_period);
      grace_period > 0s && end > longest.until)
    longest = {Exemption::Needed, GracePeriod, end};
  return filter_expired(longest, attributes);
}

DependentWait Exemptions::evaluate_dependents(const PodEntry& pod, const PodAttributes& attributes) const {
  return attributes.terminated && can_be_needed(attributes) ? dependents_.evaluate(pod) : DependentWait::None;
}

Timestamp Exemptions::get_max_keep_end(const PodAttributes& attributes) const {
  return policy_->max_keep ? add_to_timestamp(attributes.finished, *policy_->max_keep) : Timestamp::max();
}

std::optional<ExemptionStatus> Exemptions::filter_expired(ExemptionStatus exemption,
                                                          const PodAttributes& attributes) const {
  exemption.until = std::min(exemption.until, get_max_keep_end(attributes));
  return exemption.until > now_.server ? std::optional(exemption) : std::nullopt;
}

bool Exemptions::may_be_needed(const PodEntry& pod) const {
  return policy_->protects_needed_pods(pod.attributes->rule) &&
         (pod.attributes->owner_reads_result || dependents_.has_dependents(pod));
}

}  // namespace podgc
