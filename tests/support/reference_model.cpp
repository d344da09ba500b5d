#include "support/reference_model.hpp"

#include <algorithm>

#include <fnmatch.h>

namespace podgc::test {
namespace {

using Known = ReferenceModel::Known;

struct Candidate {
  const Known* pod;
  const Rule* rule;
  std::optional<Duration> ttl;
  Trigger trigger = Trigger::None;
};

bool is_deletion_incomplete(const PodSpec& pod) {
  return pod.deletion != Timestamp{} && pod.grace_seconds == 0 && pod.finalizers.empty();
}

bool matches_selector(const Selector& selector, const std::map<std::string, std::string>& map) {
  std::vector<KeyValue> labels;
  for (const auto& [key, value] : map) labels.push_back({key, value});
  return selector.matches(labels);
}

// "deployment/NAME" or "cronjob/NAME", else empty. The generator's only date is 20260101.
std::string get_workload_name(const PodSpec& pod) {
  const std::vector<std::string_view> parts = split(pod.owner_name, '-');
  if (parts.size() != 2) return {};
  if (pod.owner_kind == "ReplicaSet" && pod.labels.contains("pod-template-hash"))
    return std::format("deployment/{}", parts[0]);
  return pod.owner_kind == "Job" && parts[1] != "20260101" ? std::format("cronjob/{}", parts[0]) : "";
}

bool matches_pod(const Match& match, const PodSpec& pod, const NamespaceSpec& namespace_spec) {
  const auto unset_or_any = [](const auto& list, const auto& test) {
    return list.empty() || std::ranges::any_of(list, test);
  };
  const auto matches_glob = [](const std::string& glob, const std::string& text) {
    return fnmatch(glob.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
  };
  const auto exit =
      pod.phase == "Succeeded" ? std::pair<std::int32_t, std::string>(0, "Completed") : pod.failure;
  const auto matches_owner_kind = [&](const std::string& kind) {
    return kind == (pod.owner_kind.empty() ? "none" : to_lower(pod.owner_kind)) ||
           (kind == "job.batch" && pod.owner_kind == "Job") || get_workload_name(pod).starts_with(kind + "/");
  };
  return unset_or_any(match.namespaces.patterns(),
                      [&](const std::string& glob) { return matches_glob(glob, pod.ns); }) &&
         unset_or_any(match.owner_kinds, matches_owner_kind) &&
         unset_or_any(match.causes, [&](Cause cause) { return cause == get_expected_cause(pod); }) &&
         unset_or_any(match.reasons,
                      [&](const std::string& glob) {
                        return matches_glob(glob, pod.reason) || matches_glob(glob, exit.second);
                      }) &&
         unset_or_any(match.exit_codes, [&](std::int32_t expected) { return expected == exit.first; }) &&
         matches_selector(match.labels, pod.labels) &&
         matches_selector(match.namespace_labels, namespace_spec.labels);
}

ServerTime get_keep_expiry(const std::string& value, Timestamp finished) {
  if (value == "off") return {};
  if (value == "25s") return finished + 25s;
  return parse_rfc3339(value).value_or(Timestamp::max());
}

bool is_within_max_keep(const Known& known, const Policy& policy, ServerTime now) {
  return !policy.max_keep || now < known.finished + *policy.max_keep;
}

// Of the generator's owners, only these count their finished pods.
std::string get_workflow_key(const PodSpec& pod) {
  if (pod.owner_kind != "Workflow" && pod.owner_kind != "Pod") return {};
  return std::format("{}/{}/{}/{}", pod.ns, pod.owner_kind, pod.owner_name, pod.owner_uid);
}

bool has_result_for_owner(const PodSpec& pod) {
  return !get_workflow_key(pod).empty() && pod.restart_policy != "Always" &&
         (get_expected_cause(pod) == Cause::Succeeded || get_expected_cause(pod) == Cause::Failed);
}

bool has_unread_label(const PodSpec& pod) {
  const auto argo = pod.labels.find("workflows.argoproj.io/completed");
  return (argo != pod.labels.end() && argo->second == "false") ||
         (pod.labels.contains("kubernetes_pod_operator") && !pod.labels.contains("already_checked"));
}

bool awaits_deletion(const PodSpec& pod) {
  return pod.is_terminated() && pod.deletion == Timestamp{};
}

Duration get_rule_min_age(const Rule* rule, const Policy& policy) {
  return rule != nullptr && rule->min_age ? *rule->min_age : policy.min_age;
}

Trigger get_node_trigger(const PodSpec& pod, const std::map<std::string, NodeSpec>& nodes, bool orphan) {
  const bool deleting = pod.deletion != Timestamp{};
  if (pod.is_terminated() && deleting && pod.grace_seconds == 0 && !pod.finalizers.empty())
    return Trigger::None;
  if (pod.node.empty()) return deleting ? Trigger::Unscheduled : Trigger::None;
  const auto node = nodes.find(pod.node);
  if (node == nodes.end()) return orphan ? Trigger::Orphaned : Trigger::None;
  return deleting && !node->second.ready && node->second.tainted ? Trigger::OutOfService : Trigger::None;
}

std::string get_group_name(const Rule& rule, const PodSpec& pod) {
  if (rule.per == Per::Cluster) return rule.name;
  if (rule.per == Per::Namespace) return rule.name + "/" + pod.ns;
  if (rule.per == Per::Workload && !get_workload_name(pod).empty())
    return std::format("{}/{}/{}", rule.name, pod.ns, get_workload_name(pod));
  return std::format("{}/{}/{}/{}", rule.name, pod.ns, pod.owner_kind,
                     pod.owner_name.empty() ? pod.uid : pod.owner_name + pod.owner_uid);
}

// Iterates in reverse deletion order, so that each limit retains the pods that it counts first.
void apply_limits(std::vector<Candidate>& candidates, const Policy& policy, ServerTime now) {
  std::ranges::sort(candidates, std::greater(), [&](const Candidate& candidate) {
    const PodSpec& pod = candidate.pod->spec;
    const bool exceeds_rule_ttl = candidate.rule != nullptr && candidate.rule->ttl &&
                                  candidate.pod->finished + *candidate.rule->ttl <= now;
    return std::tuple(!exceeds_rule_ttl, std::ranges::find(policy.delete_first, get_expected_cause(pod)),
                      policy.order == OrderBy::Created ? pod.created : candidate.pod->finished,
                      std::string_view(pod.name), std::string_view(pod.ns));
  });
  std::map<std::string, std::size_t> in_group;
  std::int64_t in_threshold = 0;
  for (auto& [pod, rule, ttl, trigger] : candidates) {
    if (is_deletion_incomplete(pod->spec)) {
      trigger = Trigger::IncompleteDeletion;
    } else if (ttl && pod->finished + *ttl <= now) {
      trigger = Trigger::Ttl;
    } else if (rule != nullptr && rule->max && ++in_group[get_group_name(*rule, pod->spec)] > *rule->max) {
      trigger = Trigger::Max;
    } else if (policy.get_threshold() > 0 && ++in_threshold > policy.get_threshold()) {
      trigger = Trigger::Threshold;
    }
  }
}

}  // namespace

DueSet get_due_set(const Planner& planner) {
  DueSet due;
  for (const PodEntry& pod : planner.index().pods()) {
    if (pod.due() != Trigger::None) due[std::format("{}/{}", pod.ns.text(), pod.name())] = pod.due();
  }
  return due;
}

Cause get_expected_cause(const PodSpec& pod) {
  if (pod.reason == "Evicted") return Cause::Evicted;
  if (pod.reason == "Terminated") return Cause::Shutdown;
  if (pod.reason == "Preempting") return Cause::Preempted;
  if (pod.reason == "OutOfcpu") return Cause::Rejected;
  return pod.phase == "Failed" ? Cause::Failed : Cause::Succeeded;
}

void ReferenceModel::observe(const PodSpec& pod, EventSource source, ServerTime now) {
  const Timestamp rounded_now = std::chrono::ceil<Timestamp::duration>(now);
  const bool watched = source == EventSource::Watch;
  if (pods.contains(pod.key()) && pods.at(pod.key()).spec.uid != pod.uid) erase(pod.key(), now);
  Known& known = pods[pod.key()];
  known.finished = watched && !known.spec.is_terminated()
                       ? rounded_now
                       : std::max({std::min(known.finished, rounded_now), pod.created, pod.finished});
  if (!pod.is_terminated()) known.finished = {};
  if (!is_deletion_incomplete(known.spec)) known.incomplete_since = watched ? rounded_now : pod.deletion;
  known.incomplete_since = std::min(known.incomplete_since, rounded_now);
  const PodSpec before = std::exchange(known.spec, pod);
  if (get_workflow_key(before) != get_workflow_key(pod)) leave_workflow(before, now);
  known.listed = true;
  if (get_workflow_key(pod).empty()) return;
  Timestamp& last_ended = last_endings[get_workflow_key(pod)];
  last_ended = std::max(last_ended, known.finished);
}

void ReferenceModel::begin_list() {
  for (auto& [key, known] : pods) known.listed = false;
}

void ReferenceModel::end_list(ServerTime now) {
  for (const auto& [key, known] : std::map(pods)) {
    if (!known.listed) erase(key, now);
  }
}

void ReferenceModel::erase(const std::string& key, ServerTime now) {
  if (const auto removed = pods.extract(key)) leave_workflow(removed.mapped().spec, now);
}

void ReferenceModel::leave_workflow(const PodSpec& pod, ServerTime now) {
  if (get_workflow_key(pod).empty()) return;
  Timestamp& last_ended = last_endings[get_workflow_key(pod)];
  if (!pod.is_terminated()) last_ended = std::max(last_ended, std::chrono::ceil<Timestamp::duration>(now));
  if (find_siblings(pod).empty()) last_endings.erase(get_workflow_key(pod));
}

bool ReferenceModel::matches_rule(const Rule& rule, const PodSpec& pod) const {
  const NamespaceSpec namespace_spec = namespaces.contains(pod.ns) ? namespaces.at(pod.ns) : NamespaceSpec{};
  return matches_pod(rule.match, pod, namespace_spec) &&
         !(rule.exclude && matches_pod(*rule.exclude, pod, namespace_spec));
}

const Rule* ReferenceModel::find_first_rule(const PodSpec& pod, const Policy& policy) const {
  const auto found = std::ranges::find_if(
      policy.rules, [&](const Rule& rule) { return !rule.keep && !rule.dry_run && matches_rule(rule, pod); });
  return found == policy.rules.end() ? nullptr : &*found;
}

bool ReferenceModel::waits_for_siblings(const PodSpec& pod, const Policy& policy) const {
  const Rule* const rule = find_first_rule(pod, policy);
  return rule != nullptr && rule->wait_for_siblings ? *rule->wait_for_siblings : policy.wait_for_siblings;
}

std::string ReferenceModel::get_override(const PodSpec& pod, const std::string& key) const {
  if (pod.labels.contains(key)) return pod.labels.at(key);
  return namespaces.contains(pod.ns) && namespaces.at(pod.ns).labels.contains(key)
             ? namespaces.at(pod.ns).labels.at(key)
             : "";
}

std::optional<Duration> ReferenceModel::get_ttl(const PodSpec& pod, const Policy& policy) const {
  const Rule* const rule = find_first_rule(pod, policy);
  const std::optional<Duration> by_rule = rule != nullptr ? rule->ttl : std::nullopt;
  const std::string override_value = get_override(pod, "podgc/ttl");
  if (override_value.empty() || override_value == "soon") return by_rule;
  const Duration override_ttl = parse_duration(override_value);
  if (by_rule && override_ttl <= *by_rule) return override_ttl;
  if (by_rule && (!policy.honor_keep || (policy.max_keep && *policy.max_keep < *by_rule))) return by_rule;
  return std::min(override_ttl, policy.max_keep.value_or(override_ttl));
}

std::vector<const Known*> ReferenceModel::find_siblings(const PodSpec& pod) const {
  std::vector<const Known*> siblings;
  for (const auto& [key, other] : pods) {
    const PodSpec& spec = other.spec;
    if (spec.uid != pod.uid && std::tie(spec.ns, spec.owner_kind, spec.owner_name, spec.owner_uid) ==
                                   std::tie(pod.ns, pod.owner_kind, pod.owner_name, pod.owner_uid))
      siblings.push_back(&other);
  }
  return siblings;
}

bool ReferenceModel::is_kept(const Known& known, const Policy& policy, ServerTime now) const {
  const PodSpec& pod = known.spec;
  const std::string keep = get_override(pod, "podgc/keep");
  const bool has_override = (!keep.empty() && now < get_keep_expiry(keep, known.finished)) ||
                            get_override(pod, "podgc/ttl") == "soon";
  return (policy.honor_keep && has_override && is_within_max_keep(known, policy, now)) ||
         std::ranges::any_of(policy.rules, [&](const Rule& rule) {
           return rule.keep && matches_rule(rule, pod) &&
                  (rule.keep == Keep::Always || get_expected_cause(pod) != Cause::Evicted);
         });
}

std::vector<const Known*> ReferenceModel::find_dependents(const PodSpec& owner) const {
  std::vector<const Known*> found;
  for (std::size_t index = 0; index <= found.size(); ++index) {
    const PodSpec& parent = index == 0 ? owner : found[index - 1]->spec;
    for (const auto& [key, other] : pods) {
      if (other.spec.owner_uid == parent.uid && other.spec.uid != owner.uid &&
          !std::ranges::contains(found, &other))
        found.push_back(&other);
    }
  }
  return found;
}

bool ReferenceModel::can_be_needed(const Known& known, const Policy& policy, ServerTime now) const {
  return is_within_max_keep(known, policy, now) && waits_for_siblings(known.spec, policy);
}

std::string_view ReferenceModel::find_controller_need(const Known& known, const Policy& policy,
                                                      ServerTime now) const {
  const PodSpec& pod = known.spec;
  if (!can_be_needed(known, policy, now)) return "";
  if (has_unread_label(pod) && now < known.finished + 24h) return "unread label";
  if (pod.owner_kind == "DaemonSet" && pod.phase == "Failed" && now < known.finished + 20min)
    return "DaemonSet";
  if (!has_result_for_owner(pod)) return "";
  if (std::ranges::any_of(find_siblings(pod),
                          [](const Known* other) { return !other->spec.is_terminated(); }))
    return "live sibling";
  const Rule* const rule = find_first_rule(pod, policy);
  const Duration grace_period = rule != nullptr && rule->min_age
                                    ? *rule->min_age
                                    : std::max(policy.controller_grace_period, policy.min_age);
  return grace_period > 0s && now < last_endings.at(get_workflow_key(pod)) + grace_period ? "grace period"
                                                                                          : "";
}

std::string_view ReferenceModel::find_need(const Known& known, const Policy& policy, ServerTime now) const {
  if (const std::string_view need = find_controller_need(known, policy, now); !need.empty()) return need;
  const auto is_protected = [&](const Known* other) {
    const PodSpec& spec = other->spec;
    const bool is_unprotectable = spec.annotations.contains("kubernetes.io/config.mirror") ||
                                  (spec.deletion != Timestamp{} && !spec.finalizers.empty());
    return !spec.is_terminated() ||
           (!is_unprotectable &&
            (is_kept(*other, policy, now) || !find_controller_need(*other, policy, now).empty()));
  };
  return std::ranges::any_of(find_dependents(known.spec), is_protected) && can_be_needed(known, policy, now)
             ? "protected dependent"
             : "";
}

bool ReferenceModel::must_follow_dependent(const Known& known, const Policy& policy, ServerTime now) const {
  const std::vector<const Known*> dependents = find_dependents(known.spec);
  const auto is_in_same_cycle = [&](const Known* other) {
    return std::ranges::contains(find_dependents(other->spec), &known);
  };
  const bool is_in_cycle = std::ranges::any_of(dependents, is_in_same_cycle);
  // A pod in a cycle waits only for pods that own none.
  return can_be_needed(known, policy, now) && std::ranges::any_of(dependents, [&](const Known* other) {
           return awaits_deletion(other->spec) && (!is_in_cycle || find_dependents(other->spec).empty());
         });
}

Duration ReferenceModel::get_min_age(const PodSpec& pod, const Policy& policy) const {
  return get_rule_min_age(find_first_rule(pod, policy), policy);
}

Duration ReferenceModel::get_watch_period(const Known& known, const Policy& policy, ServerTime now) const {
  const bool must_watch = has_result_for_owner(known.spec) && can_be_needed(known, policy, now);
  return must_watch ? get_min_age(known.spec, policy) : 0s;
}

bool ReferenceModel::may_be_needed(const PodSpec& pod, const Policy& policy) const {
  return waits_for_siblings(pod, policy) && (!find_dependents(pod).empty() || has_result_for_owner(pod));
}

DueSet ReferenceModel::due(const Policy& policy, ServerTime now,
                           const std::function<bool(const PodSpec&)>& is_orphan) const {
  DueSet result;
  std::vector<Candidate> candidates;
  for (const auto& [key, known] : pods) {
    const PodSpec& pod = known.spec;
    const Trigger by_node = policy.node_rules ? get_node_trigger(pod, nodes, is_orphan(pod)) : Trigger::None;
    if (by_node != Trigger::None) {
      result[key] = by_node;
    } else if (pod.is_terminated() && (pod.deletion == Timestamp{} || is_deletion_incomplete(pod)) &&
               !pod.annotations.contains("kubernetes.io/config.mirror") && namespaces.contains(pod.ns) &&
               !is_kept(known, policy, now) && find_need(known, policy, now).empty()) {
      candidates.push_back({&known, find_first_rule(pod, policy), get_ttl(pod, policy)});
    }
  }
  apply_limits(candidates, policy, now);
  for (const auto& [pod, rule, ttl, trigger] : candidates) {
    const Duration min_age = get_rule_min_age(rule, policy);
    const bool old_enough = min_age == 0s || pod->finished + min_age <= now;
    const bool settled = trigger != Trigger::IncompleteDeletion || pod->incomplete_since + 5s <= now;
    if (trigger != Trigger::None && old_enough && settled) result[pod->spec.key()] = trigger;
  }
  const DueSet without_dependents = result;
  std::erase_if(result, [&](const auto& entry) {
    const Known& owner = pods.at(entry.first);
    return !is_node_rule(entry.second) && can_be_needed(owner, policy, now) &&
           std::ranges::any_of(find_dependents(owner.spec), [&](const Known* dependent) {
             return awaits_deletion(dependent->spec) && !without_dependents.contains(dependent->spec.key());
           });
  });
  return result;
}

}  // namespace podgc::test
