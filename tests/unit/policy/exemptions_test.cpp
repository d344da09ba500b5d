#include "unit/planner_fixture.hpp"

namespace podgc::test {
namespace {

constexpr std::string_view kAllDue = "rules: [{name: all, max: 0}]\n";

Timestamp parse_keep_expiry(std::string_view label, std::string_view annotation = "off") {
  return parse_overrides(std::array{KeyValue{"podgc/keep", label}},
                         std::array{KeyValue{"PodGC/Keep", annotation}})
      .keep.get_expiry(kNoon);
}

TEST(KeepOverrideTest, ParsesValuesAndTreatsInvalidAsIndefinite) {
  for (const char* disabled : {"false", " No ", "OFF", "0", "0s"})
    EXPECT_LT(parse_keep_expiry(disabled), kNoon) << disabled;
  for (const char* indefinite : {"true", "yes", "", "1", "3M", "2026-1-8", "-1h", "next week", "9999-12-31"})
    EXPECT_EQ(parse_keep_expiry(indefinite), Timestamp::max()) << indefinite;
  EXPECT_EQ(parse_keep_expiry("2026-01-08"), parse_rfc3339("2026-01-09T00:00:00Z"));
  EXPECT_EQ(parse_keep_expiry("2026-01-01t15:00:00+01:00"), kNoon + 2h);
  EXPECT_EQ(parse_keep_expiry(" 7D"), kNoon + 168h);
  EXPECT_EQ(parse_keep_expiry("1H30M"), kNoon + 90min);
  EXPECT_EQ(parse_keep_expiry("1h", "2026-01-01"), kNoon + 12h)
      << "the later expiry of the label and the annotation must apply";
}

TEST(KeepOverrideTest, PodOverridesNamespaceExpiresAndIsLimitedByMaxKeep) {
  PlannerFixture fixture(std::string(kAllDue) + "maxKeep: 30h");
  fixture.observe(NamespaceSpec{"default", {{"podgc/keep", "true"}}});
  fixture.list({ended("inherits"), ended("opts-out").with_label("podgc/keep", "false"),
                ended("brief").with_label("podgc/keep", "25h")});
  EXPECT_THAT(fixture.due(), ElementsAre("opts-out max"));
  EXPECT_EQ(fixture.planner.get_next_deadline(), kStart + 1h);
  fixture.wait(1h);
  EXPECT_THAT(fixture.due(), ElementsAre("brief max", "opts-out max"));
  fixture.wait(5h);
  EXPECT_EQ(fixture.due().size(), 3U);
}

TEST(ExemptionTest, PodIsNotDueUntilItsNamespaceIsCached) {
  PlannerFixture fixture(kAllDue);
  fixture.auto_creates_namespaces = false;
  fixture.observe(ended("p"));
  EXPECT_THAT(fixture.due(), IsEmpty());
  fixture.observe(NamespaceSpec{"default"});
  EXPECT_THAT(fixture.due(), ElementsAre("p max"));
}

TEST(ExemptionTest, SiblingOrNamespaceChangeRequeuesOnlyAffectedPods) {
  struct RequeueRecordingFixture : PlannerFixture {
    using PlannerFixture::PlannerFixture;
    void requeue(PodEntry& pod) override { requeued.emplace(pod.name()); }
    std::set<std::string> requeued;
  } fixture(kAllDue);
  fixture.list(make_pods(ended("other").in("elsewhere").owned_by("Workflow", "w"), 50));
  fixture.observe(ended("done").owned_by("Workflow", "w"));
  fixture.requeued.clear();

  fixture.observe(pod("live", kNoon).owned_by("Workflow", "w"));
  fixture.observe(NamespaceSpec{"default", {{"podgc/keep", "true"}}});
  EXPECT_THAT(fixture.requeued, ElementsAre("done", "live"));
}

}  // namespace
}  // namespace podgc::test
