#include "controller/controller.hpp"

#include "config/options.hpp"

namespace podgc {
namespace {

// Both count from the start of a stop.
constexpr Duration kDrainTimeout = 2s;
constexpr Duration kStopTimeout = 4s;

template <class T>
T* get_pointer(std::optional<T>& value) {
  return value ? &*value : nullptr;
}

ThresholdDetector::Scope get_detection_scope(const ControllerOptions& options) {
  using enum ThresholdDetector::Scope;
  // A command for one namespace sees no mirror pod.
  if (options.uses_stored_threshold || !options.ns.empty()) return None;
  return options.mode == Mode::Service || options.mode == Mode::DryRun ? Observation : Flag;
}

}  // namespace

Controller::Controller(ControllerOptions options, Journal* journal, Log& log, Health& health, Random& random)
    : mode_(options.mode),
      log_(log),
      health_(health),
      policy_hash_(hash_policy(options.policy)),
      queue_(DeletionOrder(options.policy), mode_ == Mode::DryRun, random),
      planner_(std::move(options.policy), std::move(options.filter), this),
      rate_limiter_(options.rate, health, random),
      logger_(log, health, planner_.now()),
      informers_(planner_, options.ns, mode_ == Mode::ReadOnly, clock_, health, random),
      namespaces_(planner_, informers_.get_informer("namespaces"), options.ns, random),
      evaluator_(planner_, status_, health, random),
      events_(planner_.now(), health) {
  std::vector<FreshnessSource*> freshness_sources{&namespaces_};
  if (!options.system_namespace.empty()) {
    freshness_sources.push_back(
        &syncer_.emplace(options.system_namespace, mode_ != Mode::Service, status_, health, random));
    if (mode_ == Mode::Service) rollout_.emplace(planner_, evaluator_, *syncer_, status_, options.rollout);
  }
  if (!options.lease_identity.empty()) {
    const LeaderElector::Candidate& candidate = *this;
    elector_.emplace(options.system_namespace, options.lease_identity, candidate, status_, planner_.now(),
                     log, health);
  }
  if (journal != nullptr) {
    recorder_.emplace(HistoryRecorder::Options{mode_ == Mode::Sweep, options.ns, options.min_pods_to_list},
                      *journal, planner_, log_saver_.emplace(*journal, planner_, health), status_, random);
    if (rollout_)
      syncer_->on_last_good_state = [journal](const SharedState& state) {
        journal->save_state(serialize_state({state}));
      };
  }
  threshold_detector_.emplace(get_detection_scope(options), planner_, get_pointer(rollout_), status_, log);
  dispatcher_.emplace(Dispatcher::Dependencies{planner_, gate_, queue_, rate_limiter_, observers_, pods_,
                                               informers_.get_informer("nodes"), std::move(freshness_sources),
                                               get_pointer(recorder_)});

  // A component precedes those that it requests work from, so that one pass of `poll` serves the request.
  components_ = {&*dispatcher_,
                 get_pointer(elector_),
                 get_pointer(rollout_),
                 &*threshold_detector_,
                 &evaluator_,
                 get_pointer(syncer_),
                 &namespaces_,
                 get_pointer(recorder_),
                 get_pointer(log_saver_),
                 &events_};
  std::erase(components_, nullptr);
  for (Informer& informer : informers_.get_informers()) components_.push_back(&informer);

  add_observer(logger_);
  for (Component* component : components_) {
    if (auto* const observer = dynamic_cast<Observer*>(component)) add_observer(*observer);
  }
  update_status({});
}

std::optional<IoAction> Controller::poll(PollContext& context) {
  do {
    advance(context.now());
    for (Component* component : components_) {
      if (status_.phase >= ControllerPhase::Draining && !component->delays_stop()) continue;
      if (auto action = component->poll(context)) return action;
    }
  } while (advance_stop(context));

  context.schedule_wakeup(planner_.get_next_deadline());
  if (const auto* pause = gate_.get_inputs().pause)
    context.schedule_wakeup(planner_.now().to_instant(pause->until));
  return std::nullopt;
}

bool Controller::may_send(const RequestId& id, Instant now) {
  advance(now);
  return id.component->may_send(id, now);
}

void Controller::on_head(const RequestId& id, const Response& head, Instant now) {
  observe_date(head, now);
  advance(now);
  id.component->on_head(id, head, now);
}

void Controller::on_body(const RequestId& id, std::string_view bytes, Instant now) {
  last_contact_ = now;
  advance(now);
  id.component->on_body(id, bytes, now);
}

void Controller::on_response(const RequestId& id, const Response& response, Instant now) {
  if (response.transport_error == TransportError::None) last_contact_ = now;
  if (!id.is_streamed) observe_date(response, now);
  advance(now);
  id.component->on_response(id, response, now);
  // The gate points into the shared state, which the response may have replaced.
  advance(now);
}

void Controller::observe_date(const Response& response, Instant now) {
  // An error may come from a proxy, which has a clock of its own.
  if (response.ok() && response.date && clock_.observe(*response.date, response.sent_at, now))
    pods_.reset_freshness();
}

void Controller::advance(Instant now) {
  planner_.advance(clock_.at(now));
  update_status(now);
  for (Component* component : components_) component->advance(now);
  update_status(now);
  update_gate();
}

void Controller::update_status(Instant now) {
  if (status_.phase == ControllerPhase::Syncing && is_healthy()) {
    log_.info("synced: {}", format_count(planner_.get_terminated_count(), "terminated pod"));
    status_.phase = mode_ == Mode::Sweep || mode_ == Mode::ReadOnly ? ControllerPhase::AwaitingApproval
                                                                    : ControllerPhase::Working;
  }
  status_.is_leader = !elector_ || elector_->get_leadership_deadline() > now;
  status_.is_cache_ready = informers_.has_synced() && is_healthy();
  status_.had_earlier_leader = elector_ && elector_->had_earlier_leader();
}

void Controller::update_gate() {
  const SharedState* const state = syncer_ ? syncer_->get_current_state() : nullptr;
  gate_.update({.now = planner_.now(),
                .is_stopping = status_.phase >= ControllerPhase::Draining,
                .may_write = mode_ == Mode::Sweep || mode_ == Mode::Service,
                .is_approved = status_.phase != ControllerPhase::AwaitingApproval,
                .is_leader = status_.is_leader,
                .is_cache_ready = status_.is_cache_ready && planner_.is_evaluated(),
                .is_history_healthy = !health_.is_degraded(condition::kHistory),
                .has_state = !syncer_ || state != nullptr,
                .is_policy_accepted = !rollout_ || rollout_->is_accepted(),
                .pause = state != nullptr ? state->find_active_pause(planner_.now().server) : nullptr,
                .candidate = rollout_ ? rollout_->get_candidate() : nullptr,
                .backoff_end = rate_limiter_.get_pause_end(),
                .pods_fresh_time = pods_.get_fresh_time(),
                .others_fresh_time = dispatcher_->get_others_fresh_time()});
  // An unreadable state does not end a pause.
  if (state != nullptr) logger_.update_blocks(get_cluster_wide_blocks(gate_.get_inputs()));
}

bool Controller::advance_stop(PollContext& context) {
  const ControllerPhase previous = status_.phase;
  if (previous == ControllerPhase::Draining &&
      (!dispatcher_->delays_stop() || context.check_deadline(stop_start_ + kDrainTimeout)))
    status_.phase = ControllerPhase::Releasing;
  const auto delays_stop = [&](const Component* component) {
    return component != &*dispatcher_ && component->delays_stop();
  };
  if (previous == ControllerPhase::Releasing &&
      (std::ranges::none_of(components_, delays_stop) || context.check_deadline(stop_start_ + kStopTimeout)))
    status_.phase = ControllerPhase::Stopped;
  return status_.phase != previous;
}

void Controller::collect_metrics(MetricList& metrics) const {
  for (const Component* component : components_) component->collect_metrics(metrics);
  gate_.collect_metrics(metrics);
  metrics.add_gauge("podgc_leader", "1 while this agent holds the Lease, or needs none.")
      .set(status_.is_leader);
  metrics.add_gauge("podgc_synced", "1 while the cache of the cluster is complete and watched.")
      .set(is_healthy());
  metrics.add_gauge("podgc_dry_run", "1 if this agent runs with --dry-run.").set(mode_ == Mode::DryRun);
  metrics.add_gauge("podgc_config_hash", "Equal on agents whose policies are equal.").set(policy_hash_);
  const ServerTime last_contact = std::chrono::system_clock::now() - (BootClock::now() - last_contact_);
  metrics
      .add_gauge("podgc_last_api_contact_timestamp_seconds",
                 "When the API server last sent data; 0 if never.")
      .set(last_contact_ == Instant{} ? 0 : last_contact.time_since_epoch() / 1s);
}

LeaderElector::CandidateHealth Controller::get_health() const {
  using enum LeaderElector::CandidateHealth;
  if (informers_.has_errors()) return Unhealthy;
  const bool is_degraded = health_.is_degraded(condition::kHistory) ||
                           health_.is_degraded(condition::kState) || health_.is_degraded(condition::kPolicy);
  return is_degraded || pods_.is_lagging() ? Degraded : Healthy;
}

LeaderStatus Controller::get_leader_status() const {
  const SharedState::Pause* const pause = gate_.get_inputs().pause;
  const auto& sizes = queue_.sizes();
  LeaderStatus status{.version = PODGC_VERSION,
                      .policy_hash = policy_hash_,
                      .terminated = static_cast<std::int64_t>(planner_.get_terminated_count()),
                      .due = static_cast<std::int64_t>(std::ranges::fold_left(sizes, 0UZ, std::plus{}) -
                                                       sizes[QueueState::DryRun]),
                      .pause_id = pause != nullptr ? pause->id : "",
                      .active_blocks = gate_.get_blocks()};
  // This may be the write that makes it the leader.
  std::erase_if(status.active_blocks,
                [](const ActiveBlock& block) { return block.reason == block_reason::kStandby; });
  return status;
}

void Controller::reconfigure(Policy policy, Rate rate, Duration rollout_delay, Instant now) {
  advance(now);
  rate_limiter_.set_rate(rate);
  if (rollout_) rollout_->set_delay(rollout_delay);
  policy.detected_threshold = planner_.policy().detected_threshold;
  if (policy == planner_.policy()) return;

  policy_hash_ = hash_policy(policy);
  planner_.set_policy(std::move(policy));
  queue_.set_order(DeletionOrder(planner_.policy()), planner_.index());
  informers_.start_informers();
  if (rollout_) rollout_->on_policy_changed(true);
}

void Controller::approve_plan() {
  if (status_.phase == ControllerPhase::AwaitingApproval) status_.phase = ControllerPhase::Working;
}

void Controller::remove_from_plan(const PodRef& pod) {
  if (PodEntry* const entry = planner_.index().find(pod.ns, pod.name, pod.uid)) planner_.deselect(*entry);
}

void Controller::stop(Instant now) {
  if (status_.phase >= ControllerPhase::Draining) return;
  status_.phase = ControllerPhase::Draining;
  stop_start_ = now;
}

void Controller::on_deletion_started(const PodDeletionEvent& event) {
  const PodEntry& pod = event.pod;
  observers_.notify(&Observer::on_deletion_started, event);
  if (pod.attributes->terminated && pod.attributes->deletion == DeletionState::None &&
      !is_node_rule(pod.due()) && !dispatcher_->may_have_deleted(pod))
    observers_.notify(&Observer::on_external_deletion, pod);
}

void Controller::on_pod_changed(PodEntry& pod, const PodChange& change) {
  observers_.notify(&Observer::on_pod_changed, change);
  const bool is_newly_deleted = change.source == EventSource::Watch && change.before.terminated &&
                                pod.attributes->terminated && change.before.deletion == DeletionState::None &&
                                pod.attributes->deletion != DeletionState::None;
  if (is_newly_deleted && status_.is_leader && !dispatcher_->may_have_deleted(pod))
    observers_.notify(&Observer::on_deleted_by_another, pod);
  queue_.on_change(pod);
}

void Controller::on_pod_removed(PodEntry& pod) {
  observers_.notify(&Observer::on_pod_removed, pod);
  dispatcher_->on_pod_removed(pod);
  queue_.forget(pod);
}

void Controller::audit() const {
  queue_.audit(planner_.index());
  dispatcher_->audit();
  const auto terminated = std::ranges::count_if(
      planner_.index().pods(), [](const PodEntry& pod) { return pod.attributes->terminated; });
  check_invariant(std::cmp_equal(terminated, planner_.get_terminated_count()),
                  "the count of terminated pods is wrong");
}

}  // namespace podgc
