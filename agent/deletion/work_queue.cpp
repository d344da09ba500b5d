#include "deletion/work_queue.hpp"

#include <algorithm>

namespace podgc {
namespace {

constexpr Duration kWatchEventTimeout = 10s;
constexpr Backoff kDenialBackoff{10s, 15min};
constexpr Backoff kFailureBackoff{1s, 1min};

}  // namespace

void WorkQueue::set_order(const DeletionOrder& order, const PodIndex& index) {
  for (PodEntry& pod : index.pods()) dequeue(pod);
  buckets_.assign(kBucketCount, OrderedPodSet(order));
  for (PodEntry& pod : index.pods()) {
    pod.is_dry_run_reported = false;
    requeue(pod);
  }
}

QueueState WorkQueue::compute_state(const PodEntry& pod) const {
  const Trigger trigger = pod.due();
  if (trigger == Trigger::None || is_dry_run_) {
    const bool would_delete =
        trigger != Trigger::None || (pod.dry_run_state->due && pod.attributes->selected);
    return would_delete && !pod.is_dry_run_reported ? QueueState::DryRun : QueueState::None;
  }
  const RetryState* const retry = find_retry_state(pod);
  if (retry != nullptr && retry->delay_state != QueueState::None) return retry->delay_state;
  if (is_node_rule(trigger)) return QueueState::HighPriority;
  if (pod.attributes->dependent_wait == DependentWait::Due) return QueueState::Delayed;
  // Retries come last, so that pods which always fail cannot starve the others.
  return retry != nullptr && retry->failure_count > 0 ? QueueState::Retry : QueueState::Ready;
}

void WorkQueue::set_state(PodEntry& pod, QueueState state) {
  const QueueState previous = pod.queue_state;
  if (previous == state) return;
  pod.queue_state = state;
  if (previous != QueueState::None) --sizes_[previous];
  if (state != QueueState::None) ++sizes_[state];
  if (is_bucket(previous)) buckets_[static_cast<std::size_t>(previous)].erase(&pod);
  if (is_bucket(state)) buckets_[static_cast<std::size_t>(state)].insert(&pod);
}

void WorkQueue::requeue(PodEntry& pod) {
  if (pod.queue_state != QueueState::InFlight) set_state(pod, compute_state(pod));
}

void WorkQueue::dequeue(PodEntry& pod) {
  if (pod.queue_state != QueueState::InFlight) set_state(pod, QueueState::None);
}

void WorkQueue::on_change(PodEntry& pod) {
  const auto found = retry_states_.find(&pod);
  if (found == retry_states_.end()) return;
  RetryState& retry = found->second;
  const bool has_changed = std::exchange(retry.label_status_hash, pod.admission->label_status_hash) !=
                           pod.admission->label_status_hash;
  if (has_changed) retry.failure_count = 0;
  if (retry.awaited_version != 0 ? *pod.version > retry.awaited_version : has_changed) end_delay(pod, retry);
}

void WorkQueue::forget(PodEntry& pod) {
  set_state(pod, QueueState::None);
  if (const auto found = retry_states_.find(&pod); found != retry_states_.end()) {
    delays_.erase(found->second.until, pod);
    retry_states_.erase(found);
  }
}

PodEntry* WorkQueue::get_first_pod(QueueState state) const {
  const OrderedPodSet& pods = buckets_[std::to_underlying(state)];
  return pods.empty() ? nullptr : *pods.begin();
}

void WorkQueue::end_attempt(PodEntry& pod, const AttemptResult& result, bool is_unchanged, Instant now) {
  using enum ApiError::Kind;
  RetryState& retry = retry_states_[&pod];
  retry.may_have_deleted = result.may_have_deleted;
  const bool is_cache_behind = result.status || has_error(result.status, NotFound, Conflict);
  if (is_cache_behind && *pod.version <= result.target.pod.version) {
    retry.awaited_version = result.target.pod.version;
    start_delay(pod, QueueState::Delayed, now + kWatchEventTimeout);
  } else if (has_error(result.status, Denied) && is_unchanged) {
    retry.denied_by = result.status.error().denied_by;
    start_delay(pod, QueueState::Refused, now + kDenialBackoff.get_delay(retry.failure_count++, random_));
  } else if (has_error(result.status, Failed) && is_unchanged) {
    start_delay(pod, QueueState::Failed, now + kFailureBackoff.get_delay(retry.failure_count++, random_));
  } else {
    set_state(pod, compute_state(pod));
  }
}

void WorkQueue::mark_reported(PodEntry& pod) {
  pod.is_dry_run_reported = true;
  requeue(pod);
}

void WorkQueue::start_delay(PodEntry& pod, QueueState state, Instant until) {
  RetryState& retry = retry_states_[&pod];
  retry.delay_state = state;
  retry.until = until;
  retry.label_status_hash = pod.admission->label_status_hash;
  delays_.insert(until, pod);
  set_state(pod, compute_state(pod));
}

PodEntry* WorkQueue::advance(Instant now) {
  PodEntry* unconfirmed_pod = nullptr;
  while (PodEntry* pod = delays_.pop(now)) {
    RetryState& retry = retry_states_.at(pod);
    if (retry.awaited_version != 0 && pod->due() != Trigger::None) unconfirmed_pod = pod;
    end_delay(*pod, retry);
  }
  return unconfirmed_pod;
}

void WorkQueue::stop_awaiting_watch() {
  for (auto& [pod, retry] : retry_states_) {
    if (retry.awaited_version != 0) end_delay(*pod, retry);
  }
}

void WorkQueue::end_delay(PodEntry& pod, RetryState& retry) {
  delays_.erase(retry.until, pod);
  retry.delay_state = QueueState::None;
  retry.awaited_version = 0;
  requeue(pod);
}

const WorkQueue::RetryState* WorkQueue::find_retry_state(const PodEntry& pod) const {
  const auto found = retry_states_.find(&pod);
  return found == retry_states_.end() ? nullptr : &found->second;
}

bool WorkQueue::is_repeat(const PodEntry& pod, const ApiResult& result) const {
  const RetryState* const retry = find_retry_state(pod);
  if (retry == nullptr) return false;
  return has_error(result, ApiError::Kind::Denied) ? retry->denied_by == result.error().denied_by
                                                   : retry->failure_count > 0;
}

bool WorkQueue::may_have_deleted(const PodEntry& pod) const {
  const RetryState* const retry = find_retry_state(pod);
  return retry != nullptr && retry->may_have_deleted;
}

bool WorkQueue::is_idle() const {
  return std::ranges::all_of(
      kAll<QueueState>, [&](QueueState state) { return state == QueueState::DryRun || sizes_[state] == 0; });
}

void WorkQueue::audit(const PodIndex& index) const {
  EnumArray<QueueState, std::size_t> recount;
  for (PodEntry& pod : index.pods()) {
    const QueueState state = pod.queue_state;
    check_invariant(state == QueueState::InFlight || state == compute_state(pod),
                    "a pod has the wrong queue_state");
    check_invariant(!is_bucket(state) || buckets_[static_cast<std::size_t>(state)].contains(&pod),
                    "a pod is missing from its bucket");
    if (state != QueueState::None) ++recount[state];
  }
  check_invariant(recount == sizes_, "the queue's sizes are wrong");
  const auto waiting = std::ranges::count_if(
      retry_states_, [](const auto& entry) { return entry.second.delay_state != QueueState::None; });
  check_invariant(std::cmp_equal(waiting, delays_.size()), "a pod waits without a deadline");
}

}  // namespace podgc
