#pragma once

#include "controller/deletion_logger.hpp"
#include "controller/event_recorder.hpp"
#include "controller/informer_set.hpp"
#include "controller/namespace_freshness.hpp"
#include "controller/threshold_detector.hpp"
#include "coordination/leader_elector.hpp"
#include "deletion/dispatcher.hpp"
#include "recording/recorder.hpp"

namespace podgc {

enum class Mode : std::uint8_t {
  ReadOnly,  // lists once, and writes nothing
  Sweep,     // deletes a frozen plan, once that is approved
  DryRun,
  Service,
};

struct ControllerOptions {
  Mode mode = Mode::ReadOnly;
  Policy policy;
  PodFilter filter;
  std::string ns;  // empty: all
  bool uses_stored_threshold = false;
  Rate rate;
  std::string system_namespace;  // of podgc-state and the Lease; if empty, neither is read
  std::string lease_identity;    // empty: no leader election
  PolicyRollout::Options rollout;
  std::size_t min_pods_to_list = HistoryRecorder::Options().min_pods_to_list;
};

// The whole agent without its I/O: responses and the time go in, requests and history lines come out. It
// passes each call on to its components, as Component describes.
class Controller final : private Planner::Listener, private LeaderElector::Candidate {
 public:
  // `journal` may be null.
  Controller(ControllerOptions options, Journal* journal, Log& log, Health& health, Random& random);

  void add_observer(Observer& observer) { observers_.add(observer); }

  // Call until it returns nothing: after any other call, and at `context.get_next_deadline()`.
  [[nodiscard]] std::optional<IoAction> poll(PollContext& context);
  [[nodiscard]] bool may_send(const RequestId& id, Instant now);
  void on_head(const RequestId& id, const Response& head, Instant now);
  void on_body(const RequestId& id, std::string_view bytes, Instant now);
  void on_response(const RequestId& id, const Response& response, Instant now);
  void collect_metrics(MetricList& metrics) const;

  // Call before the first poll, with the copy that Journal::save_state wrote.
  void restore_state(SharedState copy) { syncer_.value().set_last_good_state(std::move(copy)); }
  void reconfigure(Policy policy, Rate rate, Duration rollout_delay, Instant now);
  void set_events_enabled(bool is_enabled) { events_.set_enabled(is_enabled); }
  // From now on, no pod outside the current plan is deleted.
  void freeze_plan() { planner_.freeze(); }
  void approve_plan();
  void remove_from_plan(const PodRef& pod);
  // No further DELETE is sent, and the phase is Stopped within 4 s.
  void stop(Instant now);

  [[nodiscard]] const ControllerStatus& get_status() const { return status_; }
  // Every watched resource has been listed at least once, and none has an error.
  [[nodiscard]] bool is_healthy() const { return informers_.is_healthy() && namespaces_.is_healthy(); }
  [[nodiscard]] const NamespaceFreshness& get_namespace_freshness() const { return namespaces_; }
  [[nodiscard]] const InformerSet& get_informer_set() const { return informers_; }
  [[nodiscard]] const Planner& get_planner() const { return planner_; }
  [[nodiscard]] const WorkQueue& get_queue() const { return queue_; }
  [[nodiscard]] const DeletionGate& get_gate() const { return gate_; }
  // Unset without a history.
  [[nodiscard]] auto& get_recorder(this auto& self) { return self.recorder_; }

  // Throws if its parts are inconsistent. It takes O(N).
  void audit() const;

 private:
  void requeue(PodEntry& pod) override { queue_.requeue(pod); }
  void dequeue(PodEntry& pod) override { queue_.dequeue(pod); }
  void on_pod_changed(PodEntry& pod, const PodChange& change) override;
  void on_deletion_started(const PodDeletionEvent& event) override;
  void on_pod_removed(PodEntry& pod) override;
  [[nodiscard]] LeaderElector::CandidateHealth get_health() const override;
  [[nodiscard]] LeaderStatus get_leader_status() const override;

  void advance(Instant now);
  void update_status(Instant now);
  void update_gate();
  // Returns whether the phase has changed.
  bool advance_stop(PollContext& context);
  void observe_date(const Response& response, Instant now);

  Mode mode_;
  Log& log_;
  Health& health_;
  ControllerStatus status_;
  Instant stop_start_;
  Instant last_contact_;
  std::uint32_t policy_hash_;
  ServerClock clock_;
  WorkQueue queue_;
  Planner planner_;
  DeletionGate gate_;
  RateLimiter rate_limiter_;
  DeletionLogger logger_;
  Observers observers_;

  InformerSet informers_;
  Informer& pods_ = informers_.get_informer("pods");
  NamespaceFreshness namespaces_;
  PolicyEvaluator evaluator_;
  EventRecorder events_;
  std::optional<SharedStateSyncer> syncer_;
  std::optional<PolicyRollout> rollout_;
  std::optional<ThresholdDetector> threshold_detector_;
  std::optional<LeaderElector> elector_;
  std::optional<LogSaver> log_saver_;
  std::optional<HistoryRecorder> recorder_;
  std::optional<Dispatcher> dispatcher_;
  std::vector<Component*> components_;
};

}  // namespace podgc
