#include "policy/rule_resolver.hpp"

#include <cstring>
#include <utility>

#include <boost/container/small_vector.hpp>

namespace podgc {
namespace {

// A rule that matches a pod, subject to the Namespace's labels.
struct Candidate {
  RuleId rule;
  std::uint16_t may_be_excluded;  // not a bool, so that no byte is padding
};
using Candidates = boost::container::small_vector<Candidate, 8>;

bool is_certain(const Candidate& candidate, const Policy& policy) {
  return candidate.may_be_excluded == 0 && !policy.rules[candidate.rule].match.uses_namespace_labels();
}

Candidates find_candidates(const PodView& pod, Cause cause, const Policy& policy) {
  Candidates found;
  // A keep rule applies at any position, and a dryRun rule shadows no later rule.
  bool only_keep_rules = false;
  for (RuleId id = 0; std::cmp_less(id, policy.rules.size()); ++id) {
    const Rule& rule = policy.rules[id];
    if (rule.keep ? rule.keep == Keep::UnlessEvicted && cause == Cause::Evicted : only_keep_rules) continue;
    if (!rule.match.matches(pod, cause)) continue;
    const bool may_be_excluded = rule.exclude && rule.exclude->matches(pod, cause);
    if (may_be_excluded && !rule.exclude->uses_namespace_labels()) continue;
    found.push_back({id, may_be_excluded});
    if (!is_certain(found.back(), policy) || rule.dry_run) continue;
    if (rule.keep) break;
    only_keep_rules = true;
  }
  return found;
}

// A matching keep rule takes precedence over all other rules.
void select_rules(const Candidates& candidates, std::span<const KeyValue> namespace_labels,
                  const Policy& policy, PodAttributes& attributes) {
  attributes.rule = attributes.dry_run_rule = kNoRule;
  for (const auto& [id, may_be_excluded] : candidates) {
    const Rule& rule = policy.rules[id];
    if (!rule.match.namespace_labels.matches(namespace_labels) ||
        (may_be_excluded != 0 && rule.exclude.value().namespace_labels.matches(namespace_labels)))
      continue;
    if (rule.keep) {
      attributes.rule = id;
      attributes.dry_run_rule = kNoRule;
      return;
    }
    RuleId& first = rule.dry_run ? attributes.dry_run_rule : attributes.rule;
    if (attributes.rule == kNoRule && first == kNoRule) first = id;
  }
}

}  // namespace

void RuleResolver::update(const PodEntry& pod, const PodView& view, const Policy& policy,
                          PodAttributes& attributes) {
  remove(pod);
  if (!attributes.terminated) return;
  if (const RetentionOverrides overrides = parse_overrides(view.labels, view.annotations);
      overrides != RetentionOverrides{})
    overrides_.emplace(&pod, overrides);
  const Candidates candidates = find_candidates(view, attributes.cause, policy);
  if (std::ranges::all_of(candidates,
                          [&](const Candidate& candidate) { return is_certain(candidate, policy); }))
    return select_rules(candidates, {}, policy, attributes);
  candidates_.emplace(&pod, InternedString({reinterpret_cast<const char*>(candidates.data()),
                                            candidates.size() * sizeof(Candidate)}));
}

void RuleResolver::remove(const PodEntry& pod) {
  if (!overrides_.empty()) overrides_.erase(&pod);
  if (!candidates_.empty()) candidates_.erase(&pod);
}

void RuleResolver::resolve(const PodEntry& pod, const Policy& policy, PodAttributes& attributes) const {
  if (!attributes.terminated) return;
  const TtlOverride ttl = get_overrides(pod).overrides.ttl;
  attributes.ttl_override_expiry =
      ttl.is_set && !ttl.invalid ? add_to_timestamp(attributes.finished, ttl.length) : Timestamp{};
  const auto found = candidates_.find(&pod);
  if (found == candidates_.end()) return;
  const std::string_view bytes = found->second.text();
  Candidates candidates(bytes.size() / sizeof(Candidate));
  std::memcpy(candidates.data(), bytes.data(), bytes.size());
  const NamespaceCache::Entry* const ns = namespaces_.find(pod.ns.text());
  select_rules(candidates, ns != nullptr ? ns->labels : std::span<const KeyValue>(), policy, attributes);
}

RuleResolver::EffectiveOverrides RuleResolver::get_overrides(const PodEntry& pod) const {
  const NamespaceCache::Entry* const ns = namespaces_.find(pod.ns.text());
  EffectiveOverrides result{ns != nullptr ? ns->overrides : RetentionOverrides{}};
  if (const auto pod_overrides = overrides_.find(&pod); pod_overrides != overrides_.end()) {
    result.is_keep_from_pod = pod_overrides->second.keep.is_set;
    if (pod_overrides->second.keep.is_set) result.overrides.keep = pod_overrides->second.keep;
    if (pod_overrides->second.ttl.is_set) result.overrides.ttl = pod_overrides->second.ttl;
  }
  return result;
}

}  // namespace podgc
