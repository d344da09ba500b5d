#include "unit/controller_fixture.hpp"

namespace podgc::test {
namespace {

constexpr std::string_view kDeleteAllConfig = "rules: [{name: all, ttl: 1h}]";

using DispatcherTest = ControllerFixture;

TEST_F(DispatcherTest, SendsOneRequestPerPodAfterItsIntentIsSynced) {
  pods = {ended("succeeded", Cause::Succeeded), ended("evicted", Cause::Evicted)};
  start_controller(kDeleteAllConfig);
  run_for(1s);
  EXPECT_THAT(journal.take_summaries(), ElementsAre("ending evicted", "intent evicted", "intent succeeded"));
  EXPECT_THAT(pod_requests, IsEmpty());

  journal.sync_lines();
  run_for(0s);
  EXPECT_EQ(respond(make_pod_response(pods[1])), "DELETE evicted");
  EXPECT_EQ(respond(make_pod_response(pods[0])), "DELETE succeeded");
  EXPECT_THAT(journal.take_summaries(),
              ElementsAre("evidence evicted", "outcome evicted", "evidence succeeded", "outcome succeeded"));
  EXPECT_THAT(pod_requests, IsEmpty());
}

TEST_F(DispatcherTest, CancelsQueuedDeleteWhenPodChanges) {
  pods = {ended("p", Cause::Succeeded)};
  start_controller(kDeleteAllConfig);
  journal.sync_lines();
  run_for(0s);
  pods[0].labels["podgc/keep"] = "true";
  send_event("MODIFIED", pods[0]);
  EXPECT_EQ(respond(make_pod_response(pods[0])), "(cancelled) p");
  run_for(10s);
  EXPECT_THAT(pod_requests, IsEmpty());
  EXPECT_THAT(journal.text, HasSubstr(R"("outcome":"changed")"));
}

TEST_F(DispatcherTest, CancelsQueuedDeleteWhenStopping) {
  pods = {ended("p", Cause::Succeeded)};
  start_controller(kDeleteAllConfig);
  journal.sync_lines();
  run_for(0s);
  controller->stop(now);
  EXPECT_EQ(respond(make_pod_response(pods[0])), "(cancelled) p");
  journal.sync_lines();
  run_for(0s);
  EXPECT_EQ(controller->get_status().phase, ControllerPhase::Stopped);
}

TEST_F(DispatcherTest, LimitsRequestsInFlight) {
  pods = make_pods(ended("p", Cause::Succeeded), 100);
  start_controller(kDeleteAllConfig);
  run_for(500ms);
  journal.sync_lines();
  run_for(0s);
  EXPECT_EQ(pod_requests.size(), RateLimiter::kMaxInFlight);
  respond(make_pod_response(pods[0]));
  EXPECT_EQ(pod_requests.size(), RateLimiter::kMaxInFlight);
}

TEST_F(DispatcherTest, RetriesFailedDeleteWithoutSecondIntent) {
  pods = {ended("p", Cause::Succeeded)};
  start_controller(kDeleteAllConfig);
  journal.sync_lines();
  run_for(0s);
  EXPECT_EQ(respond({.code = 500}), "DELETE p");
  EXPECT_THAT(pod_requests, IsEmpty());
  run_for(2s);
  EXPECT_EQ(respond(make_pod_response(pods[0])), "DELETE p");
  EXPECT_THAT(journal.take_summaries(), ElementsAre("intent p", "evidence p", "outcome p"));
}

TEST_F(DispatcherTest, StartsNoAttemptWhileHistoryIsDegraded) {
  pods = {ended("p", Cause::Succeeded)};
  health.set_degraded(condition::kHistory, "the disk is full");
  start_controller(kDeleteAllConfig);
  run_for(10s);
  EXPECT_THAT(journal.take_summaries(), IsEmpty());
  health.set_healthy(condition::kHistory);
  run_for(0s);
  EXPECT_THAT(journal.take_summaries(), ElementsAre("intent p"));
}

}  // namespace
}  // namespace podgc::test
