#include "unit/planner_fixture.hpp"

namespace podgc::test {
namespace {

TEST(ThresholdTest, PassesUpstreamTestCases) {
  const auto get_due_initials = [](std::string_view kinds, int threshold) {
    PlannerFixture fixture(std::format("threshold: {}", threshold));
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      const PodSpec spec = pod(std::string(1, "abc"[i]), get_time_before_noon(24h - (i * 1h)));
      fixture.observe(spec.with_state(kinds[i]));
    }
    std::string names;
    for (const std::string& line : fixture.due()) names += line[0];
    return names;
  };
  EXPECT_EQ(get_due_initials("FSF", 1), "ab");
  for (const int threshold : {0, -1, 5}) EXPECT_EQ(get_due_initials("FS", threshold), "");
  EXPECT_EQ(get_due_initials("FS", 1), "a");
  EXPECT_EQ(get_due_initials("RSF", 1), "b");
  EXPECT_EQ(get_due_initials("FSE", 1), "ca");
  EXPECT_EQ(get_due_initials("RSE", 1), "c");
}

TEST(ThresholdTest, BreaksTiesByNameThenNamespace) {
  PlannerFixture fixture("threshold: 1");
  fixture.list({ended("b").in("a"), ended("a").in("z"), ended("a").in("y")});
  const auto plan = fixture.planner.plan();
  ASSERT_EQ(plan.size(), 2U);
  EXPECT_EQ(plan[0]->ns.text(), "y");
  EXPECT_EQ(plan[1]->ns.text(), "z");
}

TEST(ThresholdTest, SelectsByPhaseNotByReason) {
  PlannerFixture fixture("rules: [{name: all, max: 0}]");
  for (const char* phase : {"Running", "Pending", "Unknown", "", "failed"}) {
    PodSpec spec = ended(std::format("p{}", phase), Cause::Evicted);
    spec.phase = phase;
    fixture.observe(spec);
  }
  EXPECT_THAT(fixture.due(), IsEmpty());
}

TEST(ThresholdTest, SchedulesNoWakeupUnlessExceeded) {
  PlannerFixture fixture("threshold: 3");
  fixture.list(make_pods(ended("young", Cause::Evicted, 10s), 3));
  EXPECT_EQ(fixture.planner.get_next_deadline(), kNever);
}

TEST(DeletionOrderTest, ByFinishTimeKeepsLongJobThatJustFinished) {
  const std::vector pods{ended("a", Cause::Succeeded, 72h).with_finish_time(get_time_before_noon(5min)),
                         ended("b", Cause::Succeeded, 1h).with_finish_time(get_time_before_noon(50min))};
  for (const auto& [order, first] : {std::pair("finished", "b threshold"), {"created", "a threshold"}}) {
    PlannerFixture fixture(std::format("{{threshold: 1, order: {}}}", order));
    fixture.list(pods);
    EXPECT_THAT(fixture.due(), ElementsAre(first));
  }
}

TEST(DeletionOrderTest, FollowsDeleteFirst) {
  PlannerFixture fixture("{threshold: 1, deleteFirst: [rejected, shutdown]}");
  fixture.list({ended("e", Cause::Evicted, 1h), ended("s", Cause::Shutdown, 2h),
                ended("r", Cause::Rejected, 1h), ended("f", Cause::Failed, 9h)});
  EXPECT_THAT(fixture.due(), ElementsAre("r threshold", "s threshold", "f threshold"));
}

TEST(MinAgeTest, DelaysExcessPodAndSelectsNoSubstitute) {
  PlannerFixture fixture("threshold: 1");
  fixture.list({ended("job", Cause::Succeeded), ended("new", Cause::Evicted, 2s)});
  EXPECT_EQ(fixture.planner.get_next_deadline(), kStart + 58s);
  fixture.wait(57s);
  EXPECT_THAT(fixture.due(), IsEmpty());
  fixture.wait(1s);
  EXPECT_THAT(fixture.due(), ElementsAre("new threshold"));
  fixture.planner.erase("default", "job");
  EXPECT_THAT(fixture.due(), IsEmpty()) << "the count is back at the threshold";
}

TEST(FinishTimeTest, IsWatchEventTimeRegardlessOfKubeletClock) {
  PlannerFixture fixture("{}");
  PodSpec spec = ended("p");
  fixture.observe(spec, EventSource::Watch);
  fixture.wait(10min);
  ++spec.version;
  fixture.observe(spec.with_label("a", "b"), EventSource::Watch);
  fixture.observe(spec, EventSource::List);
  EXPECT_EQ(fixture.record("p").attributes->finished, kNoon);
}

TEST(FinishTimeTest, InFutureIsClampedToFirstObservation) {
  PlannerFixture fixture("rules: [{name: all, max: 0}]");
  const PodSpec spec = ended("p").with_finish_time(get_time_before_noon(-24h * 400));
  fixture.observe(spec);
  fixture.wait(59s);
  fixture.observe(spec);
  EXPECT_THAT(fixture.due(), IsEmpty());
  fixture.wait(1s);
  EXPECT_THAT(fixture.due(), ElementsAre("p max"));
}

TEST(ExemptionTest, ExemptPodsAreNeitherCountedNorSelected) {
  PodSpec mirror = ended("mirror");
  mirror.annotations["kubernetes.io/config.mirror"] = "hash";
  PodSpec annotated = ended("annotated");
  annotated.annotations["podgc/keep"] = " TRUE ";
  const std::vector pods{mirror,
                         annotated,
                         ended("labelled").with_label("podgc/keep", "True"),
                         ended("graceful").deleting(30, kNoon),
                         ended("held").with_finalizer().deleting(0, get_time_before_noon(72h)),
                         ended("plain", Cause::Failed, 1h).with_label("podgc/keep", "false")};
  PlannerFixture honouring("threshold: 1");
  honouring.list(pods);
  EXPECT_THAT(honouring.due(), IsEmpty());
  EXPECT_EQ(honouring.planner.retention().get_threshold_pod_count(), 1U);
  EXPECT_EQ(honouring.planner.get_terminated_count(), pods.size());

  PlannerFixture ignoring("{threshold: 1, honorKeep: false}");
  ignoring.list(pods);
  EXPECT_THAT(ignoring.due(), ElementsAre("annotated threshold", "labelled threshold"));
}

TEST(IncompleteDeletionTest, IsDueAfterFiveSecondsUnlessKept) {
  PlannerFixture fixture("threshold: 0");
  fixture.list({ended("incomplete").deleting(0, kNoon),
                ended("kept").with_label("podgc/keep", "true").deleting(0, kNoon),
                pod("live", get_time_before_noon(1h)).deleting(0, kNoon)});
  fixture.wait(4s);
  EXPECT_THAT(fixture.due(), IsEmpty());
  fixture.wait(1s);
  EXPECT_THAT(fixture.due(), ElementsAre("incomplete stranded"));
}

TEST(RuleTest, MaxPerNamespaceAffectsOnlyNamespaceOverLimit) {
  PlannerFixture fixture("rules: [{name: each, max: 10, per: namespace}]");
  fixture.list(make_pods(ended("e", Cause::Evicted).in("noisy"), 100));
  fixture.observe(ended("job", Cause::Failed, 99h).in("quiet"));
  EXPECT_THAT(fixture.due(), AllOf(testing::SizeIs(90), Each(StartsWith("e-"))));
}

TEST(RuleTest, MaxPerOwnerSeparatesNamespacesAndOwnerlessPods) {
  PlannerFixture fixture("rules: [{name: each, max: 1, per: owner}]");
  fixture.list({ended("a").owned_by("Job", "j"), ended("b").owned_by("Job", "j"),
                ended("c").in("other").owned_by("Job", "j"), ended("d"), ended("e")});
  EXPECT_THAT(fixture.due(), ElementsAre("a max"));
}

TEST(RuleTest, DuePodDoesNotCountAgainstLaterLimits) {
  PlannerFixture fixture("{threshold: 1, rules: [{name: r, ttl: 10h, max: 2}]}");
  fixture.list({ended("a", Cause::Failed, 11h), ended("b", Cause::Failed, 4h), ended("c", Cause::Failed, 3h),
                ended("d", Cause::Failed, 2h)});
  EXPECT_THAT(fixture.due(), ElementsAre("a ttl", "b max", "c threshold"));
  EXPECT_EQ(fixture.planner.get_next_deadline(), kStart + 6h);
}

TEST(RuleTest, KeepAppliesAtAnyPositionAndOtherwiseFirstMatchWins) {
  PlannerFixture fixture(R"(rules:
    - {name: trial, max: 0, dryRun: true}
    - {name: lenient, match: {ownerKinds: [Job]}, max: 9}
    - {name: strict, max: 0}
    - {name: db, match: {labels: db}, keep: unlessEvicted})");
  fixture.list({ended("job").owned_by("Job", "j"), ended("db").with_label("db", "1"),
                ended("lost", Cause::Evicted).with_label("db", "1"), ended("other")});
  EXPECT_THAT(fixture.due(), ElementsAre("lost max", "other max"));
  EXPECT_TRUE(fixture.record("job").dry_run_state->due);
  EXPECT_FALSE(fixture.record("db").dry_run_state->due);
}

TEST(PlannerTest, NewRulesMakeNothingDueUntilPodsAreReevaluated) {
  PlannerFixture fixture("rules: [{name: all, max: 0}]");
  const std::vector pods{ended("a").with_label("db", "1"), ended("b")};
  fixture.list(pods);
  fixture.planner.set_policy(
      parse_policy("rules: [{name: all, max: 0}, {name: db, match: {labels: db}, keep: always}]"));
  EXPECT_THAT(fixture.due(), IsEmpty());
  EXPECT_FALSE(fixture.planner.is_evaluated());
  fixture.list(pods);
  EXPECT_TRUE(fixture.planner.is_evaluated());
  EXPECT_THAT(fixture.due(), ElementsAre("b max"));
}

TEST(PlannerTest, FrozenPlanCanOnlyShrink) {
  PlannerFixture fixture("threshold: 1");
  fixture.list({ended("a"), ended("b"), ended("c")});
  fixture.planner.freeze();
  fixture.list({ended("d"), ended("a")});
  EXPECT_THAT(fixture.due(), ElementsAre("b threshold")) << "the recreated pod a has a new uid";
}

TEST(PlannerTest, UsesOneEvaluationTimeWhenServerClockStepsBack) {
  PlannerFixture fixture("rules: [{name: all, ttl: 1d}]");
  fixture.observe(ended("before"));
  fixture.now.server -= 1ms;
  fixture.wait(0s);
  fixture.observe(ended("after"));
  EXPECT_THAT(fixture.due(), ElementsAre("after ttl", "before ttl"));
  fixture.now.server -= 1s;
  fixture.wait(0s);
  EXPECT_THAT(fixture.due(), IsEmpty());
}

}  // namespace
}  // namespace podgc::test
