#pragma once

#include <list>

#include "cache/informer.hpp"
#include "deletion/attempt.hpp"
#include "deletion/gate.hpp"
#include "deletion/in_flight_limiter.hpp"
#include "deletion/rate_limiter.hpp"
#include "deletion/work_queue.hpp"
#include "policy/observer.hpp"

namespace podgc {

// Starts an attempt for each pod in the work queue, and sends each attempt's next request when the gate, the
// rate limiter and the in-flight limiter allow it.
class Dispatcher final : public Component {
 public:
  struct Dependencies {
    const Planner& planner;
    DeletionGate& gate;
    WorkQueue& queue;
    RateLimiter& rate_limiter;
    const Observers& observers;
    Informer& pods;
    Informer& nodes;
    std::vector<FreshnessSource*> others;  // what every deletion by the retention policy depends on
    WriteAheadLog* log = nullptr;          // null without a history
  };

  explicit Dispatcher(Dependencies dependencies) : deps_(std::move(dependencies)) {}

  void advance(Instant now) override;
  [[nodiscard]] std::optional<IoAction> poll(PollContext& context) override;
  [[nodiscard]] bool may_send(const RequestId& id, Instant now) override;
  void on_response(const RequestId& id, const Response& response, Instant now) override;
  [[nodiscard]] bool delays_stop() const override { return !attempts_.empty(); }
  void collect_metrics(MetricList& metrics) const override;

  void on_pod_removed(const PodEntry& pod);
  // Whether a deletionTimestamp on the pod may come from this process.
  [[nodiscard]] bool may_have_deleted(const PodEntry& pod) const;
  [[nodiscard]] Instant get_others_fresh_time() const;
  void audit() const;

 private:
  struct ActiveAttempt {
    AttemptId id;
    PodEntry* pod;  // null once the watch has shown its deletion
    AdmissionHashes initial_hashes;
    DeleteAttempt attempt;
    std::optional<SendPoint> sent;  // set while a request is in flight

    [[nodiscard]] bool is_still_due() const { return pod != nullptr && attempt.is_still_due(*pod); }
  };
  using Iterator = std::list<ActiveAttempt>::iterator;
  using Load = InFlightLimiter::Load;

  [[nodiscard]] OperationMask get_next_operation(const ActiveAttempt& active) const;
  [[nodiscard]] ActiveAttempt* find_ready_attempt(const Load& load);
  [[nodiscard]] PodEntry* find_next_pod(const Load& load) const;
  bool begin_attempt(const Load& load, PollContext& context);
  void report_dry_runs(PollContext& context);
  Iterator end_attempt(Iterator active, ApiResult status, std::string_view deleted_object = {});

  Dependencies deps_;
  InFlightLimiter in_flight_;
  std::list<ActiveAttempt> attempts_;  // those of node rules first, then the oldest first
  AttemptId last_id_ = 0;
  std::uint64_t applied_list_count_ = 0;
  TokenBucket dry_run_tokens_;  // separate from the rate limiter's, so that a dryRun rule slows no deletion
};

}  // namespace podgc
