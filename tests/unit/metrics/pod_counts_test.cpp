#include "unit/planner_fixture.hpp"

namespace podgc::test {
namespace {

std::size_t count_namespaces(PlannerFixture& fixture) {
  std::vector<NamespaceCounts> counts;
  fixture.counters.get_pod_counts().expire(fixture.now.local);
  fixture.counters.get_pod_counts().copy_to(counts);
  return counts.size();
}

TEST(PodCountsTest, ExpiresNamespaceAfterItsLastPod) {
  PlannerFixture fixture("{}");
  fixture.list({ended("a").in("brief"), ended("b")});
  fixture.planner.erase("brief", "a");
  fixture.wait(PodCounts::kSeriesTtl - 1s);
  EXPECT_EQ(count_namespaces(fixture), 2U);
  fixture.wait(1s);
  EXPECT_EQ(count_namespaces(fixture), 1U);
}

TEST(PodCountsTest, CountsTerminationOnceAcrossRelist) {
  PlannerFixture fixture("{}");
  const PodSpec spec = ended("p");
  fixture.observe(spec, EventSource::Watch);
  fixture.planner.begin_list();
  fixture.observe(spec);
  fixture.planner.end_list();
  const NamespaceCounts& counts =
      fixture.counters.get_pod_counts().get_counters("default", fixture.now.local);
  EXPECT_EQ(counts.terminations[Cause::Failed], 1U);
  EXPECT_EQ(counts.terminated[Cause::Failed], 1);
}

TEST(PodCountsTest, BoundsEmptyNamespaces) {
  PlannerFixture fixture("{}");
  for (std::size_t i = 0; i < 2 * PodCounts::kMaxEmptyNamespaces; ++i) {
    fixture.observe(ended("p").in(std::to_string(i)));
    fixture.planner.erase(std::to_string(i), "p");
  }
  EXPECT_LE(count_namespaces(fixture), PodCounts::kMaxEmptyNamespaces + 1);
}

TEST(PodCountsTest, RanksNodesByEvictedAndRejectedPodsOnly) {
  PlannerFixture fixture("{}");
  fixture.list(make_pods(ended("e", Cause::Evicted).on("hot"), 3));
  fixture.list(make_pods(ended("r", Cause::Rejected).on("full"), 2));
  fixture.list(make_pods(ended("f", Cause::Failed).on("fine"), 9));
  using Entry = TopCounter::Entry;
  EXPECT_THAT(fixture.counters.get_pod_counts().nodes().get_top_entries(10),
              ElementsAre(Entry{"hot", 3}, Entry{"full", 2}));
  for (const char* name : {"e-00000", "e-00001"}) fixture.planner.erase("default", name);
  EXPECT_THAT(fixture.counters.get_pod_counts().nodes().get_top_entries(1), ElementsAre(Entry{"full", 2}));
}

}  // namespace
}  // namespace podgc::test
