#include "policy/observer.hpp"
#include "unit/planner_fixture.hpp"

namespace podgc::test {
namespace {

constexpr std::string_view kOneHourTtlConfig = "rules: [{name: all, ttl: 1h}]\n";

PodSpec make_pod_with_ttl(std::string name, const std::string& ttl, Duration age) {
  return ended(std::move(name), Cause::Failed, age).with_label("podgc/ttl", ttl);
}

TEST(TtlOverrideTest, ReplacesRuleTtlAndAppliesWithoutRule) {
  for (const std::string_view config : {kOneHourTtlConfig, std::string_view("{}")}) {
    PlannerFixture fixture(config);
    fixture.list({make_pod_with_ttl("longer", " 3H ", 2h), make_pod_with_ttl("shorter", "10m", 20min),
                  make_pod_with_ttl("young", "0", 30s), make_pod_with_ttl("unreadable", "1w", 999h),
                  make_pod_with_ttl("kept", "0", 2h).with_label("podgc/keep", "true")});
    EXPECT_THAT(fixture.due(), ElementsAre("shorter ttl"));
    fixture.wait(30s);
    EXPECT_THAT(fixture.due(), ElementsAre("shorter ttl", "young ttl"));
    EXPECT_EQ(make_deletion_target(fixture.record("young"), fixture.planner).decision.rule, "podgc/ttl");
  }
}

TEST(TtlOverrideTest, PodOverridesNamespaceAndKeepOverridesBoth) {
  PlannerFixture fixture("{}");
  PodSpec both = make_pod_with_ttl("both", "1m", 2h);
  both.annotations["PodGC/TTL"] = "3h";
  fixture.list({ended("inherits", Cause::Failed, 2h), make_pod_with_ttl("own", "1m", 10min), both,
                ended("elsewhere").in("other")});
  fixture.observe(NamespaceSpec{"default", {{"podgc/ttl", "1h"}}});
  EXPECT_THAT(fixture.due(), ElementsAre("inherits ttl", "own ttl"));
  fixture.observe(NamespaceSpec{"default", {{"podgc/ttl", "whenever"}}});
  EXPECT_THAT(fixture.due(), ElementsAre("own ttl"));
  fixture.observe(NamespaceSpec{"default", {{"podgc/keep", "true"}}});
  EXPECT_THAT(fixture.due(), IsEmpty());
}

TEST(TtlOverrideTest, IsLimitedByMaxKeepAndHonorKeep) {
  const auto get_due_pods = [](std::string_view key) {
    PlannerFixture fixture(std::format("{}{}", kOneHourTtlConfig, key));
    fixture.list({make_pod_with_ttl("a", "9d", 3h), make_pod_with_ttl("b", "9d", 90min),
                  make_pod_with_ttl("c", "9d", 45min), make_pod_with_ttl("d", "5m", 10min),
                  make_pod_with_ttl("e", "never", 3h)});
    return fixture.due();
  };
  EXPECT_THAT(get_due_pods("maxKeep: 2h"), ElementsAre("a ttl", "e ttl", "d ttl"));
  EXPECT_THAT(get_due_pods("maxKeep: 30m"), ElementsAre("a ttl", "e ttl", "b ttl", "d ttl"))
      << "the rule alone would keep c";
  EXPECT_EQ(get_due_pods("honorKeep: false"), get_due_pods("maxKeep: 30m"));
}

TEST(TtlOverrideTest, PushesNoOtherPodOverLimit) {
  for (const char* config :
       {"{threshold: 2, rules: [{name: all, ttl: 1h}]}", "rules: [{name: all, ttl: 1h, max: 2}]"}) {
    PlannerFixture fixture(config);
    fixture.list({make_pod_with_ttl("greedy", "30d", 59min), ended("a", Cause::Evicted, 10min).in("other")});
    fixture.wait(1min);
    fixture.observe(ended("b", Cause::Evicted, 5min).in("other"));
    EXPECT_THAT(fixture.due(), ElementsAre(StartsWith("greedy")));
  }
}

TEST(NamespaceLabelsTest, ChangeReassignsRulesWithoutPodEvent) {
  PlannerFixture fixture(R"(rules:
- {name: prod, match: {namespaceLabels: env=prod, labels: tier=db}, keep: always}
- {name: rest, exclude: {namespaceLabels: env, reasons: [OOMKilled]}, max: 0})");
  PodSpec oom = ended("oom");
  oom.failure.second = "OOMKilled";
  fixture.list({ended("db").with_label("tier", "db"), oom});
  EXPECT_THAT(fixture.due(), ElementsAre("db max", "oom max"));
  fixture.observe(NamespaceSpec{"default", {{"env", "dev"}}});
  EXPECT_THAT(fixture.due(), ElementsAre("db max"));
  fixture.observe(NamespaceSpec{"default", {{"env", "prod"}}});
  EXPECT_THAT(fixture.due(), IsEmpty());
}

TEST(NamespaceLabelsTest, MissingFromDumpKeepsPodsThatCouldMatchKeepRule) {
  const Policy policy = parse_policy(
      "rules: [{name: k, match: {namespaceLabels: env=prod, labels: tier=db}, keep: always}, {name: r, max: "
      "0}]");
  PlannerFixture fixture(policy, {.without_namespaces = true});
  fixture.auto_creates_namespaces = false;
  fixture.list({ended("db").with_label("tier", "db"), ended("web")});
  EXPECT_THAT(fixture.due(), ElementsAre("web max"));
}

}  // namespace
}  // namespace podgc::test
