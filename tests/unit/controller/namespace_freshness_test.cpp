#include "unit/controller_fixture.hpp"

namespace podgc::test {
namespace {

class NamespaceFreshnessTest : public ControllerFixture {
 protected:
  void make_pod_due() {
    pods.push_back(ended("p", Cause::Succeeded));
    send_event("ADDED", pods.back());
    run_for(0s);
    journal.sync_lines();
    run_for(0s);
  }

  void start_and_idle() {
    start_controller("{minAge: 0s, rules: [{name: all, max: 0}]}");
    run_for(30s);
  }

  void send_namespace_event() {
    controller->on_body(watches.at("namespaces"),
                        encode_watch_frame("MODIFIED", wrap_in_envelope("Namespace", encode(namespaces[0]))),
                        now);
  }
};

TEST_F(NamespaceFreshnessTest, ListsNamespacesOnlyWhileDeletionIsPending) {
  start_and_idle();
  EXPECT_EQ(namespace_check_count, 0U);
  make_pod_due();
  EXPECT_EQ(namespace_check_count, 1U);
  EXPECT_EQ(controller->get_namespace_freshness().get_fresh_time(), now);
  EXPECT_EQ(respond(make_pod_response(pods[0])), "DELETE p");
}

TEST_F(NamespaceFreshnessTest, BlocksDeletionUntilWatchDeliversChangeThatListShows) {
  start_and_idle();
  namespaces[0].version = ++revision;
  make_pod_due();
  EXPECT_THAT(pod_requests, IsEmpty());
  EXPECT_THAT(controller->get_gate().get_blocks(),
              ElementsAre(testing::Field(&ActiveBlock::reason, "unproven_state")));

  send_namespace_event();
  run_for(1s);
  EXPECT_EQ(respond(make_pod_response(pods[0])), "DELETE p");
}

TEST_F(NamespaceFreshnessTest, KeepsPodWhoseNamespaceWasLabelledDuringWatchLag) {
  start_and_idle();
  namespaces[0].labels["podgc/keep"] = "true";
  namespaces[0].version = ++revision;
  make_pod_due();
  send_namespace_event();
  run_for(10s);
  EXPECT_THAT(pod_requests, IsEmpty());
  EXPECT_THAT(journal.take_summaries(), ElementsAre("intent p", "outcome p"));
}

}  // namespace
}  // namespace podgc::test
