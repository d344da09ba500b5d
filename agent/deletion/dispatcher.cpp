#include "deletion/dispatcher.hpp"

#include "codec/protobuf.hpp"

namespace podgc {
namespace {

// More than may be in flight, so that one batch of records can accumulate while the previous one is synced.
constexpr std::size_t kMaxAttempts = 128;
constexpr Duration kStalledGroupDelay = 2s;

// A change to a pod's Namespace can give it a rule with a longer minAge after its attempt has begun.
bool must_watch_siblings(const PodEntry& pod, const Planner& planner) {
  return planner.get_sibling_watch_end(pod) > planner.now().local;
}

}  // namespace

void Dispatcher::advance(Instant now) {
  if (const PodEntry* pod = deps_.queue.advance(now)) {
    // The watch has not shown a change that the server reported.
    deps_.pods.request_freshness(now, now);
    if (is_node_rule(pod->due())) deps_.nodes.request_freshness(now, now);
  }
  const Reflector& pods = deps_.pods.get_reflector();
  if (pods.has_synced() && std::exchange(applied_list_count_, pods.get_list_count()) != pods.get_list_count())
    deps_.queue.stop_awaiting_watch();
}

std::optional<IoAction> Dispatcher::poll(PollContext& context) {
  report_dry_runs(context);
  deps_.gate.clear_waiting();
  ActiveAttempt* next = nullptr;
  if (!attempts_.empty() || !deps_.queue.is_idle()) {
    const Load load = in_flight_.get_load(context);
    next = find_ready_attempt(load);
    while (next == nullptr && begin_attempt(load, context)) next = find_ready_attempt(load);
  } else if (deps_.gate.get_inputs().is_cache_ready) {
    deps_.rate_limiter.on_idle();
  }

  deps_.pods.set_freshness_required(deps_.gate.has_waiting(operation::kWriteOnOtherPods));
  // These are read during an attempt's first steps, so that the DELETE need not wait for them.
  const bool has_retention_attempt = !attempts_.empty() && !attempts_.back().attempt.is_by_node_rule();
  for (FreshnessSource* source : deps_.others) source->set_freshness_required(has_retention_attempt);

  if (next == nullptr) {
    std::ignore = context.check_deadline(deps_.rate_limiter.get_pause_end());
    context.schedule_wakeup(deps_.queue.get_next_deadline());
    return std::nullopt;
  }
  Request request = next->attempt.begin_request(context.now());
  next->sent = deps_.pods.get_send_point(context.now());
  in_flight_.add_request(next->id, next->initial_hashes.admission_group, next->attempt.is_writing(),
                         context.now());
  return PendingRequest{{.component = this, .tag = next->id, .is_pooled = true}, std::move(request)};
}

OperationMask Dispatcher::get_next_operation(const ActiveAttempt& active) const {
  if (active.attempt.is_by_node_rule()) return operation::kNodeRule;
  if (!active.attempt.is_writing()) return operation::kRetention;
  const bool depends_on_others = active.pod != nullptr && deps_.planner.depends_on_other_pods(*active.pod);
  return operation::kRetention | operation::kWrite | (depends_on_others ? operation::kWriteOnOtherPods : 0);
}

Dispatcher::ActiveAttempt* Dispatcher::find_ready_attempt(const Load& load) {
  for (auto next = attempts_.begin(); next != attempts_.end();) {
    ActiveAttempt& active = *next;
    const bool is_by_node_rule = active.attempt.is_by_node_rule();
    const bool has_request = !active.sent && active.attempt.advance();
    const bool is_cancelled =
        deps_.gate.cancels_operation(is_by_node_rule ? operation::kNodeRule : operation::kRetention);
    if ((!active.sent && is_cancelled) ||
        (has_request && (!active.is_still_due() || must_watch_siblings(*active.pod, deps_.planner)))) {
      next = end_attempt(next, std::unexpected(ApiError{ApiError::Kind::Cancelled}));
      continue;
    }
    ++next;
    if (!has_request || load.is_stalled(active.initial_hashes.admission_group)) continue;
    if (const OperationMask operations = get_next_operation(active);
        !deps_.gate.allows_operation(operations)) {
      deps_.gate.add_waiting(operations);
    } else if (load.has_capacity(deps_.rate_limiter.get_in_flight_limit(), is_by_node_rule)) {
      return &active;
    } else if (!deps_.gate.cancels_operation(operation::kRetention)) {
      break;
    }
  }
  return nullptr;
}

PodEntry* Dispatcher::find_next_pod(const Load& load) const {
  const std::size_t limit = deps_.rate_limiter.get_in_flight_limit();
  if (PodEntry* pod = deps_.queue.get_first_pod(QueueState::HighPriority))
    return deps_.gate.allows_operation(operation::kNodeRule) && load.has_capacity(limit, true) ? pod
                                                                                               : nullptr;
  if (!deps_.gate.allows_operation(operation::kRetention | operation::kNewAttempt) ||
      !load.has_capacity(limit, false))
    return nullptr;
  if (attempts_.size() >= kMaxAttempts) {
    // Attempts that wait for a stalled webhook must not block the others.
    const auto is_progressing = [&](const ActiveAttempt& active) {
      return !load.is_stalled(active.initial_hashes.admission_group);
    };
    if (load.stalled_groups.empty() ||
        std::cmp_greater_equal(std::ranges::count_if(attempts_, is_progressing), kMaxAttempts))
      return nullptr;
  }
  PodEntry* const ready = deps_.queue.get_first_pod(QueueState::Ready);
  return ready != nullptr ? ready : deps_.queue.get_first_pod(QueueState::Retry);
}

bool Dispatcher::begin_attempt(const Load& load, PollContext& context) {
  while (PodEntry* pod = find_next_pod(load)) {
    if (!context.check_deadline(deps_.rate_limiter.get_next_token_time())) break;
    if (deps_.log != nullptr && !is_node_rule(pod->due()) && deps_.log->is_record_imminent(*pod, context))
      break;
    // Node rules would otherwise race with every ordinary deletion that is between its two writes.
    const Instant deletion_timeout =
        deps_.planner.now().to_instant(pod->attributes->incomplete_since + kIncompleteDeletionTimeout);
    if (pod->attributes->deletion == DeletionState::Incomplete && deletion_timeout > context.now()) {
      deps_.queue.add_after(*pod, deletion_timeout);
    } else if (const Instant watch_end = deps_.planner.get_sibling_watch_end(*pod);
               watch_end > context.now()) {
      deps_.queue.add_after(*pod, watch_end);
    } else if (load.is_stalled(pod->admission->admission_group)) {
      deps_.queue.add_after(*pod, context.now() + kStalledGroupDelay);
    } else {
      deps_.rate_limiter.take_token(context.now());
      DeleteAttempt attempt(*pod, make_deletion_target(*pod, deps_.planner), deps_.log);
      const auto position = !attempt.is_by_node_rule()
                                ? attempts_.end()
                                : std::ranges::find_if(attempts_, [](const ActiveAttempt& other) {
                                    return !other.attempt.is_by_node_rule();
                                  });
      attempts_.insert(position, {++last_id_, pod, *pod->admission, std::move(attempt)});
      deps_.queue.begin_attempt(*pod);
      return true;
    }
  }
  return false;
}

void Dispatcher::report_dry_runs(PollContext& context) {
  const Rate& rate = deps_.rate_limiter.rate();
  while (PodEntry* pod = deps_.queue.get_first_pod(QueueState::DryRun)) {
    if (!deps_.gate.allows_operation(operation::kDryRunReport) ||
        !context.check_deadline(dry_run_tokens_.get_next_token_time(rate)))
      return;
    dry_run_tokens_.take(rate, context.now());
    deps_.observers.notify(&Observer::on_would_delete, make_deletion_target(*pod, deps_.planner));
    deps_.queue.mark_reported(*pod);
  }
}

bool Dispatcher::may_send(const RequestId& id, Instant now) {
  const ActiveAttempt& active = *std::ranges::find(attempts_, id.tag, &ActiveAttempt::id);
  return active.is_still_due() && !must_watch_siblings(*active.pod, deps_.planner) &&
         deps_.gate.allows_operation(get_next_operation(active)) && active.attempt.may_send(now);
}

void Dispatcher::on_response(const RequestId& id, const Response& response, Instant now) {
  const auto active = std::ranges::find(attempts_, id.tag, &ActiveAttempt::id);
  const SendPoint sent = std::exchange(active->sent, std::nullopt).value();
  in_flight_.remove_request(active->id, response.ok(), now);
  // In both cases the next poll repeats the request or ends the attempt. A pod that is no longer due gets no
  // evidence line.
  if (response.transport_error == TransportError::Cancelled) return;
  if (response.ok() && active->attempt.is_fetching() && !active->is_still_due()) return;

  std::optional<ApiResult> status = active->attempt.on_response(response, deps_.planner.now());
  deps_.pods.expect_own_write(sent, active->attempt.take_written_version(), now);
  if (!status) return;
  deps_.rate_limiter.on_result(*status, response.retry_after, now);
  const std::string_view deleted_object = *status ? protobuf::unwrap_envelope(response.body, "Pod") : "";
  end_attempt(active, std::move(*status), deleted_object);
}

Dispatcher::Iterator Dispatcher::end_attempt(Iterator active, ApiResult status,
                                             std::string_view deleted_object) {
  const DeleteAttempt& attempt = active->attempt;
  PodEntry* const pod = active->pod;
  const bool is_repeat = pod != nullptr && deps_.queue.is_repeat(*pod, status);
  const bool had_no_effect = has_error(status, ApiError::Kind::Cancelled, ApiError::Kind::Conflict);
  const AttemptResult result{.target = attempt.get_target(),
                             .status = std::move(status),
                             .deleted_object = deleted_object,
                             .is_recorded = attempt.is_recorded(),
                             .may_have_deleted = attempt.is_deleting() && !had_no_effect,
                             .is_pod_removed = pod == nullptr,
                             .is_repeat = is_repeat};
  deps_.observers.notify(&Observer::on_attempt_ended, result);
  if (pod != nullptr) {
    const bool is_unchanged = pod->admission->label_status_hash == active->initial_hashes.label_status_hash ||
                              attempt.has_patched();
    deps_.queue.end_attempt(*pod, result, is_unchanged, deps_.planner.now().local);
  }
  return attempts_.erase(active);
}

void Dispatcher::on_pod_removed(const PodEntry& pod) {
  if (pod.queue_state == QueueState::InFlight)
    std::ranges::find(attempts_, &pod, &ActiveAttempt::pod)->pod = nullptr;
}

bool Dispatcher::may_have_deleted(const PodEntry& pod) const {
  if (deps_.queue.may_have_deleted(pod)) return true;
  if (pod.queue_state != QueueState::InFlight) return false;
  const ActiveAttempt& active = *std::ranges::find(attempts_, &pod, &ActiveAttempt::pod);
  return active.sent && active.attempt.is_deleting();
}

Instant Dispatcher::get_others_fresh_time() const {
  Instant earliest = deps_.planner.now().local;
  for (const FreshnessSource* source : deps_.others) earliest = std::min(earliest, source->get_fresh_time());
  return earliest;
}

void Dispatcher::collect_metrics(MetricList& metrics) const {
  const auto& sizes = deps_.queue.sizes();
  Metric& due =
      metrics.add_gauge("podgc_due_pods", "Pods that are to be deleted, by what they are waiting for.");
  due.add({{"state", "too_young"}}, deps_.planner.retention().get_too_young_count());
  due.add({{"state", "queued"}},
          sizes[QueueState::HighPriority] + sizes[QueueState::Ready] + sizes[QueueState::Retry]);
  for (const QueueState state :
       {QueueState::InFlight, QueueState::Delayed, QueueState::Refused, QueueState::Failed})
    due.add({{"state", to_string(state)}}, sizes[state]);
}

void Dispatcher::audit() const {
  const auto count = [&](const auto& predicate) {
    return static_cast<std::size_t>(std::ranges::count_if(attempts_, predicate));
  };
  check_invariant(
      count([](const ActiveAttempt& active) { return active.sent.has_value(); }) == in_flight_.size(),
      "the count of requests in flight is wrong");
  check_invariant(count([](const ActiveAttempt& active) { return active.pod != nullptr; }) ==
                      deps_.queue.sizes()[QueueState::InFlight],
                  "a pod is in flight without an attempt");
}

}  // namespace podgc
