#pragma once

#include <deque>
#include <memory>
#include <set>

#include "controller/event_loop.hpp"
#include "controller/sweep.hpp"
#include "simulation/disk.hpp"
#include "simulation/stream.hpp"
#include "support/logs.hpp"

namespace podgc::test {

// One podgc process: a real Controller and EventLoop with a simulated network and disk. Each of its writes is
// checked against the events that it has received, and against the server's state.
class Replica final : private IoBackend,
                      private Stream::Client,
                      private Observer,
                      public std::enable_shared_from_this<Replica> {
 public:
  // `disk` is null for a process without a history.
  Replica(Simulator& simulator, std::string identity, Mode mode, Policy policy, bool has_election,
          std::shared_ptr<Disk> disk);

  void start();
  void on_server_change();
  void reconfigure(const Policy& policy);
  void freeze_for(Duration duration);
  void stall_disk_for(Duration duration);
  void fill_journal_for(Duration duration);
  void slow_link_for(Duration duration) { slow_until_ = simulator_.now + duration; }
  void cut_watches();
  void silence_watch(Resource resource) { get_stream(resource).silence(); }
  void delay_watch(Resource resource, Duration lag) { get_stream(resource).lag = lag; }
  void disconnect_from(const ApiServerReplica& api_server, bool is_silent);
  void stop_gracefully();

  // Its cache equals the server's state, and no pod is due or will be within 10 minutes.
  [[nodiscard]] bool has_converged() const;
  // Its log and its pods, for the report of a violation.
  [[nodiscard]] std::string describe_state() const;
  [[nodiscard]] bool is_stopped() const { return controller_.get_status().phase == ControllerPhase::Stopped; }
  [[nodiscard]] bool is_leader() const { return controller_.get_status().is_leader; }
  [[nodiscard]] const Controller& get_controller() const { return controller_; }
  [[nodiscard]] const std::string& get_log() const { return log_.text; }

 private:
  [[nodiscard]] Instant now() const override { return simulator_.now; }
  void schedule_run() override;
  void set_timer(Instant time) override;
  void send(PendingRequest pending) override;
  void cancel(Component& component) override;

  void on_pod_changed(const PodChange& change) override;
  void on_pod_removed(const PodEntry& pod) override;
  void on_would_delete(const DeletionTarget& target) override;

  void schedule_and_wake(Duration delay, std::function<void()> action) override;
  [[nodiscard]] Duration draw_latency() override;
  [[nodiscard]] std::optional<Response> draw_failure(const ApiServerReplica& api_server, Verb verb) override;
  [[nodiscard]] ServerTime get_observation_time() const override {
    return controller_.get_planner().now().get_upper_bound();
  }
  [[nodiscard]] bool is_abandoned(Resource resource) const override;
  void on_head(Resource resource, const ApiServerReplica& from, Timestamp date, Instant sent_at) override;
  void on_body(Resource resource, std::string_view bytes) override;
  void on_end(Resource resource, const Response& response) override;
  void on_list_begun(Resource resource) override;
  void on_event_delivered() override;

  [[nodiscard]] Stream& get_stream(Resource resource) { return streams_[std::to_underlying(resource)]; }
  [[nodiscard]] const Stream& get_stream(Resource resource) const {
    return streams_[std::to_underlying(resource)];
  }
  // Unset unless the component is an informer.
  [[nodiscard]] std::optional<Resource> find_resource(const Component* component) const;
  void schedule(Duration delay, std::function<void()> action);
  void run_deferred_actions();
  void advance_sweep();
  void write_request(PendingRequest pending);
  void serve_request(const PendingRequest& pending, Instant sent_at, const std::optional<PodSpec>& evaluated);
  void serve_pager(const PendingRequest& pending);
  void record_clock_sample(const ApiServerReplica& api_server, Instant sent_at);

  [[nodiscard]] bool has_complete_cache() const;
  // The smallest and the largest, among the servers that have recently sent it a fast response.
  [[nodiscard]] std::pair<Duration, Duration> get_known_clock_leads() const;
  [[nodiscard]] DueSet get_expected_due_set() const;
  void check_cache() const;
  [[nodiscard]] PodSpec check_write(const Request& request) const;
  void check_may_write(const std::string& key) const;
  void check_not_needed(const std::string& key) const;
  void check_retention_delete(const PodSpec& pod, Trigger trigger) const;
  void check_record_on_disk(const PodSpec& pod) const;
  void check_other_pods(const PodSpec& pod) const;
  void check_shared_state(const PodSpec& pod) const;
  void check_node_rule(const PodSpec& pod, Trigger trigger) const;
  void check_missing_pods(const UidSet& pods) const;

  Simulator& simulator_;
  std::string identity_;
  Mode mode_;
  bool has_election_;
  Policy policy_;
  Policy policy_in_config_file_;
  CapturingLog log_;
  Health health_{log_};
  std::unique_ptr<SimulatedJournal> journal_;  // null without a history
  Controller controller_;
  EventLoop event_loop_{controller_, *this};
  std::optional<Sweep> sweep_;
  std::set<std::string> approved_uids_;
  ReferenceModel reference_;
  std::vector<Stream> streams_;
  EnumArray<Resource, RequestId> stream_request_ids_;

  std::uint64_t timer_generation_ = 0;
  Instant frozen_until_;
  std::deque<std::function<void()>> deferred_actions_;
  Instant first_pod_list_ = kNever;
  Instant slow_until_;

  std::set<std::string> uids_failed_before_deletion_;
  std::uint64_t lost_count_ = 0;
  std::map<std::string, std::uint64_t> patched_versions_;  // by uid
  std::map<Duration, Instant> clock_samples_;              // by the clock's lead
  EnumArray<Resource, std::deque<Instant>> list_times_;    // in the last hour
};

}  // namespace podgc::test
