#include "metrics/counters.hpp"

#include "model/owner.hpp"
#include "model/termination_details.hpp"

namespace podgc {

void Counters::on_pod_changed(const PodChange& change) {
  const std::string_view ns = change.pod.ns.text();
  const PodAttributes& attributes = *change.pod.attributes;
  if (attributes == change.before) return;
  pod_counts_.remove(ns, change.before, now_.local);
  pod_counts_.add(ns, attributes, now_.local);
  const bool has_ended =
      change.source == EventSource::Watch && attributes.terminated && !change.before.terminated;
  if (has_ended && attributes.deletion == DeletionState::None)
    ++pod_counts_.get_counters(ns, now_.local).terminations[attributes.cause];
  if (has_ended && attributes.cause == Cause::Evicted && change.view != nullptr) {
    const auto [reason, message] = get_reason_and_message(*change.view);
    ++evictions_[find_enum<EvictionResource>(parse_termination_details(reason, message, {}).resource)
                     .value_or(EvictionResource::Other)];
  }
}

void Counters::on_attempt_ended(const AttemptResult& result) {
  // Webhook and policy names become label values, so their cardinality is limited.
  constexpr std::size_t kMaxDeniedByValues = 100;
  if (result.status) {
    ++deleted_count_;
  } else if (has_error(result.status, ApiError::Kind::Denied)) {
    ++refused_count_;
    const std::string& denied_by = result.status.error().denied_by;
    ++refusals_[refusals_.size() < kMaxDeniedByValues || refusals_.contains(denied_by) ? denied_by : "other"];
  } else if (has_error(result.status, ApiError::Kind::Failed)) {
    ++failed_count_;
  } else {
    return;
  }
  const auto& [pod, decision] = result.target;
  auto& counts = pod_counts_.get_counters(pod.ns, now_.local).deletes[{decision.cause, decision.trigger}];
  ++(result.status ? counts.done : counts.errors);
}

void Counters::collect_metrics(MetricList& metrics) const {
  constexpr std::size_t kTopCount = 10;
  Metric& evictions = metrics.add_counter(
      "podgc_evictions_total", "Pods seen to be evicted, by the resource that the node was low on.");
  for (const EvictionResource resource : kAll<EvictionResource>)
    evictions.add({{"resource", to_string(resource)}}, evictions_[resource]);
  Metric& nodes =
      metrics.add_gauge("podgc_top_node_pods", "Evicted and rejected pods of the ten nodes with the most.");
  for (const auto& [node, count] : pod_counts_.nodes().get_top_entries(kTopCount))
    nodes.add({{"node", node}}, count);
  Metric& owners =
      metrics.add_gauge("podgc_top_owner_pods", "Evicted and rejected pods of the ten owners with the most.");
  for (const auto& [key, count] : pod_counts_.owners().get_top_entries(kTopCount)) {
    const OwnerName owner = parse_owner_key(key);
    owners.add({{"namespace", owner.ns}, {"owner_kind", owner.kind}, {"owner", owner.name}}, count);
  }

  // These exist from the start, so that increase() sees their first increment.
  Metric& attempts =
      metrics.add_counter("podgc_delete_attempts_total", "Attempts to delete a pod, by result.");
  attempts.add({{"result", "deleted"}}, deleted_count_);
  attempts.add({{"result", "refused"}}, refused_count_);
  attempts.add({{"result", "failed"}}, failed_count_);
  Metric& refusals =
      metrics.add_counter("podgc_delete_refusals_total", "Refusals by a webhook or an admission policy.");
  for (const auto& [denied_by, count] : refusals_) refusals.add({{"blocker", denied_by}}, count);
  Metric& dry_runs =
      metrics.add_counter("podgc_dry_run_pods_total", "Pods that a dry run or a dryRun rule would delete.");
  for (const auto& [key, count] : dry_runs_)
    dry_runs.add({{"rule", key.first}, {"trigger", to_string(key.second)}}, count);
}

}  // namespace podgc
