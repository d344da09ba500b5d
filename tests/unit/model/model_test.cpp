#include "model/owner.hpp"
#include "policy/pod_index.hpp"
#include "support/generate.hpp"
#include "unit/planner_fixture.hpp"

namespace podgc::test {
namespace {

std::string_view get_cause_name(std::string_view phase, std::string_view reason,
                                std::string_view message = {}, std::vector<Condition> conditions = {}) {
  return to_string(
      get_cause({.phase = phase, .reason = reason, .message = message, .conditions = std::move(conditions)}));
}

std::vector<Condition> make_disruption_conditions(std::string_view reason, std::string_view message,
                                                  std::string_view status = "True") {
  return {{"Ready", "False"}, {"DisruptionTarget", status, reason, message}};
}

TEST(CauseTest, DetectsEvictionInEitherPhase) {
  constexpr std::string_view kLowMemoryMessage = "The node was low on resource: memory.";
  EXPECT_EQ(get_cause_name("Failed", "Evicted"), "evicted");
  EXPECT_EQ(get_cause_name("Succeeded", "", "",
                           make_disruption_conditions("TerminationByKubelet", kLowMemoryMessage)),
            "evicted");
  EXPECT_EQ(get_cause_name("Failed", "Terminated", "",
                           make_disruption_conditions("TerminationByKubelet", kLowMemoryMessage)),
            "evicted");
  EXPECT_EQ(get_cause_name("Succeeded", "Evicted"), "succeeded");
  EXPECT_EQ(get_cause_name("Failed", "", "",
                           make_disruption_conditions("TerminationByKubelet", kLowMemoryMessage, "False")),
            "failed");
  EXPECT_EQ(get_cause_name("Failed", "", "",
                           make_disruption_conditions("EvictionByEvictionAPI", kLowMemoryMessage)),
            "failed");
}

TEST(CauseTest, DetectsShutdownAndPreemption) {
  constexpr std::string_view kShutdownMessage = "Pod was terminated in response to imminent node shutdown.";
  for (const char* phase : {"Succeeded", "Failed"}) {
    for (const char* reason : {"Terminated", "Shutdown", "NodeShutdown"})
      EXPECT_EQ(get_cause_name(phase, reason), "shutdown");
    EXPECT_EQ(
        get_cause_name(phase, "", "", make_disruption_conditions("TerminationByKubelet", kShutdownMessage)),
        "shutdown");
    EXPECT_EQ(get_cause_name(phase, "Preempting"), "preempted");
    EXPECT_EQ(get_cause_name(phase, "", "", make_disruption_conditions("PreemptionByScheduler", "")),
              "preempted");
  }
  EXPECT_EQ(get_cause_name("Failed", "NodeShutdown", "Pod was rejected as the node is shutting down."),
            "shutdown");
}

TEST(CauseTest, OnlyKubeletAdmissionReasonsAreRejections) {
  for (const char* reason : {"OutOfcpu", "OutOfnvidia.com/gpu", "NodeAffinity", "NodePorts", "NodeName",
                             "TaintToleration", "UnexpectedAdmissionError", "TopologyAffinityError",
                             "SMTAlignmentError", "SysctlForbidden", "AppArmor", "PodOSNotSupported",
                             "PodOSSelectorNodeLabelDoesNotMatch", "VolumeAttachmentLimitExceeded"}) {
    EXPECT_EQ(get_cause_name("Failed", reason), "rejected") << reason;
  }
  EXPECT_EQ(get_cause_name("Failed", "NotInventedYet", "Pod was rejected: why not"), "rejected");
  for (const char* reason : {"OOMKilled", "Error", "ContainerStatusUnknown", "DeadlineExceeded"}) {
    EXPECT_EQ(get_cause_name("Failed", reason), "failed") << reason;
  }
}

TEST(PodIndexTest, StoresAnyUidExactly) {
  PodIndex index;
  const std::vector<std::string> uids{"0123abcd-4567-89ef-0123-456789abcdef",
                                      "0123ABCD-4567-89EF-0123-456789ABCDEF",
                                      "0123abcd-4567-89ef-0123-456789abcdeg", "sixteen-letters!", ""};
  for (const std::string& uid : uids) {
    const PodEntry& record = index.insert("ns", "pod-" + uid, uid);
    EXPECT_EQ(record.uid(), uid);
    for (const std::string& other : uids) EXPECT_EQ(record.has_uid(other), other == uid);
  }
}

TEST(PodIndexTest, ReleasesInternedStrings) {
  PlannerFixture fixture("rules: [{name: few, max: 1, per: owner}]");
  const auto pods = make_pods(ended("p").in("shop").owned_by("Job", "j"), 50);
  fixture.list(pods);
  EXPECT_EQ(InternedString::get_count(), 3U) << "one namespace, one node, one owner";
  for (const PodSpec& spec : pods) fixture.planner.erase(spec.ns, spec.name);
  EXPECT_EQ(InternedString::get_count(), 0U);
}

TEST(OwnerTest, KeyHandlesEmptyPartsAndSeparator) {
  EXPECT_EQ(make_owner_key("ns", {.name = "a"}), "ns\n\na\n");
  EXPECT_EQ(make_owner_key("ns", {"Job\nforged", "a", "u"}), "ns\nJob\na\nu");
}

TEST(OwnerTest, DeploymentNameMatchesOnlyItsOwnReplicaSets) {
  const auto matches_pattern = [](std::string_view pattern, std::string_view replica_set,
                                  std::string_view hash) {
    const PodView view{.labels = {{"pod-template-hash", hash}}, .owner = {"ReplicaSet", replica_set}};
    return matches_owner(normalize_owner_pattern(pattern), view.owner, get_workload(view));
  };
  for (const char* pattern : {"web", "deployment/web", "deploy/web", "Deployments.apps/web", "rs/web-6d4b",
                              "ReplicaSet/web-6d4b", "w*"})
    EXPECT_TRUE(matches_pattern(pattern, "web-6d4b", "6d4b")) << pattern;
  EXPECT_FALSE(matches_pattern("web", "web-api-6d4b", "6d4b"));
  EXPECT_FALSE(matches_pattern("web", "web-canary", "6d4b"));
  EXPECT_FALSE(matches_pattern("job/web", "web-6d4b", "6d4b"));
}

TEST(InternedStringTest, KeepsTextWhileOtherStringsAreAddedAndReleased) {
  SeededRandom rng(1);
  std::vector<std::pair<std::string, InternedString>> strings(200);
  for (int step = 0; step < 20'000; ++step) {
    const std::string text(rng.draw_index(300), 'x');
    strings[rng.draw_index(strings.size())] = {text, InternedString(text)};
    const auto& [left_text, left] = strings[rng.draw_index(strings.size())];
    const auto& [right_text, right] = strings[rng.draw_index(strings.size())];
    ASSERT_EQ(left.text(), left_text);
    ASSERT_EQ(left == right, left_text == right_text);
    ASSERT_LE(left.id(), strings.size() + 1) << "ids must be reused";
  }
  strings.clear();
  EXPECT_EQ(InternedString::get_count(), 0U);
}

}  // namespace
}  // namespace podgc::test
