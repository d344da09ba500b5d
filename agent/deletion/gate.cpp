#include "deletion/gate.hpp"

#include <algorithm>
#include <format>

#include "cache/freshness.hpp"

namespace podgc {
namespace {

struct BlockCondition {
  enum class Kind : std::uint8_t {
    Routine,      // part of normal operation, and reported only while an attempt waits for it
    Suspend,      // running attempts wait for its end
    Cancel,       // running attempts are cancelled
    ClusterWide,  // like Cancel, but for every agent, and logged
  };

  std::string_view reason;
  Kind kind;
  OperationMask operations;
  bool (*applies)(const GateInputs& inputs);
  std::string_view message;
  std::string (*describe)(const GateInputs& inputs) = nullptr;  // in place of `message`
};

std::string describe_pause(const GateInputs& inputs) {
  return std::format("deletions are paused until {}{}{}", format_rfc3339(inputs.pause->until),
                     inputs.pause->reason.empty() ? "" : ": ", inputs.pause->reason);
}

std::string describe_delayed_policy(const GateInputs& inputs) {
  return std::format("{}, and waits until {}. Correct the config, or accept it with podgc resume",
                     describe_candidate(*inputs.candidate), format_rfc3339(inputs.candidate->until));
}

constexpr auto kBlockConditions = [] {
  using namespace operation;
  using enum BlockCondition::Kind;
  using In = const GateInputs&;
  // clang-format off: a row for each condition
  return std::to_array<BlockCondition>({
      {"stopping", Cancel, operation::kAll, [](In in) { return in.is_stopping; }, "the agent is stopping"},
      {"dry_run", Cancel, kAttempts, [](In in) { return !in.may_write; }, "this is a dry run"},
      {"approval", Cancel, operation::kAll, [](In in) { return !in.is_approved; }, "the sweep has not been confirmed"},
      {block_reason::kStandby, Cancel, operation::kAll, [](In in) { return !in.is_leader; }, "the agent does not hold the Lease"},
      {block_reason::kPaused, ClusterWide, kRetention, [](In in) { return in.pause != nullptr; }, "", describe_pause},
      {"brake", ClusterWide, kRetention, [](In in) { return in.candidate != nullptr; }, "", describe_delayed_policy},
      {"new_policy", Cancel, kRetention,
       [](In in) { return in.is_leader && in.has_state && !in.is_policy_accepted && in.candidate == nullptr; },
       "the agent is comparing its policy with the accepted one"},
      {"no_state", Suspend, kAttempts, [](In in) { return !in.has_state; }, "the ConfigMap podgc-state is unreadable or invalid"},
      {"no_view", Suspend, operation::kAll, [](In in) { return !in.is_cache_ready; }, "the cache of the cluster is incomplete"},
      {"backing_off", Suspend, kAttempts, [](In in) { return in.now.local < in.backoff_end; },
       "the API server throttles or fails the agent's requests"},
      {"history", Suspend, kNewAttempt, [](In in) { return !in.is_history_healthy; }, "the history cannot be written"},
      {"unproven_state", Routine, kWrite, [](In in) { return in.now.local >= in.others_fresh_time + kMaxStaleness; },
       "waiting for a read of ConfigMap podgc-state and of the Namespaces that is less than 3s old"},
      {"unproven", Routine, kWriteOnOtherPods, [](In in) { return in.now.local >= in.pods_fresh_time + kMaxStaleness; },
       "waiting for confirmation that the pod cache was current within the last 3s"},
  });
  // clang-format on
}();

std::vector<ActiveBlock> find_blocks(const GateInputs& inputs, const auto& predicate) {
  std::vector<ActiveBlock> blocks;
  for (const BlockCondition& row : kBlockConditions) {
    if (predicate(row) && row.applies(inputs))
      blocks.push_back({std::string(row.reason),
                        row.describe != nullptr ? row.describe(inputs) : std::string(row.message)});
  }
  return blocks;
}

}  // namespace

std::vector<ActiveBlock> get_cluster_wide_blocks(const GateInputs& inputs) {
  return find_blocks(inputs,
                     [](const BlockCondition& row) { return row.kind == BlockCondition::Kind::ClusterWide; });
}

bool is_cluster_wide(const ActiveBlock& block) {
  return std::ranges::any_of(kBlockConditions, [&](const BlockCondition& row) {
    return row.reason == block.reason && row.kind == BlockCondition::Kind::ClusterWide;
  });
}

void DeletionGate::update(const GateInputs& inputs) {
  inputs_ = inputs;
  blocked_ = cancelled_ = 0;
  for (const BlockCondition& row : kBlockConditions) {
    if (!row.applies(inputs)) continue;
    blocked_ |= row.operations;
    if (row.kind >= BlockCondition::Kind::Cancel) cancelled_ |= row.operations;
  }
  waiting_ &= blocked_;
}

std::vector<ActiveBlock> DeletionGate::get_blocks() const {
  return find_blocks(inputs_, [&](const BlockCondition& row) {
    return row.kind != BlockCondition::Kind::Routine || has_waiting(row.operations);
  });
}

std::vector<ActiveBlock> DeletionGate::get_policy_blocks() const {
  return find_blocks(inputs_,
                     [](const BlockCondition& row) { return row.operations == operation::kRetention; });
}

void DeletionGate::collect_metrics(MetricList& metrics) const {
  const std::vector<ActiveBlock> blocks = get_blocks();
  Metric& held = metrics.add_gauge("podgc_held", "1 while this reason keeps the agent from deleting.");
  for (const BlockCondition& row : kBlockConditions)
    held.add({{"reason", row.reason}}, std::ranges::count(blocks, row.reason, &ActiveBlock::reason));

  metrics.add_gauge("podgc_pause_end_timestamp_seconds", "When the pause ends; 0 if there is none.")
      .set(inputs_.pause != nullptr ? inputs_.pause->until.time_since_epoch().count() : 0);
  metrics.add_gauge("podgc_brake_pods", "Pods that the policy at the brake would newly make due.")
      .set(inputs_.candidate != nullptr ? inputs_.candidate->pods : 0);
  metrics
      .add_gauge("podgc_brake_end_timestamp_seconds",
                 "When the policy at the brake is accepted; 0 if there is none.")
      .set(inputs_.candidate != nullptr ? inputs_.candidate->until.time_since_epoch().count() : 0);
}

}  // namespace podgc
