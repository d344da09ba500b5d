#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "base/backoff.hpp"
#include "policy/deadlines.hpp"
#include "policy/pod_index.hpp"
#include "policy/retention_limit.hpp"

namespace podgc {

// The four states after None are ordered buckets, and are served in this order.
enum class QueueState : std::uint8_t {
  None,
  HighPriority,
  Ready,
  Retry,
  DryRun,
  InFlight,
  Refused,
  Failed,
  Delayed
};

constexpr auto get_enum_names(QueueState /*tag*/) {
  return make_string_array("none", "high_priority", "ready", "retry", "dry_run", "in_flight", "refused",
                           "failed", "held");
}

// A priority queue of the due pods, with a per-pod backoff after a failed attempt.
class WorkQueue {
 public:
  // In a dry run every due pod is only reported.
  WorkQueue(const DeletionOrder& order, bool is_dry_run, Random& random)
      : buckets_(kBucketCount, OrderedPodSet(order)), is_dry_run_(is_dry_run), random_(random) {}

  // Call after a change of the policy.
  void set_order(const DeletionOrder& order, const PodIndex& index);

  // As in Planner::Listener.
  void requeue(PodEntry& pod);
  void dequeue(PodEntry& pod);
  void on_change(PodEntry& pod);
  void forget(PodEntry& pod);

  [[nodiscard]] PodEntry* get_first_pod(QueueState state) const;
  void begin_attempt(PodEntry& pod) { set_state(pod, QueueState::InFlight); }
  // `is_unchanged`: nothing that admission may inspect has changed since the attempt began.
  void end_attempt(PodEntry& pod, const AttemptResult& result, bool is_unchanged, Instant now);
  void add_after(PodEntry& pod, Instant until) { start_delay(pod, QueueState::Delayed, until); }
  void mark_reported(PodEntry& pod);

  // Ends the expired delays. Returns a due pod whose expected watch event has not arrived, or null.
  PodEntry* advance(Instant now);
  // Call after a relist, which supersedes the expected watch events.
  void stop_awaiting_watch();
  [[nodiscard]] Instant get_next_deadline() const { return delays_.get_next_deadline(); }

  [[nodiscard]] bool is_repeat(const PodEntry& pod, const ApiResult& result) const;
  [[nodiscard]] bool may_have_deleted(const PodEntry& pod) const;
  [[nodiscard]] const EnumArray<QueueState, std::size_t>& sizes() const { return sizes_; }
  // Whether the queue is empty, except for QueueState::DryRun.
  [[nodiscard]] bool is_idle() const;
  void audit(const PodIndex& index) const;

 private:
  static constexpr std::size_t kBucketCount = static_cast<std::size_t>(QueueState::DryRun) + 1;

  // The state of a pod that was attempted or delayed, and still exists.
  struct RetryState {
    QueueState delay_state = QueueState::None;  // Refused, Failed or Delayed, until `until`
    Instant until;
    unsigned failure_count = 0;
    LabelStatusHash label_status_hash = 0;  // a pod with another hash is retried immediately
    std::uint64_t awaited_version = 0;      // if not 0, a later version is expected before `until`
    std::string denied_by;
    bool may_have_deleted = false;
  };

  struct AddressHash : std::hash<const PodEntry*> {
    using is_transparent = void;
  };

  [[nodiscard]] static bool is_bucket(QueueState state) {
    return state != QueueState::None && state <= QueueState::DryRun;
  }
  [[nodiscard]] const RetryState* find_retry_state(const PodEntry& pod) const;
  [[nodiscard]] QueueState compute_state(const PodEntry& pod) const;
  void set_state(PodEntry& pod, QueueState state);
  void start_delay(PodEntry& pod, QueueState state, Instant until);
  void end_delay(PodEntry& pod, RetryState& retry);

  std::vector<OrderedPodSet> buckets_;
  bool is_dry_run_;
  Random& random_;
  EnumArray<QueueState, std::size_t> sizes_;
  boost::unordered_flat_map<PodEntry*, RetryState, AddressHash, std::equal_to<>> retry_states_;
  Deadlines<Instant, PodEntry> delays_;
};

}  // namespace podgc
