#include <print>

#include <gmock/gmock.h>

#include "base/file.hpp"
#include "simulation/replica.hpp"

namespace podgc::test {
namespace {

constexpr std::string_view kExpectedEvents =
    "threshold,ttl,max,stranded,orphaned,out-of-service,unscheduled,delete 200,delete 404,delete 409,"
    "delete 500,patch 200,cancelled before sending,probe,bookmark,idle cut,full journal,410,restore,swept,"
    "would delete,pause,brake,recorded,lost,list for records,list for a policy,intent line,evidence line,"
    "ending line,restart with a history,deleted while stopped";

std::uint32_t get_environment_number(const char* name, std::uint32_t default_value) {
  return parse_number<std::uint32_t>(get_environment_variable(name)).value_or(default_value);
}

TEST(SimulationTest, KeepsEveryPromiseAndConverges) {
  const std::uint32_t first = get_environment_number("PODGC_FIRST_SEED", 1);
  const std::uint32_t count = get_environment_number("PODGC_SEEDS", 1000);
  Coverage coverage;
  for (std::uint32_t seed = first; seed < first + count; ++seed) {
    try {
      simulate(seed, InjectedBug::None, coverage);
    } catch (const std::exception& error) {
      // The whole report only for a seed that was asked for.
      const std::string_view report = error.what();
      ADD_FAILURE() << "PODGC_FIRST_SEED=" << seed
                    << " PODGC_SEEDS=1: " << (count == 1 ? report : report.substr(0, report.find('\n')));
    }
  }
  for (const auto& [what, times] : coverage) std::println("{}: {}", what, times);
  if (count < 1000) return;
  for (const std::string_view what : split(kExpectedEvents, ',')) {
    EXPECT_GT(coverage[std::string(what)], 10U) << what;
  }
}

// In 12476, a Namespace changes during an attempt and lengthens the pod's watch period.
TEST(SimulationTest, PassesSeedsThatOnceViolatedPromises) {
  Coverage coverage;
  for (const std::uint32_t seed : {11787U, 12476U, 13568U})
    EXPECT_NO_THROW(simulate(seed, InjectedBug::None, coverage)) << seed;
}

TEST(SimulationTest, IsDeterministicForEachSeed) {
  for (std::uint32_t seed = 1; seed <= 20; ++seed) {
    Coverage once;
    Coverage again;
    simulate(seed, InjectedBug::None, once);
    simulate(seed, InjectedBug::None, again);
    EXPECT_EQ(once, again) << seed;
  }
}

TEST(SimulationTest, StaysReadyWithoutRelistForIdleHourBehindIdleTimeout) {
  for (const bool etcd_reports_progress : {true, false}) {
    Coverage coverage;
    Simulator simulator(1, InjectedBug::None, coverage);
    simulator.faults_stopped = true;
    simulator.topology = {.api_servers = {{}, {.clock_lead = 4s}},
                          .etcd_reports_progress = etcd_reports_progress,
                          .idle_timeout = 20s};
    simulator.server.put(pod("done", simulator.get_date()).ended(Cause::Failed));
    const auto replica = std::make_shared<Replica>(simulator, "agent", Mode::Service, Policy{}, true,
                                                   std::make_shared<Disk>());
    replica->start();
    simulator.run_until(simulator.now + 1s);
    const std::string startup_log = replica->get_log();

    for (const Instant end = simulator.now + 1h; simulator.now < end;
         simulator.run_until(simulator.now + 10ms))
      ASSERT_TRUE(replica->get_controller().is_healthy()) << replica->get_log();
    EXPECT_EQ(coverage["list"], 2U) << "of the pods and of the Namespaces";
    EXPECT_GT(coverage["idle cut"], 100U);
    EXPECT_EQ(replica->get_log(), startup_log);
  }
}

TEST(SimulationTest, ReloadsCauseNoRelistByTheInformer) {
  Coverage coverage;
  Simulator simulator(1, InjectedBug::None, coverage);
  simulator.faults_stopped = true;
  simulator.server.put(NamespaceSpec{"default"});
  simulator.server.put(pod("done", simulator.get_date()).ended(Cause::Failed));
  const auto replica =
      std::make_shared<Replica>(simulator, "agent", Mode::Service, Policy{}, true, std::make_shared<Disk>());
  replica->start();
  simulator.run_until(simulator.now + 1s);

  for (int index = 1; index <= 100; ++index) {
    replica->reconfigure({.rules = {{.name = std::format("rule-{}", index), .ttl = 24h * index}}});
    simulator.run_until(simulator.now + 300ms);
    ASSERT_TRUE(replica->get_controller().get_status().is_cache_ready) << replica->get_log();
  }
  EXPECT_EQ(coverage["list"], 2U) << "of the pods and of the Namespaces";
  EXPECT_GT(coverage["list for a policy"], 0U);
}

struct Mutation {
  std::string_view name;
  InjectedBug bug;
  std::string_view expected_violation;
  // If false, the bug may also violate other invariants, in other seeds.
  bool is_exclusive = true;
};

class MutationTest : public testing::TestWithParam<Mutation> {};

TEST_P(MutationTest, IsDetected) {
  const Mutation& mutation = GetParam();
  Coverage coverage;
  for (std::uint32_t seed = 1; seed <= 3000; ++seed) {
    try {
      simulate(seed, mutation.bug, coverage);
    } catch (const Violation& violation) {
      const std::string_view summary = split(violation.what(), '\n').front();
      if (summary.contains(mutation.expected_violation)) return;
      ASSERT_FALSE(mutation.is_exclusive) << "seed " << seed << ": " << summary;
    }
  }
  FAIL() << "no seed caused the violation: " << mutation.expected_violation;
}

INSTANTIATE_TEST_SUITE_P(
    Simulation, MutationTest,
    testing::ValuesIn(std::to_array<Mutation>({
        {"RunningPod", InjectedBug::ReportRunningAsFailed, "promise 1"},
        {"NoPreconditions", InjectedBug::DropPreconditions, "promise 2"},
        {"YoungPod", InjectedBug::BackdateFinish, "promise 3"},
        {"WrongOrder", InjectedBug::HideEvictions, "promise 4", false},
        {"RemovedFinalizer", InjectedBug::PatchFinalizers, "promise 5"},
        {"IncompleteCache", InjectedBug::DeleteDuringRelist, "with an incomplete cache"},
        {"StaleCache", InjectedBug::SkipLastCheck, "in the last 3s", false},
        {"UnsyncedIntent", InjectedBug::AcknowledgeUnwrittenLines, "promise 7"},
        {"NoFullRecord", InjectedBug::DropEndings, "promise 7: the full record", false},
        {"LiveSibling", InjectedBug::ClaimRestartAlways, "needed: live sibling", false},
        {"GracePeriod", InjectedBug::ClaimRestartAlways, "needed: grace period", false},
        {"WatchPeriod", InjectedBug::SkipWatchPeriod, "watched for minAge"},
        {"UnreadLabel", InjectedBug::HideUnreadLabels, "needed: unread label", false},
        {"DaemonSet", InjectedBug::HideDaemonSets, "needed: DaemonSet", false},
        {"ProtectedDependent", InjectedBug::HideOwningPods, "needed: protected dependent", false},
        {"RetainedDependent", InjectedBug::HideOwningPods, "needed: retained dependent", false},
        {"OwnerBeforeDependent", InjectedBug::HideOwningPods, "before its dependent", false},
        {"LostEnding", InjectedBug::DropEndings, "promise 9", false},
        {"MissedEvent", InjectedBug::MissEvent, "the index differs"},
    })),
    [](const auto& test) { return std::string(test.param.name); });

}  // namespace
}  // namespace podgc::test
