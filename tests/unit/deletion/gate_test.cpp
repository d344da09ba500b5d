#include "deletion/gate.hpp"

#include "unit/checks.hpp"

namespace podgc::test {
namespace {

constexpr GateInputs kWorking{.now = {kStart},
                              .may_write = true,
                              .is_approved = true,
                              .is_leader = true,
                              .is_cache_ready = true,
                              .is_history_healthy = true,
                              .has_state = true,
                              .is_policy_accepted = true,
                              .pods_fresh_time = kStart,
                              .others_fresh_time = kStart};

DeletionGate make_gate(const auto& change) {
  GateInputs inputs = kWorking;
  change(inputs);
  DeletionGate gate;
  gate.update(inputs);
  return gate;
}

std::vector<std::string> get_reasons(const DeletionGate& gate) {
  std::vector<std::string> names;
  for (const ActiveBlock& block : gate.get_blocks()) names.push_back(block.reason);
  return names;
}

TEST(DeletionGateTest, BlocksUntilFirstUpdate) {
  EXPECT_FALSE(DeletionGate().allows_operation(operation::kNodeRule));
  const DeletionGate gate = make_gate([](GateInputs&) {});
  EXPECT_TRUE(gate.allows_operation(~0U));
  EXPECT_THAT(get_reasons(gate), IsEmpty());
}

TEST(DeletionGateTest, ListsEveryReasonAndCancelsOnlyForPersistentOnes) {
  const DeletionGate unsynced = make_gate([](GateInputs& inputs) { inputs.is_cache_ready = false; });
  EXPECT_FALSE(unsynced.allows_operation(operation::kNodeRule) ||
               unsynced.cancels_operation(operation::kAll));
  const DeletionGate standby =
      make_gate([](GateInputs& inputs) { inputs.is_cache_ready = inputs.is_leader = false; });
  EXPECT_TRUE(standby.cancels_operation(operation::kNodeRule));
  EXPECT_THAT(get_reasons(standby), ElementsAre("standby", "no_view"));
}

TEST(DeletionGateTest, AllowsNodeRulesWithoutHistoryAndOnlyReportsInDryRun) {
  const DeletionGate without_history =
      make_gate([](GateInputs& inputs) { inputs.is_history_healthy = false; });
  EXPECT_TRUE(without_history.allows_operation(operation::kNodeRule) &&
              !without_history.allows_operation(operation::kNewAttempt));
  const DeletionGate dry = make_gate([](GateInputs& inputs) { inputs.may_write = false; });
  EXPECT_TRUE(dry.allows_operation(operation::kDryRunReport) && !dry.allows_operation(operation::kNodeRule) &&
              !dry.allows_operation(operation::kRetention));
}

TEST(DeletionGateTest, ExpiresFreshnessAfter3SecondsAndReportsItOnlyWhileAttemptWaits) {
  EXPECT_TRUE(make_gate([](GateInputs& inputs) {
                inputs.pods_fresh_time = inputs.now.local - 2999ms;
              }).allows_operation(operation::kWriteOnOtherPods));
  DeletionGate gate = make_gate([](GateInputs& inputs) { inputs.pods_fresh_time = inputs.now.local - 3s; });
  EXPECT_TRUE(gate.allows_operation(operation::kRetention) &&
              !gate.allows_operation(operation::kRetention | operation::kWriteOnOtherPods));
  EXPECT_THAT(get_reasons(gate), IsEmpty());
  gate.add_waiting(operation::kRetention | operation::kWriteOnOtherPods);
  EXPECT_THAT(get_reasons(gate), ElementsAre("unproven"));
}

TEST(DeletionGateTest, AllowsOnlyNodeRulesInPauseAndNothingWithoutState) {
  const SharedState::Pause pause{"id", "incident", kNoon};
  const DeletionGate paused = make_gate([&](GateInputs& inputs) { inputs.pause = &pause; });
  EXPECT_TRUE(paused.allows_operation(operation::kNodeRule) &&
              paused.cancels_operation(operation::kRetention));
  EXPECT_EQ(paused.get_blocks().at(0).message, "deletions are paused until 2026-01-01T12:00:00Z: incident");
  EXPECT_EQ(paused.get_policy_blocks(), paused.get_blocks());
  EXPECT_THAT(make_gate([](GateInputs& inputs) {
                inputs.is_cache_ready = inputs.is_leader = false;
              }).get_policy_blocks(),
              IsEmpty());
  EXPECT_FALSE(
      make_gate([](GateInputs& inputs) { inputs.has_state = false; }).allows_operation(operation::kNodeRule));
}

}  // namespace
}  // namespace podgc::test
