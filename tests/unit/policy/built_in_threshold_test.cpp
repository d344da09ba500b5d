#include "policy/threshold_estimator.hpp"
#include "unit/planner_fixture.hpp"

namespace podgc::test {
namespace {

using Source = BuiltInThreshold::Source;

BuiltInThreshold detect_threshold_in(const std::vector<PodSpec>& pods) {
  PlannerFixture fixture("{}");
  fixture.list(pods);
  return fixture.planner.detect_threshold({});
}

TEST(ThresholdFlagTest, IsParsedLikeKubeControllerManager) {
  const std::string flag = "--terminated-pod-gc-threshold";
  for (const auto& [flags, expected] : std::vector<std::pair<std::vector<std::string>, std::int64_t>>{
           {{flag + "=1000"}, 1000},
           {{flag, "1000"}, 1000},
           {{"--terminated_pod_gc_threshold=1000"}, 1000},
           {{flag + "=5", flag + "=1000"}, 1000},
           {{"-c", "exec kube-controller-manager --v=2 " + flag + "='1000'\n"}, 1000},
           {{"--controllers=*,tokencleaner", flag + "=1000"}, 1000},
           {{"--controllers=podgc", flag + "=1000"}, 1000},
           {{"--controllers=*,-pod-garbage-collector-controller", flag + "=1000"}, 0},
           {{"--controllers=job", flag + "=1000"}, 0},
           {{flag + "=-1"}, 0},
           {{"--v=2"}, 12'500}})
    EXPECT_EQ(detect_threshold_in({make_controller_manager_pod("a", flags)}),
              (BuiltInThreshold{expected, Source::Flag}))
        << join(flags, " ");
  for (const char* value : {"=$(LIMIT)", "=0100"})
    EXPECT_EQ(detect_threshold_in({make_controller_manager_pod("a", {flag + value})}), BuiltInThreshold{})
        << value;
}

TEST(ThresholdFlagTest, LowestEnabledValueApplies) {
  EXPECT_EQ(detect_threshold_in({make_controller_manager_pod("a", {"--terminated-pod-gc-threshold=0"}),
                                 make_controller_manager_pod("b", {"--terminated-pod-gc-threshold=6000"}),
                                 make_controller_manager_pod("c", {})})
                .value,
            6000);
}

TEST(ThresholdFlagTest, IsIgnoredOnSpoofedMirrorPod) {
  const PodSpec genuine = make_controller_manager_pod("a", {"--terminated-pod-gc-threshold=1"});
  PodSpec not_mirror = genuine;
  not_mirror.annotations.clear();
  for (const PodSpec& spoofed :
       {genuine.in("tenant"), not_mirror, genuine.owned_by("ReplicaSet", "a"), genuine.on("b")})
    EXPECT_EQ(detect_threshold_in({spoofed}), BuiltInThreshold{});
}

TEST(EffectiveThresholdTest, FollowsBuiltInThresholdUnlessConfigured) {
  const auto get_threshold = [](std::string_view config, std::int64_t detected) {
    Policy policy = parse_policy(config);
    policy.detected_threshold = {detected, Source::Flag};
    EXPECT_EQ(deserialize_policy(serialize_policy(policy)), policy);
    EXPECT_EQ(hash_policy(policy), hash_policy(parse_policy(config)));
    return policy.get_threshold();
  };
  EXPECT_EQ(get_threshold("{}", 1000), 800);
  EXPECT_EQ(get_threshold("{}", 1), 1);
  EXPECT_EQ(get_threshold("{}", 0), 10'000);
  EXPECT_EQ(get_threshold("{}", 50'000), 10'000);
  EXPECT_EQ(get_threshold("threshold: 10000", 1000), 10'000);
  EXPECT_EQ(get_threshold("builtInThreshold: 6000", 1000), 4800);
  EXPECT_EQ(get_threshold("builtInThreshold: 0", 1000), 10'000);
}

TEST(EffectiveThresholdTest, ChangesWithoutRelist) {
  PlannerFixture fixture("{}");
  fixture.list(make_pods(ended("p"), 6));
  fixture.planner.set_detected_threshold({4, Source::Flag});
  EXPECT_THAT(fixture.due(), ElementsAre("p-00000 threshold", "p-00001 threshold", "p-00002 threshold"));
  fixture.planner.set_detected_threshold({7, Source::Flag});
  EXPECT_THAT(fixture.due(), ElementsAre("p-00000 threshold"));
}

class ThresholdEstimatorTest : public testing::Test, protected PlannerFixture {
 protected:
  ThresholdEstimatorTest() : PlannerFixture("{}") {}

  // Adds count pods with increasing creation times, round-robin over namespaces.
  void add_pods(std::size_t count, const std::vector<std::string>& namespaces = {"a", "b", "c"},
                const std::string& owner_kind = "ReplicaSet") {
    for (std::size_t index = 0; index < count; ++index) {
      const auto number = static_cast<std::uint32_t>(pods_.size());
      pods_.push_back(ended(std::format("p-{}", number), Cause::Failed, 24h - (1s * number))
                          .in(namespaces[index % namespaces.size()])
                          .owned_by(owner_kind, "owner"));
      observe(pods_.back());
    }
  }
  void delete_pod(std::size_t index) {
    estimator.on_deletion(*planner.index().find(pods_[index].ns, pods_[index].name));
    planner.erase(pods_[index].ns, pods_[index].name);
  }
  void run_for(Duration duration) {
    for (const Instant end = now.local + duration; now.local < end; wait(1s)) estimator.advance(true);
  }
  // Deletes the oldest pods down to threshold. Like the built-in collector, it does not delete them in age
  // order.
  void run_round(std::size_t threshold) {
    const std::size_t count = planner.get_terminated_count() - threshold;
    for (std::size_t index = oldest_ + count; index-- > oldest_;) delete_pod(index);
    oldest_ += count;
    run_for(20s);
  }

  ThresholdEstimator estimator{planner};

 private:
  std::vector<PodSpec> pods_;
  std::size_t oldest_ = 0;
};

TEST_F(ThresholdEstimatorTest, EstimatesFromTwoRoundsAndDropsExceededValue) {
  add_pods(210);
  run_round(200);
  EXPECT_EQ(estimator.get_threshold(), BuiltInThreshold{});
  add_pods(5);
  run_round(200);
  EXPECT_EQ(estimator.get_threshold(), (BuiltInThreshold{200, Source::Observed}));

  for (int round = 0; round < 10; ++round) {
    add_pods(10);
    run_for(1s);
    run_round(200);
  }
  add_pods(10);
  run_for(119s);
  EXPECT_EQ(estimator.get_threshold().value, 200);
  run_for(2s);
  EXPECT_EQ(estimator.get_threshold(), BuiltInThreshold{});
}

TEST_F(ThresholdEstimatorTest, EstimatesWhileOtherClientsDeleteNewerPods) {
  add_pods(260);
  for (std::size_t round = 0; round < 2; ++round) {
    add_pods(6);
    for (std::size_t index = 0; index < 6; ++index) delete_pod((6 * round) + index);
    for (std::size_t second = 0; second < 20; ++second) {
      delete_pod(100 + (20 * round) + second);
      add_pods(1);
      run_for(1s);
    }
  }
  EXPECT_EQ(estimator.get_threshold(), (BuiltInThreshold{260, Source::Observed}));
}

TEST_F(ThresholdEstimatorTest, IgnoresRoundsThatLeaveDifferentCounts) {
  add_pods(300);
  for (const std::size_t threshold : {280U, 260U, 240U}) run_round(threshold);
  EXPECT_EQ(estimator.get_threshold(), BuiltInThreshold{});
}

TEST_F(ThresholdEstimatorTest, IgnoresTenantDeletingOldestPodsOfOneNamespace) {
  add_pods(210, {"tenant"});
  run_round(200);
  add_pods(10);
  run_round(200);
  EXPECT_EQ(estimator.get_threshold(), BuiltInThreshold{});
}

TEST_F(ThresholdEstimatorTest, IgnoresTenantWithSeveralNamespacesAndMinorityOfPods) {
  add_pods(30, {"tenant-1", "tenant-2"});
  add_pods(180);
  run_round(200);
  add_pods(10);
  run_round(200);
  EXPECT_EQ(estimator.get_threshold(), BuiltInThreshold{});
}

TEST_F(ThresholdEstimatorTest, IgnoresCronJobHistoryLimits) {
  add_pods(210, {"a", "b", "c"}, "Job");
  run_round(200);
  add_pods(10);
  run_round(200);
  EXPECT_EQ(estimator.get_threshold(), BuiltInThreshold{});
}

}  // namespace
}  // namespace podgc::test
