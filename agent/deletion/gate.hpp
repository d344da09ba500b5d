#pragma once

#include <vector>

#include "base/metric_list.hpp"
#include "model/deletion.hpp"
#include "model/shared_state.hpp"

namespace podgc {

// A set of the operation classes below.
using OperationMask = unsigned;

namespace operation {
inline constexpr OperationMask kDryRunReport = 1U << 0U;
inline constexpr OperationMask kNodeRule = 1U << 1U;
inline constexpr OperationMask kRetention = 1U << 2U;         // any step for a pod that no node rule deletes
inline constexpr OperationMask kNewAttempt = 1U << 3U;        // the first such step
inline constexpr OperationMask kWrite = 1U << 4U;             // the DELETE of such a pod
inline constexpr OperationMask kWriteOnOtherPods = 1U << 5U;  // that DELETE, if it depends on other pods
inline constexpr OperationMask kAttempts = kNodeRule | kRetention;
inline constexpr OperationMask kAll = kAttempts | kDryRunReport;
}  // namespace operation

struct GateInputs {
  Now now;
  bool is_stopping = false;
  bool may_write = false;  // false for a plan or a dry run
  bool is_approved = false;
  bool is_leader = false;
  bool is_cache_ready = false;  // and the policy has been evaluated for every pod
  bool is_history_healthy = false;
  bool has_state = false;
  bool is_policy_accepted = false;
  const SharedState::Pause* pause = nullptr;
  const SharedState::Candidate* candidate = nullptr;
  Instant backoff_end;
  Instant pods_fresh_time;
  Instant others_fresh_time;  // the earliest among podgc-state and the Namespaces
};

// The values of ActiveBlock::reason that have a meaning outside the gate.
namespace block_reason {
inline constexpr std::string_view kStandby = "standby";
inline constexpr std::string_view kPaused = "paused";
}  // namespace block_reason

// The blocks that come from podgc-state, and so apply to whichever agent leads.
[[nodiscard]] std::vector<ActiveBlock> get_cluster_wide_blocks(const GateInputs& inputs);
[[nodiscard]] bool is_cluster_wide(const ActiveBlock& block);

// Decides whether an operation may run. Its table has every reason not to delete.
class DeletionGate {
 public:
  // The pointers in `inputs` must stay valid until the next call.
  void update(const GateInputs& inputs);

  [[nodiscard]] bool allows_operation(OperationMask operations) const { return (blocked_ & operations) == 0; }
  [[nodiscard]] bool cancels_operation(OperationMask operations) const {
    return (cancelled_ & operations) != 0;
  }

  // Records that an attempt waits only for the gate. It waits for freshness only if nothing else blocks it.
  void add_waiting(OperationMask operations) {
    waiting_ |= allows_operation(operations & operation::kAttempts) ? operations & blocked_ : 0;
  }
  void clear_waiting() { waiting_ = 0; }
  [[nodiscard]] bool has_waiting(OperationMask operations) const { return (waiting_ & operations) != 0; }

  [[nodiscard]] const GateInputs& get_inputs() const { return inputs_; }
  [[nodiscard]] std::vector<ActiveBlock> get_blocks() const;
  // The blocks that come from a pause or the policy, and not from an error or the agent's role.
  [[nodiscard]] std::vector<ActiveBlock> get_policy_blocks() const;
  void collect_metrics(MetricList& metrics) const;

 private:
  GateInputs inputs_;
  OperationMask blocked_ = ~0U;
  OperationMask cancelled_ = 0;
  OperationMask waiting_ = 0;
};

}  // namespace podgc
