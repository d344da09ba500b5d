#include "recording/recorder.hpp"

#include "codec/error.hpp"
#include "codec/objects.hpp"
#include "deletion/work_queue.hpp"
#include "history/index.hpp"
#include "model/owner.hpp"

namespace podgc {
namespace {

// More would delay the sync. The others are recorded from a second list.
constexpr std::size_t kMaxRecordsPerList = 5000;
// The rate limit of that list, unless a deletion waits for it.
constexpr Duration kRelistTimePerRecord = 500us;
constexpr Duration kMaxDeletionWait = 2s;
// A listed pod costs the server about a hundredth of a GET, and a list also costs bytes.
constexpr std::size_t kMaxListedPodsPerRecord = 30;

bool is_abnormal_termination(const PodChange& change) {
  const PodAttributes& attributes = *change.pod.attributes;
  // An etcd restore can undo a deletion, during which the pod was not recorded.
  const bool is_undeleted =
      change.before.deletion != DeletionState::None && attributes.deletion == DeletionState::None;
  if (!attributes.terminated || attributes.cause == Cause::Succeeded ||
      (change.before.terminated && change.before.cause == attributes.cause && !is_undeleted))
    return false;
  // A rollout's pods often exit with an error when they are stopped.
  const bool ended_before_deletion = change.source == EventSource::List &&
                                     attributes.deletion != DeletionState::Graceful &&
                                     attributes.finished <= change.view->deletion;
  return attributes.cause != Cause::Failed || attributes.deletion == DeletionState::None ||
         ended_before_deletion;
}

// The fields that the index has of a pod. The view borrows from both arguments.
PodView make_view_from_index(const PodEntry& pod, std::string_view uid) {
  const std::string_view owner_key = pod.attributes->owner.text();
  const OwnerName owner = parse_owner_key(owner_key);
  PodView view{.ns = pod.ns.text(),
               .name = pod.name(),
               .uid = uid,
               .version = *pod.version,
               .created = pod.attributes->created,
               .owner = {owner.kind, owner.name, owner_key.substr(owner_key.rfind('\n') + 1)},
               .node = pod.attributes->node.text()};
  // The label by which find_deployment recognises a Deployment's ReplicaSet.
  if (pod.attributes->owner_has_workload && owner.kind == "ReplicaSet")
    view.labels = {{"pod-template-hash", owner.name.substr(owner.name.rfind('-') + 1)}};
  return view;
}

}  // namespace

HistoryRecorder::HistoryRecorder(Options options, Journal& journal, const Planner& planner, LogSaver& logs,
                                 const ControllerStatus& status, Random& random)
    : options_(std::move(options)),
      journal_(journal),
      planner_(planner),
      logs_(logs),
      status_(status),
      pager_(options_.ns, [this](const PodView& view) { on_relisted(view); }, random) {}

void HistoryRecorder::advance(Instant /*now*/) {
  if (status_.phase == ControllerPhase::Releasing && delays_stop()) journal_.flush();
  if (!status_.is_cache_ready) return;
  listed_record_count_ = 0;
  const bool can_start =
      options_.is_sweep ? status_.phase == ControllerPhase::Working : recovered_pods_.has_value();
  if (can_start && !std::exchange(has_started_, true))
    options_.is_sweep ? mark_planned_pods() : reconcile_recovered_pods();
}

std::optional<IoAction> HistoryRecorder::poll(PollContext& context) {
  if (pending_count_ == 0) {
    deletion_wait_end_.reset();
    pager_.stop(context.now());
    return std::nullopt;
  }
  // A completed sync of the journal triggers the next poll.
  const bool can_list = has_started_ && status_.is_cache_ready && status_.phase < ControllerPhase::Draining &&
                        journal_.has_buffer_space();
  return can_list && (deletion_wait_end_ || context.check_deadline(next_page_at_))
             ? pager_.request_page(true, context)
             : std::nullopt;
}

void HistoryRecorder::collect_metrics(MetricList& metrics) const {
  metrics.add_gauge("podgc_history_owed_pods", "Pods whose record has not been written yet.")
      .set(pending_count_);
  metrics
      .add_counter("podgc_history_lost_pods_total",
                   "Pods that were deleted before their record could be written.")
      .set(lost_count_);
}

void HistoryRecorder::on_pod_changed(const PodChange& change) {
  const PodEntry& pod = change.pod;
  if (change.view == nullptr) return;
  if (!pod.attributes->terminated) {
    if (pod.record_state == RecordState::Pending) set_state(pod, RecordState::None);
    return;
  }
  if (pod.record_state != RecordState::Pending) {
    if (options_.is_sweep || pod.record_state == RecordState::Deleted || !is_abnormal_termination(change))
      return;
    // A node rule's own patch is covered by its evidence.
    const OpenDeletion* const deletion = find_open_deletion(pod);
    if (pod.queue_state == QueueState::InFlight && deletion != nullptr && deletion->has_evidence) return;
  }
  change.source == EventSource::List ? on_initially_listed(pod, *change.view)
                                     : append_ending(pod, *change.view, change.view->deletion != Timestamp{});
}

void HistoryRecorder::on_deletion_started(const PodDeletionEvent& event) {
  const auto& [pod, view] = event;
  if (OpenDeletion* const deletion = find_open_deletion(pod)) {
    if (view != nullptr) append_evidence(*deletion, *view);
    if (deletion->has_evidence || pod.record_state != RecordState::Pending) return;
  }
  detect_new_file();
  const bool needs_record = !options_.is_sweep && pod.record_state != RecordState::InCurrentFile &&
                            pod.record_state != RecordState::Deleted &&
                            (planner_.is_about_due(pod) || pod.attributes->is_kept());
  if (!needs_record && pod.record_state != RecordState::Pending) return;
  const std::string uid = pod.uid();
  append_ending(pod, view != nullptr ? *view : make_view_from_index(pod, uid), true);
}

void HistoryRecorder::on_pod_removed(const PodEntry& pod) {
  logs_.forget(pod);
  const RecordState state = pod.record_state;
  set_state(pod, RecordState::None);
  OpenDeletion* const deletion = find_open_deletion(pod);
  if (state == RecordState::Pending && (deletion == nullptr || !deletion->has_evidence)) ++lost_count_;
  if (deletion != nullptr) {
    // For a pod in flight, on_attempt_ended writes a more specific outcome.
    if (pod.queue_state != QueueState::InFlight) append_outcome(*deletion, Outcome::Gone);
  } else if (state > RecordState::Pending && state != RecordState::Deleted) {
    journal_.append_batched(
        format_going_line(pod.ns.text(), pod.name(), pod.uid(), planner_.now().get_timestamp()));
  }
}

void HistoryRecorder::on_attempt_ended(const AttemptResult& result) {
  using enum ApiError::Kind;
  const auto& [ns, name, uid, version] = result.target.pod;
  const auto found = open_deletions_.find(uid);
  if (found == open_deletions_.end()) return;
  OpenDeletion& deletion = found->second;
  const ApiResult& status = result.status;

  if (status && !deletion.has_evidence) {
    try {
      PodView pod;
      decode_pod(result.deleted_object, pod);
      append_evidence(deletion, pod);
    } catch (const DecodeError&) {  // NOLINT(bugprone-empty-catch): a DELETE that lost a race returns no pod
    }
  }
  if (status || has_error(status, NotFound) || result.is_pod_removed) {
    const PodEntry* const pod = planner_.index().find(ns, name, uid);
    if (pod != nullptr && deletion.has_evidence) set_state(*pod, RecordState::Deleted);
    return append_outcome(deletion, status ? Outcome::Deleted : Outcome::Gone);
  }
  if (!result.is_recorded) return;
  if (has_error(status, Conflict, Cancelled)) return append_outcome(deletion, Outcome::Changed);
  if (has_error(status, Denied)) return append_outcome(deletion, Outcome::Refused, status.error().denied_by);
  // After a 5xx or a lost response the pod may be deleted anyway, so it stays unconfirmed until the watch
  // shows that.
  if (const int code = status.error().http_code; code / 100 == 4)
    append_outcome(deletion, Outcome::Refused, std::format("HTTP {}", code));
}

bool HistoryRecorder::is_record_imminent(const PodEntry& pod, PollContext& context) {
  if (pod.record_state != RecordState::Pending) return false;
  if (!deletion_wait_end_)
    deletion_wait_end_ =
        context.now() + (pending_count_ >= options_.min_pods_to_list ? kMaxDeletionWait : 0s);
  return !context.check_deadline(*deletion_wait_end_);
}

bool HistoryRecorder::needs_evidence(const PodEntry& pod) const {
  const bool has_ending =
      pod.record_state == RecordState::InCurrentFile || pod.record_state == RecordState::InEarlierFile;
  return (pod.attributes->cause != Cause::Succeeded && !has_ending) ||
         planner_.policy().get_log_line_count(*pod.attributes) > 0;
}

std::optional<HistoryRecorder::Sequence> HistoryRecorder::write_intent(const DeletionTarget& target,
                                                                       const PodEntry& pod) {
  return write_ahead(LineType::Intent, target, make_view_from_index(pod, target.pod.uid));
}

std::optional<HistoryRecorder::Sequence> HistoryRecorder::write_evidence(const DeletionTarget& target,
                                                                         const PodView& pod) {
  if (const PodEntry* entry = planner_.index().find(pod.ns, pod.name)) logs_.save(*entry, pod, true);
  return write_ahead(LineType::Evidence, target, pod);
}

HistoryRecorder::OpenDeletion* HistoryRecorder::find_open_deletion(const PodEntry& pod) {
  if (open_deletions_.empty()) return nullptr;
  const auto found = open_deletions_.find(pod.uid());
  return found == open_deletions_.end() ? nullptr : &found->second;
}

std::string HistoryRecorder::format_record(LineType type, const PodView& pod,
                                           const DeletionDecision& decision) const {
  return format_evidence_line(pod, decode_containers(pod.encoded), decision, planner_.now().get_timestamp(),
                              type);
}

std::optional<HistoryRecorder::Sequence> HistoryRecorder::write_ahead(LineType type,
                                                                      const DeletionTarget& target,
                                                                      const PodView& pod) {
  const bool is_evidence = type == LineType::Evidence;
  if (const auto found = open_deletions_.find(target.pod.uid); found != open_deletions_.end()) {
    const OpenDeletion& earlier = found->second;
    if (earlier.target.pod.version == pod.version && earlier.target.decision == target.decision &&
        earlier.line >= journal_.first_in_current_file() && (earlier.has_evidence || !is_evidence))
      return earlier.line;
  }
  const auto line = journal_.try_append(format_record(type, pod, target.decision));
  if (line) open_deletions_[target.pod.uid] = {target, *line, is_evidence};
  return line;
}

void HistoryRecorder::append_evidence(OpenDeletion& deletion, const PodView& pod) {
  if (deletion.has_evidence) return;
  journal_.append_batched(format_record(LineType::Evidence, pod, deletion.target.decision));
  deletion.has_evidence = true;
  // A reader treats an evidence line as the start of a new attempt, so an earlier outcome is repeated.
  if (const Outcome outcome = std::exchange(deletion.outcome, Outcome::Unconfirmed);
      outcome != Outcome::Unconfirmed)
    append_outcome(deletion, outcome, deletion.denied_by);
}

void HistoryRecorder::append_outcome(OpenDeletion& deletion, Outcome outcome, std::string denied_by) {
  if (deletion.outcome == outcome && deletion.denied_by == denied_by) return;
  deletion.outcome = outcome;
  deletion.denied_by = std::move(denied_by);
  const PodRef& pod = deletion.target.pod;
  journal_.append_batched(format_outcome_line(pod.ns, pod.name, pod.uid, outcome, deletion.denied_by,
                                              planner_.now().get_timestamp()));
  if (outcome == Outcome::Deleted || outcome == Outcome::Gone)
    open_deletions_.erase(open_deletions_.find(pod.uid));
}

void HistoryRecorder::append_ending(const PodEntry& pod, const PodView& view, bool is_being_deleted) {
  if (!journal_.has_buffer_space()) return set_state(pod, RecordState::Pending);
  detect_new_file();
  const PodAttributes& attributes = *pod.attributes;
  // Until its deletion starts, a pod's trigger may still change.
  const DeletionDecision decision =
      is_being_deleted && pod.due() != Trigger::None
          ? make_deletion_target(pod, planner_).decision
          : DeletionDecision{attributes.cause, Trigger::None,
                             std::string(planner_.policy().get_rule_name(attributes.rule)),
                             attributes.finished};
  journal_.append_batched(format_record(LineType::Ending, view, decision));
  set_state(pod, RecordState::InCurrentFile);
  if (!is_being_deleted) logs_.save(pod, view, false);
}

void HistoryRecorder::on_initially_listed(const PodEntry& pod, const PodView& view) {
  if (recovered_pods_ && recovered_pods_->contains(hash_uid(view.uid)))
    return set_state(pod, RecordState::InEarlierFile);
  if (!recovered_pods_ || ++listed_record_count_ > kMaxRecordsPerList)
    return set_state(pod, RecordState::Pending);
  append_ending(pod, view, view.deletion != Timestamp{});
}

void HistoryRecorder::on_relisted(const PodView& view) {
  const PodEntry* const pod = planner_.index().find(view.ns, view.name, view.uid);
  if (pod == nullptr || pod->record_state != RecordState::Pending) return;
  append_ending(*pod, view, view.deletion != Timestamp{});
  next_page_at_ = std::max(next_page_at_, planner_.now().local) + kRelistTimePerRecord;
}

void HistoryRecorder::reconcile_recovered_pods() {
  if (recovered_pods_->empty()) return;
  UidSet missing = std::exchange(*recovered_pods_, UidSet());
  for (const PodEntry& pod : planner_.index().pods()) {
    if (missing.erase(hash_uid(pod.uid())) > 0 && pod.record_state <= RecordState::Pending)
      set_state(pod, RecordState::InEarlierFile);
  }
  if (!missing.empty()) journal_.record_missing_pods(std::move(missing), planner_.now().get_timestamp());
}

void HistoryRecorder::mark_planned_pods() {
  std::vector<const PodEntry*> pods;
  for (const PodEntry& pod : planner_.index().pods()) {
    if (pod.due() != Trigger::None && !is_node_rule(pod.due()) && pod.attributes->cause != Cause::Succeeded)
      pods.push_back(&pod);
  }
  if (pods.size() < options_.min_pods_to_list ||
      pods.size() * kMaxListedPodsPerRecord < planner_.get_terminated_count())
    return;
  for (const PodEntry* pod : pods) set_state(*pod, RecordState::Pending);
}

void HistoryRecorder::on_trimmed(const UidSet& recorded_pods) {
  if (recovered_pods_)
    erase_if(*recovered_pods_, [&](std::uint64_t pod) { return !recorded_pods.contains(pod); });
  detect_new_file();
  for (const PodEntry& pod : planner_.index().pods()) {
    if (pod.record_state == RecordState::InEarlierFile && !recorded_pods.contains(hash_uid(pod.uid())))
      set_state(pod, RecordState::Trimmed);
  }
}

void HistoryRecorder::set_state(const PodEntry& pod, RecordState state) {
  pending_count_ =
      pending_count_ + (state == RecordState::Pending) - (pod.record_state == RecordState::Pending);
  pod.record_state = state;
}

void HistoryRecorder::detect_new_file() {
  const Sequence previous = std::exchange(current_file_start_, journal_.first_in_current_file());
  // The first file contains every line that was appended before it was created.
  if (previous == current_file_start_ || current_file_start_ == 1) return;
  for (const PodEntry& pod : planner_.index().pods()) {
    if (pod.record_state == RecordState::InCurrentFile) set_state(pod, RecordState::InEarlierFile);
  }
}

}  // namespace podgc
