#include "policy/evaluate_pod.hpp"

#include <algorithm>

#include <boost/container_hash/hash.hpp>

#include "base/text.hpp"
#include "model/owner.hpp"

namespace podgc {
namespace {

DeletionState get_deletion_state(const PodView& pod) {
  if (pod.deletion == Timestamp{}) return DeletionState::None;
  if (pod.grace_seconds != 0) return DeletionState::Graceful;
  return pod.finalizers.empty() ? DeletionState::Incomplete : DeletionState::Finalizer;
}

void set_finish_time(PodAttributes& attributes, const PodView& pod, const PodAttributes& before,
                     EventSource source, Timestamp now) {
  Timestamp latest = std::min(before.finished, now);
  const auto consider = [&](Timestamp time) {
    if (time > now) {
      attributes.had_future_time = true;
    } else {
      latest = std::max(latest, time);
    }
  };
  consider(pod.created);
  for (const Timestamp time : pod.activity) consider(time);
  for (const ExitView& exit : pod.exits) consider(exit.finished);
  for (const Condition& condition : pod.conditions) consider(condition.changed);

  const bool has_just_terminated = source == EventSource::Watch && !before.terminated;
  // Only the first observation counts. Otherwise a pod that keeps changing would never age.
  const bool is_newly_in_future = attributes.had_future_time && !before.had_future_time;
  attributes.had_future_time = attributes.had_future_time || before.had_future_time;
  attributes.finished = has_just_terminated || is_newly_in_future ? now : latest;
}

bool is_in_scope(const PodView& pod, const PodFilter& filter) {
  return filter.match.labels.matches(pod.labels) &&
         (filter.node.empty() || glob_matches(filter.node, pod.node)) &&
         (filter.owner.empty() || matches_owner(filter.owner, pod.owner, get_workload(pod)));
}

bool is_selected(const PodView& pod, const PodAttributes& attributes, const PodFilter& filter,
                 ServerTime now) {
  if (!attributes.in_scope || (filter.replaces_limits() && !attributes.terminated)) return false;
  const Duration min_age = filter.older_than.value_or(0s);
  return filter.match.matches(pod, attributes.cause) &&
         (min_age == 0s || attributes.finished + min_age <= now);
}

}  // namespace

PodAttributes evaluate_pod(const PodView& pod, const PodAttributes& before, EventSource source,
                           const Now& now, const PodFilter& filter) {
  // Rounded up, so that no delay that starts here is shortened.
  const Timestamp latest_now = std::chrono::ceil<Timestamp::duration>(now.get_upper_bound());
  PodAttributes attributes{.node = before.node.text() == pod.node ? before.node : InternedString(pod.node),
                           .created = pod.created,
                           .cause = get_cause(pod),
                           .deletion = get_deletion_state(pod),
                           .terminated = pod.is_terminated(),
                           .mirror = pod.is_mirror(),
                           .has_finalizer = !pod.finalizers.empty(),
                           .owner_tracks_pods = tracks_terminated_pods(pod.owner),
                           .in_scope = is_in_scope(pod, filter)};
  if (attributes.deletion == DeletionState::Incomplete) {
    // Shortening a grace period backdates deletionTimestamp, so the watch event's time takes precedence.
    const Timestamp since = source == EventSource::Watch ? latest_now : pod.deletion;
    attributes.incomplete_since =
        std::min(before.deletion == DeletionState::Incomplete ? before.incomplete_since : since, latest_now);
  }
  if (attributes.terminated || attributes.owner_tracks_pods)
    attributes.owner = InternedString(make_owner_key(pod.ns, pod.owner));
  if (attributes.terminated) {
    set_finish_time(attributes, pod, before, source, latest_now);
    attributes.owner_has_workload = get_workload(pod).name != pod.owner.name;
    attributes.has_evicted_reason = pod.phase == "Failed" && pod.reason == "Evicted";
    attributes.holding_controller = find_protecting_controller(pod) & ((1U << kControllerIdBits) - 1);
    // A pod that always restarts is a server, and has no result.
    attributes.owner_reads_result =
        attributes.owner_tracks_pods && pod.restart_policy != "Always" &&
        (attributes.cause == Cause::Succeeded || attributes.cause == Cause::Failed);
  }
  attributes.selected = is_selected(pod, attributes, filter, now.server);
  return attributes;
}

LabelStatusHash hash_labels_and_status(const PodView& pod) {
  std::size_t hash = TextHash{}(pod.encoded_status);
  for (const auto& [key, value] : pod.labels) {
    boost::hash_combine(hash, key);
    boost::hash_combine(hash, value);
  }
  return static_cast<LabelStatusHash>(hash);
}

AdmissionGroupHash hash_admission_group(const PodView& pod) {
  std::size_t hash = TextHash{}(pod.ns);
  for (const KeyValue& label : pod.labels) boost::hash_combine(hash, label.key);
  return static_cast<AdmissionGroupHash>(hash);
}

}  // namespace podgc
