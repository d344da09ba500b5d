#include "cli/explanation.hpp"
#include "support/files.hpp"
#include "unit/planner_fixture.hpp"

namespace podgc::test {
namespace {

using testing::Contains;
using testing::UnorderedElementsAre;

constexpr std::string_view kDeleteAll = "rules: [{name: all, max: 0}]\n";

std::string explain_pod(const PlannerFixture& fixture, std::string_view name) {
  const PodEntry& record = fixture.record(name);
  return describe_verdict(fixture.planner.get_retention_status(record), record, fixture.planner);
}

TEST(NeededPodsTest, WaitForLiveSiblingsThenForGracePeriod) {
  PlannerFixture fixture(kDeleteAll);
  const auto add_to_gang = [](const PodSpec& spec) { return spec.owned_by("MPIJob", "train"); };
  fixture.list({add_to_gang(ended("done", Cause::Succeeded)), add_to_gang(ended("evicted", Cause::Evicted)),
                add_to_gang(pod("live", kNoon)), ended("job-done").owned_by("Job", "j"),
                pod("job-live", kNoon).owned_by("Job", "j")});
  EXPECT_THAT(fixture.due(), ElementsAre("evicted max", "job-done max"));
  fixture.planner.erase("default", "live");
  fixture.wait(1h - 1s);
  EXPECT_EQ(explain_pod(fixture, "done"),
            "Retained: it is needed: MPIJob/train may not have processed it yet: its last pod terminated "
            "less than 1h ago. The exemption expires at 2026-01-01T13:00:00Z, in 1s.");
  fixture.wait(1s);
  EXPECT_THAT(fixture.due(), Contains("done max"));
}

TEST(NeededPodsTest, GracePeriodIsOverriddenOnlyByRuleMinAgeOrFlag) {
  const auto is_due = [](const Policy& policy) {
    PlannerFixture fixture(policy);
    fixture.observe(ended("task", Cause::Succeeded, 70s).owned_by("TaskRun", "build"));
    return !fixture.due().empty();
  };
  const TempDirectory files;
  EXPECT_FALSE(is_due(parse_policy(kDeleteAll)));
  EXPECT_FALSE(is_due(parse_policy(std::format("{}minAge: 0s", kDeleteAll))));
  EXPECT_TRUE(is_due(parse_policy(std::format("{}controllerGracePeriod: 70s", kDeleteAll))));
  EXPECT_TRUE(is_due(parse_policy(std::format("{}maxKeep: 70s", kDeleteAll))));
  EXPECT_TRUE(is_due(parse_policy(std::format("{}waitForSiblings: false", kDeleteAll))));
  EXPECT_TRUE(is_due(parse_policy("rules: [{name: all, max: 0, minAge: 1m}]")));
  EXPECT_TRUE(is_due(
      load_settings({.config = files.write("c.yaml", kDeleteAll), .values = {{"minAge", "1m"}}}).policy));
}

TEST(NeededPodsTest, UnreadLabelProtectsForAtMostOneDay) {
  PlannerFixture fixture(kDeleteAll);
  const PodSpec argo =
      ended("argo", Cause::Evicted, 23h).with_label("workflows.argoproj.io/completed", "false");
  const PodSpec airflow =
      ended("airflow", Cause::Succeeded, 23h).with_label("kubernetes_pod_operator", "True");
  fixture.list({argo, airflow});
  EXPECT_THAT(fixture.due(), IsEmpty());
  EXPECT_EQ(explain_pod(fixture, "airflow"),
            "Retained: it is needed: its label kubernetes_pod_operator=True indicates that Airflow has not "
            "processed it "
            "yet. The exemption expires at 2026-01-01T13:00:00Z at the latest, in 1h.");
  fixture.observe(airflow.with_label("already_checked", "True"));
  EXPECT_THAT(fixture.due(), ElementsAre("airflow max"));
  fixture.wait(1h);
  EXPECT_THAT(fixture.due(), ElementsAre("argo max", "airflow max"));
}

TEST(NeededPodsTest, FailedDaemonSetPodIsKeptForTwentyMinutes) {
  PlannerFixture fixture(kDeleteAll);
  fixture.list({ended("rejected", Cause::Rejected, 19min).owned_by("DaemonSet", "logs"),
                ended("succeeded", Cause::Succeeded, 19min).owned_by("DaemonSet", "logs")});
  EXPECT_THAT(fixture.due(), ElementsAre("succeeded max"));
  EXPECT_THAT(explain_pod(fixture, "rejected"),
              HasSubstr("DaemonSet/logs deletes it itself, after a backoff"));
  fixture.wait(1min);
  EXPECT_THAT(fixture.due(), Contains("rejected max"));
}

TEST(NeededPodsTest, AreOrderedLastUntilSiblingsWereWatchedForMinAge) {
  PlannerFixture fixture(kDeleteAll);
  fixture.list({ended("worker", Cause::Failed, 48h).owned_by("MPIJob", "train"), ended("plain")});
  fixture.planner.end_list();
  EXPECT_THAT(fixture.due(), ElementsAre("plain max", "worker max"));
  EXPECT_EQ(fixture.planner.get_sibling_watch_end(fixture.record("worker")), kStart + 1min);
  EXPECT_LE(fixture.planner.get_sibling_watch_end(fixture.record("plain")), kStart);
}

TEST(KnownControllersTest, AreAllDocumented) {
  const std::string manual = read_file(get_source_path("docs/configuration.md"));
  for (const KnownController& controller : get_known_controllers()) {
    const std::size_t start = manual.find(std::format("\n| {} |", controller.name));
    ASSERT_NE(start, std::string::npos) << controller.name;
    const std::string row = manual.substr(start, manual.find('\n', start + 1) - start);
    for (const std::string_view field :
         {controller.owner_group, controller.owner_kind, controller.unread_label.key,
          controller.unread_label.value, controller.read_label.key})
      EXPECT_THAT(row, HasSubstr(field));
    EXPECT_THAT(row,
                HasSubstr(controller.protection_period > 0s ? format_duration(controller.protection_period)
                                                            : "never"));
  }
}

TEST(OwningPodsTest, AreExemptWhileDirectOrIndirectDependentIsLive) {
  const PodSpec driver = ended("driver", Cause::Evicted);
  const PodSpec middle = ended("middle", Cause::Evicted).owned_by(driver);
  const std::vector pods{pod("executor", kNoon).owned_by(middle), driver, middle};
  PlannerFixture fixture(kDeleteAll);
  fixture.list(pods);
  EXPECT_THAT(fixture.due(), IsEmpty());
  fixture.planner.erase("default", "executor");
  EXPECT_THAT(fixture.due(), ElementsAre("middle max", "driver max"));

  PlannerFixture without_waiting("rules: [{name: all, max: 0, waitForSiblings: false}]");
  without_waiting.list(pods);
  EXPECT_EQ(without_waiting.due().size(), 2U);
}

TEST(OwningPodsTest, WaitUntilEveryDependentIsDue) {
  PlannerFixture fixture("rules: [{name: oom, match: {labels: oom}, ttl: 30d}, {name: others, ttl: 7d}]");
  const PodSpec driver = ended("driver", Cause::Failed, 240h);
  fixture.list({driver, ended("executor", Cause::Failed, 240h).with_label("oom", "").owned_by(driver)});
  EXPECT_THAT(fixture.due(), IsEmpty());
  EXPECT_EQ(explain_pod(fixture, "driver"),
            "Retained: it is needed: it owns a pod that is not due, which Kubernetes would delete with it. "
            "The exemption expires at "
            "2026-01-21T12:00:00Z at the latest, in 20d.");
  fixture.wait(480h);
  EXPECT_THAT(fixture.due(), ElementsAre("executor ttl", "driver ttl"));
}

TEST(OwningPodsTest, OwnershipCycleIsDueOnceNothingElseProtectsIt) {
  const PodSpec first = ended("first", Cause::Evicted);
  const PodSpec second = ended("second", Cause::Evicted).owned_by(first);
  PlannerFixture fixture(kDeleteAll);
  fixture.list({first.owned_by(second), second, pod("live", kNoon).owned_by(first)});
  EXPECT_THAT(fixture.due(), IsEmpty());
  fixture.planner.erase("default", "live");
  EXPECT_THAT(fixture.due(), UnorderedElementsAre("first max", "second max"));
  EXPECT_EQ(fixture.record("first").attributes->dependent_wait, DependentWait::None);
}

TEST(OwningPodsTest, LongChainIsDueFromLeafFirst) {
  std::vector<PodSpec> chain = make_pods(ended("link", Cause::Evicted), 2000);
  for (std::size_t index = 1; index < chain.size(); ++index)
    chain[index] = chain[index].owned_by(chain[index - 1]);
  PlannerFixture fixture(kDeleteAll);
  fixture.list(chain);
  for (const PodSpec& last : chain | std::views::reverse | std::views::take(50)) {
    ASSERT_EQ(fixture.due().size(), Dependents::kMaxNestedOwners + 2);
    ASSERT_EQ(fixture.due().front(), last.name + " max");
    fixture.planner.erase("default", last.name);
  }
}

}  // namespace
}  // namespace podgc::test
