#include "unit/planner_fixture.hpp"

namespace podgc::test {
namespace {

PodSpec make_running_pod(std::string name) {
  return pod(std::move(name), get_time_before_noon(24h));
}

TEST(NodeRulesTest, OrphanIsDueAfterQuarantineInAnyPhaseDespiteExemptions) {
  PlannerFixture fixture("nodeRules: true");
  fixture.list({ended("f"), ended("k").with_label("podgc/keep", "true"), make_running_pod("r"),
                ended("s", Cause::Succeeded), ended("held").with_finalizer().deleting(0, kNoon)});
  fixture.wait(39s);
  EXPECT_THAT(fixture.due(), IsEmpty());
  fixture.wait(1s);
  EXPECT_THAT(fixture.due(), ElementsAre("f orphaned", "k orphaned", "r orphaned", "s orphaned"));
}

TEST(NodeRulesTest, QuarantineEndsWhenNodeAppearsAndRestartsWhenItIsDeleted) {
  PlannerFixture fixture("nodeRules: true");
  fixture.observe(make_running_pod("r"));
  fixture.wait(30s);
  fixture.planner.nodes().observe({.name = "node-1"});
  fixture.wait(1h);
  fixture.planner.nodes().erase("node-1");
  fixture.wait(39s);
  EXPECT_THAT(fixture.due(), IsEmpty());
  fixture.wait(1s);
  EXPECT_THAT(fixture.due(), ElementsAre("r orphaned"));
  fixture.planner.nodes().observe({.name = "node-1"});
  EXPECT_THAT(fixture.due(), IsEmpty());
}

TEST(NodeRulesTest, OrphanDoesNotCountAgainstThreshold) {
  PlannerFixture fixture("{nodeRules: true, threshold: 1}");
  fixture.planner.nodes().observe({.name = "node-1"});
  fixture.list({ended("old"), ended("orphan", Cause::Failed, 1h).on("gone")});
  fixture.wait(kQuarantine);
  EXPECT_THAT(fixture.due(), ElementsAre("orphan orphaned"));
}

TEST(NodeRulesTest, UnscheduledPodIsDueOnlyIfTerminating) {
  PlannerFixture fixture("nodeRules: true");
  fixture.planner.nodes().observe({.name = "node-1"});
  fixture.list({ended("f").on("").deleting(30, kNoon), make_running_pod("r").on("").deleting(30, kNoon),
                make_running_pod("pending").on(""), make_running_pod("bound").deleting(30, kNoon)});
  fixture.wait(1h);
  EXPECT_THAT(fixture.due(), ElementsAre("f unscheduled", "r unscheduled"));
}

TEST(NodeRulesTest, OutOfServiceRequiresTerminatingPodTaintAndNotReadyNode) {
  PlannerFixture fixture("nodeRules: true");
  fixture.list({make_running_pod("terminating").deleting(30, kNoon), make_running_pod("staying")});
  for (const bool ready : {false, true}) {
    for (const bool tainted : {false, true}) {
      fixture.planner.nodes().observe({"node-1", ready, tainted});
      EXPECT_THAT(fixture.due(), testing::Conditional(!ready && tainted,
                                                      ElementsAre("terminating out-of-service"), IsEmpty()));
    }
  }
}

TEST(NodeRulesTest, AreDisabledByDefault) {
  PlannerFixture fixture("{}");
  fixture.list({make_running_pod("orphan"), make_running_pod("unscheduled").on("").deleting(30, kNoon)});
  fixture.wait(1h);
  EXPECT_THAT(fixture.due(), IsEmpty());
}

TEST(NodeRulesTest, NodeListUpdatesDuePodsOnCompletion) {
  PlannerFixture fixture("nodeRules: true");
  fixture.list({make_running_pod("saved").on("back"),
                make_running_pod("terminating").on("broken").deleting(30, kNoon)});
  NodeRules& nodes = fixture.planner.nodes();
  nodes.observe({.name = "broken"});
  fixture.wait(kQuarantine);
  EXPECT_THAT(fixture.due(), ElementsAre("saved orphaned"));
  nodes.begin_list();
  nodes.observe({.name = "back"});
  nodes.observe({"broken", false, true});
  nodes.end_list();
  EXPECT_THAT(fixture.due(), ElementsAre("terminating out-of-service"));
}

}  // namespace
}  // namespace podgc::test
