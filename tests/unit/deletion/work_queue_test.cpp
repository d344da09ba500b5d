#include "deletion/work_queue.hpp"

#include "deletion/in_flight_limiter.hpp"
#include "unit/planner_fixture.hpp"

namespace podgc::test {
namespace {

class WorkQueueTest : public testing::Test, protected PlannerFixture {
 protected:
  WorkQueueTest() : PlannerFixture("{nodeRules: true, rules: [{name: all, max: 0}]}") {
    planner.nodes().observe({.name = "node-1"});
    list(pods);
  }

  void TearDown() override { queue.audit(planner.index()); }

  void attempt_deletion(const PodSpec& spec, const ApiResult& result) {
    PodEntry& pod = record(spec.name);
    queue.begin_attempt(pod);
    queue.end_attempt(pod, {make_deletion_target(pod, planner), result}, true, now.local);
  }

  [[nodiscard]] QueueState get_state(const PodSpec& spec) const { return record(spec.name).queue_state; }

  Random random{1};
  WorkQueue queue{DeletionOrder(planner.policy()), false, random};
  std::vector<PodSpec> pods{ended("old", Cause::Failed, 9h), ended("new", Cause::Failed, 1h)};

 private:
  void requeue(PodEntry& pod) override { queue.requeue(pod); }
  void dequeue(PodEntry& pod) override { queue.dequeue(pod); }
  void on_pod_changed(PodEntry& pod, const PodChange& /*change*/) override { queue.on_change(pod); }
  void on_pod_removed(PodEntry& pod) override { queue.forget(pod); }
};

TEST_F(WorkQueueTest, SeparatesNodeRulesNewPodsAndRetries) {
  observe(pod("unscheduled").on("").deleting(30));
  EXPECT_EQ(queue.get_first_pod(QueueState::HighPriority)->name(), "unscheduled");
  EXPECT_EQ(queue.get_first_pod(QueueState::Ready)->name(), "old");
  attempt_deletion(pods[0], std::unexpected(ApiError{ApiError::Kind::Failed}));
  EXPECT_EQ(queue.get_first_pod(QueueState::Retry), nullptr);
  queue.advance(queue.get_next_deadline());
  EXPECT_EQ(queue.get_first_pod(QueueState::Retry)->name(), "old");
  EXPECT_EQ(queue.get_first_pod(QueueState::Ready)->name(), "new");
}

TEST_F(WorkQueueTest, DelaysRefusedPodUntilLabelsOrStatusChange) {
  const ApiResult refusal = std::unexpected(ApiError{.kind = ApiError::Kind::Denied, .denied_by = "guard"});
  attempt_deletion(pods[0], refusal);
  EXPECT_TRUE(queue.is_repeat(record("old"), refusal));
  EXPECT_GE(queue.get_next_deadline(), now.local + 10s);
  pods[0].version = 2;
  pods[0].annotations["note"] = "new";
  observe(pods[0]);
  EXPECT_EQ(get_state(pods[0]), QueueState::Refused);
  pods[0].version = 3;
  observe(pods[0].with_label("guard", "off"));
  EXPECT_EQ(get_state(pods[0]), QueueState::Ready);
}

TEST_F(WorkQueueTest, ReportsDeletionThatWatchDoesNotShow) {
  for (const PodSpec& spec : pods) attempt_deletion(spec, {});
  EXPECT_EQ(get_state(pods[0]), QueueState::Delayed);
  planner.erase("default", "new");
  EXPECT_EQ(queue.advance(now.local + 9s), nullptr);
  EXPECT_EQ(queue.advance(now.local + 10s), &record("old"));
}

TEST(InFlightLimiterTest, DistinguishesStalledWebhookFromSlowLink) {
  InFlightLimiter window;
  window.add_request(1, 7, true, kStart);
  window.add_request(2, 8, true, kStart);
  window.add_request(3, 8, true, kStart);
  window.add_request(4, 9, false, kStart);
  window.remove_request(3, true, kStart + 900ms);

  PollContext context(kStart + 1s);
  const InFlightLimiter::Load load = window.get_load(context);
  EXPECT_THAT(load.stalled_groups, ElementsAre(7));
  EXPECT_TRUE(load.has_capacity(1, false)) << "overdue requests do not count against the limit";
  EXPECT_EQ(context.get_next_deadline(), kStart + 1900ms);
}

}  // namespace
}  // namespace podgc::test
