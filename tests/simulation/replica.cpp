// The process and the requests of a replica. Its checks are in invariants.cpp.
#include "simulation/replica.hpp"

#include "support/encode.hpp"

namespace podgc::test {
namespace {

constexpr PolicyRollout::Options kRolloutOptions{.delay = 20s, .max_newly_due_pods = 2};

}  // namespace

Replica::Replica(Simulator& simulator, std::string identity, Mode mode, Policy policy, bool has_election,
                 std::shared_ptr<Disk> disk)
    : simulator_(simulator),
      identity_(std::move(identity)),
      mode_(mode),
      has_election_(has_election),
      policy_(std::move(policy)),
      journal_(!disk ? nullptr
                     : std::make_unique<SimulatedJournal>(
                           simulator, std::move(disk), std::bind_front(&Replica::schedule_and_wake, this))),
      controller_({.mode = mode,
                   .policy = policy_,
                   .rate = {.per_second = simulator.rng.pick({2.0, 200.0, -1.0}), .burst = 2},
                   .system_namespace = mode == Mode::Service || mode == Mode::Sweep ? "home" : "",
                   .lease_identity = has_election ? identity_ : "",
                   .rollout = kRolloutOptions,
                   .min_pods_to_list = 2},
                  journal_.get(), log_, health_, simulator.rng.random()) {
  Stream::Client& client = *this;
  for (const Resource resource : kAll<Resource>)
    streams_.emplace_back(resource, simulator, client, reference_);
  controller_.add_observer(*this);
  // The planner then dates its first list at time 0.
  if (simulator.injected_bug == InjectedBug::SkipWatchPeriod)
    const_cast<Planner&>(controller_.get_planner()).end_list();
  event_loop_.on_idle = [this] { controller_.audit(); };
}

void Replica::start() {
  event_loop_.wake();
  if (mode_ == Mode::Sweep) advance_sweep();
  if (!journal_ || mode_ != Mode::Service) return;

  const Disk& disk = journal_->get_disk();
  if (!disk.state_copy.empty()) controller_.restore_state(parse_state(disk.state_copy).state);
  if (!disk.present_pods.empty()) ++simulator_.coverage["restart with a history"];
  journal_->on_missing_pods = std::bind_front(&Replica::check_missing_pods, this);
  schedule_and_wake(simulator_.rng.draw_duration(100ms),
                    [this, pods = disk.present_pods] { controller_.get_recorder()->on_recovered(pods); });
}

void Replica::advance_sweep() {
  if (controller_.get_status().phase == ControllerPhase::AwaitingApproval && !sweep_) {
    for (const PodEntry* pod : controller_.get_planner().plan()) approved_uids_.insert(pod->uid());
    sweep_.emplace(controller_, health_,
                   [this](const AttemptResult& /*result*/) { ++simulator_.coverage["swept"]; });
    schedule_and_wake(simulator_.rng.draw_duration(5s), [this] { controller_.approve_plan(); });
  }
  if (sweep_ && controller_.get_status().phase >= ControllerPhase::Working) sweep_->advance(simulator_.now);
  if (!is_stopped()) schedule_and_wake(250ms, [this] { advance_sweep(); });
}

void Replica::schedule_and_wake(Duration delay, std::function<void()> action) {
  schedule(delay, [this, action = std::move(action)] {
    action();
    event_loop_.wake();
  });
}

void Replica::schedule(Duration delay, std::function<void()> action) {
  simulator_.schedule_at(simulator_.now + delay,
                         [weak = weak_from_this(), action = std::move(action)]() mutable {
                           const auto self = weak.lock();
                           if (!self) return;
                           self->deferred_actions_.push_back(std::move(action));
                           self->run_deferred_actions();
                         });
}

void Replica::freeze_for(Duration duration) {
  frozen_until_ = std::max(frozen_until_, simulator_.now + duration);
  schedule_and_wake(duration, [] {});
}

void Replica::run_deferred_actions() {
  while (simulator_.now >= frozen_until_ && !deferred_actions_.empty()) {
    const std::function<void()> action = std::move(deferred_actions_.front());
    deferred_actions_.pop_front();
    if (!is_stopped()) action();
  }
}

void Replica::schedule_run() {
  schedule(0s, [this] { event_loop_.run(); });
}

void Replica::set_timer(Instant time) {
  if (time <= simulator_.now) throw Violation("busy loop: the controller has no work, but its timer is due");
  schedule(time - simulator_.now, [this, generation = ++timer_generation_] {
    if (generation == timer_generation_) event_loop_.on_timer();
  });
}

void Replica::send(PendingRequest pending) {
  // Gives a skipped last check time to matter.
  const bool is_slow =
      pending.request.verb == Verb::Delete && (simulator_.injected_bug == InjectedBug::SkipLastCheck ||
                                               simulator_.injected_bug == InjectedBug::DeleteDuringRelist);
  schedule_and_wake(is_slow ? simulator_.rng.draw_duration(10s) : draw_latency() / 4,
                    [this, pending = std::move(pending)] { write_request(pending); });
}

void Replica::cancel(Component& component) {
  get_stream(find_resource(&component).value()).cancel();
}

std::optional<Resource> Replica::find_resource(const Component* component) const {
  for (const auto& [resource, informer] :
       std::views::zip(kAll<Resource>, controller_.get_informer_set().get_informers())) {
    if (&informer == component) return resource;
  }
  return std::nullopt;
}

Duration Replica::draw_latency() {
  if (simulator_.now < slow_until_) return 100ms + simulator_.rng.draw_duration(500ms);
  return 1ms + simulator_.rng.draw_duration(simulator_.draw_fault(10) ? 1500ms : 20ms);
}

std::optional<Response> Replica::draw_failure(const ApiServerReplica& api_server, Verb verb) {
  if (simulator_.now < api_server.down_until) return make_connection_reset();
  if (simulator_.now < api_server.partitioned_until && verb != Verb::Watch)
    return make_status_response(504, "Timeout");
  if (!simulator_.draw_fault(15)) return std::nullopt;
  return simulator_.rng.pick<Response>({make_connection_reset(),
                                        Response::make_failure(TransportError::Timeout, "timeout"),
                                        make_status_response(401, "Unauthorized"),
                                        make_status_response(403, "Forbidden"),
                                        make_status_response(500, "InternalError"),
                                        {.code = 404, .body = "a proxy's error page"},
                                        {.code = 429, .retry_after = 1s}});
}

void Replica::write_request(PendingRequest pending) {
  const RequestId& id = pending.id;
  Request& request = pending.request;
  const InjectedBug bug = simulator_.injected_bug;
  const bool is_write = request.verb == Verb::Delete || request.verb == Verb::Patch;
  const bool skips_check = is_write && bug == (has_complete_cache() ? InjectedBug::SkipLastCheck
                                                                    : InjectedBug::DeleteDuringRelist);
  if (!controller_.may_send(id, simulator_.now) && !skips_check) {
    ++simulator_.coverage["cancelled before sending"];
    return controller_.on_response(id, Response::make_failure(TransportError::Cancelled, ""), simulator_.now);
  }
  if (const auto resource = find_resource(id.component)) {
    stream_request_ids_[*resource] = id;
    return get_stream(*resource).open(request);
  }
  if (id.is_streamed) return serve_pager(pending);

  if (bug == InjectedBug::PatchFinalizers && request.verb == Verb::Patch)
    request.body.insert(request.body.find(R"("uid")"), R"("finalizers":null,)");
  const auto evaluated = is_write ? std::optional(check_write(request)) : std::nullopt;
  // The server receives it even if this replica has ended or frozen by then.
  simulator_.schedule_at(simulator_.now + draw_latency(),
                         [self = shared_from_this(), pending, sent_at = simulator_.now, evaluated] {
                           self->serve_request(pending, sent_at, evaluated);
                         });
}

void Replica::serve_request(const PendingRequest& pending, Instant sent_at,
                            const std::optional<PodSpec>& evaluated) {
  const Request& request = pending.request;
  const ApiServerReplica& api_server = simulator_.pick_api_server();
  std::optional<Response> response = draw_failure(api_server, request.verb);
  if (!response) {
    const ModelServer::Store& store = simulator_.server.get_store();
    const auto found = store.pods.find(get_pod_key(request));
    const PodSpec before = found != store.pods.end() ? found->second : PodSpec{};
    const std::uint64_t version = store.version;
    response = simulator_.server.handle_request(request, simulator_.get_date(api_server));
    if (evaluated && version != store.version) {
      if (before.uid != evaluated->uid || before.version != evaluated->version)
        throw Violation("promise 2: a write changed {} in a version that was not evaluated", before.key());
      if (request.verb == Verb::Patch) patched_versions_[before.uid] = store.version;
      simulator_.on_server_change();
    }
    if (evaluated) ++simulator_.coverage[std::format("{} {}", to_string(request.verb), response->code)];
    response->date = simulator_.get_date(api_server);
    if (simulator_.draw_fault(30)) response = make_connection_reset();
  }
  response->sent_at = sent_at;
  schedule_and_wake(draw_latency(), [this, id = pending.id, response = *response, &api_server] {
    if (response.ok()) record_clock_sample(api_server, response.sent_at);
    controller_.on_response(id, response, simulator_.now);
  });
}

void Replica::serve_pager(const PendingRequest& pending) {
  const bool is_terminated_only = pending.request.target.contains("fieldSelector");
  ++simulator_.coverage[is_terminated_only ? "list for records" : "list for a policy"];
  const ModelServer::Store& store = simulator_.server.get_store();
  std::vector<std::string> items;
  for (const auto& [key, pod] : store.pods) {
    if (pod.is_terminated() || !is_terminated_only)
      items.push_back(simulator_.encode_for_agent(simulator_.corrupt_in_transit(pod)));
  }
  schedule_and_wake(draw_latency(), [this, id = pending.id, body = encode_list("Pod", items, store.version)] {
    const std::optional<Response> failure = draw_failure(simulator_.pick_api_server(), Verb::List);
    if (!failure) controller_.on_body(id, body, simulator_.now);
    controller_.on_response(id, failure.value_or(Response{.code = 200}), simulator_.now);
  });
}

void Replica::record_clock_sample(const ApiServerReplica& api_server, Instant sent_at) {
  if (simulator_.now - sent_at < 500ms) clock_samples_[api_server.clock_lead] = simulator_.now;
}

bool Replica::is_abandoned(Resource resource) const {
  const Informer& informer = controller_.get_informer_set().get_informers()[std::to_underlying(resource)];
  return informer.get_reflector().is_abandoned();
}

void Replica::on_head(Resource resource, const ApiServerReplica& from, Timestamp date, Instant sent_at) {
  record_clock_sample(from, sent_at);
  controller_.on_head(stream_request_ids_[resource], {.code = 200, .date = date, .sent_at = sent_at},
                      simulator_.now);
}

void Replica::on_body(Resource resource, std::string_view bytes) {
  controller_.on_body(stream_request_ids_[resource], bytes, simulator_.now);
}

void Replica::on_end(Resource resource, const Response& response) {
  controller_.on_response(stream_request_ids_[resource], response, simulator_.now);
}

void Replica::on_server_change() {
  for (Stream& stream : streams_) stream.on_server_change();
}

void Replica::cut_watches() {
  for (Stream& stream : streams_) stream.cut();
}

void Replica::disconnect_from(const ApiServerReplica& api_server, bool is_silent) {
  for (Stream& stream : streams_) stream.disconnect_from(api_server, is_silent);
}

void Replica::reconfigure(const Policy& policy) {
  // As with SIGHUP, a late reload reads the latest file.
  policy_in_config_file_ = policy;
  schedule_and_wake(0s, [this] {
    if (!policy_in_config_file_.node_rules) get_stream(Resource::Nodes).has_complete_list = false;
    policy_ = policy_in_config_file_;
    controller_.reconfigure(policy_, {}, kRolloutOptions.delay, simulator_.now);
  });
}

void Replica::stop_gracefully() {
  schedule_and_wake(0s, [this] {
    controller_.stop(simulator_.now);
    schedule(4s, [this] {
      event_loop_.run();
      if (!is_stopped()) throw Violation("the controller has not stopped within 4s");
    });
  });
}

void Replica::stall_disk_for(Duration duration) {
  if (journal_) journal_->stall_for(duration);
}

void Replica::fill_journal_for(Duration duration) {
  if (!journal_) return;
  journal_->fill_for(duration);
  // The write buffer may fill before the history counts as degraded.
  schedule_and_wake(std::min<Duration>(duration / 2, 5s),
                    [this] { health_.set_degraded(condition::kHistory, "the disk is full"); });
  schedule_and_wake(duration, [this] {
    if (journal_->has_buffer_space()) health_.set_healthy(condition::kHistory);
  });
}

}  // namespace podgc::test
