#include "coordination/policy_rollout.hpp"

#include "base/gzip.hpp"
#include "support/logs.hpp"
#include "unit/planner_fixture.hpp"

namespace podgc::test {
namespace {

constexpr std::string_view kKeepDatabases = "rules: [{name: db, match: {labels: app=db}, keep: always}]";

// A leader's PolicyRollout and SharedStateSyncer, with the ConfigMap in `stored`.
class PolicyRolloutTest : public testing::Test {
 protected:
  void add_pods(std::size_t count, const std::string& app = "web") {
    pods.append_range(make_pods(ended(app).with_label("app", app), count));
  }

  void start(std::string_view config) {
    fixture.emplace(config);
    fixture->list(pods);
    evaluator.emplace(fixture->planner, status, health, random);
    rollout.emplace(fixture->planner, *evaluator, syncer, status, PolicyRollout::Options{});
  }

  void reload(std::string_view config) {
    fixture->planner.set_policy(parse_policy(config));
    rollout->on_policy_changed(true);
  }

  void run_for(Duration duration) {
    for (const Instant end = fixture->now.local + duration; fixture->now.local < end; fixture->wait(1s)) {
      for (Component* component : std::initializer_list<Component*>{&*rollout, &*evaluator, &syncer}) {
        PollContext context(fixture->now.local);
        component->advance(context.now());
        if (const auto action = component->poll(context)) serve_request(std::get<PendingRequest>(*action));
      }
    }
  }

  [[nodiscard]] Policy get_accepted_policy() const { return deserialize_policy(stored.accepted); }

  std::vector<PodSpec> pods;
  SharedState stored;
  ControllerStatus status{.phase = ControllerPhase::Working, .is_leader = true, .is_cache_ready = true};
  bool is_write_forbidden = false;
  CapturingLog log;
  Health health{log};
  Random random;
  SharedStateSyncer syncer{"home", false, status, health, random};
  std::optional<PlannerFixture> fixture;
  std::optional<PolicyEvaluator> evaluator;
  std::optional<PolicyRollout> rollout;

 private:
  void serve_request(const PendingRequest& pending) {
    const auto& [id, request] = pending;
    const Instant now = fixture->now.local;
    if (!id.is_streamed) return id.component->on_response(id, serve_state(request), now);
    std::vector<std::string> items;
    for (const PodSpec& spec : pods) items.push_back(encode(spec));
    id.component->on_body(id, encode_list("Pod", items, 1), now);
    id.component->on_response(id, {.code = 200}, now);
  }

  Response serve_state(const Request& request) {
    if (request.method != Method::Get) {
      if (is_write_forbidden) return {.code = 403, .body = encode_status(403, "Forbidden", "no update")};
      stored = parse_state(request.body).state;
    }
    return {.code = 200, .body = serialize_state({stored})};
  }
};

TEST_F(PolicyRolloutTest, AcceptsFirstPolicyImmediately) {
  add_pods(500);
  start("threshold: 1");
  run_for(8s);
  EXPECT_TRUE(rollout->is_accepted());
  EXPECT_EQ(get_accepted_policy(), parse_policy("threshold: 1"));
}

TEST_F(PolicyRolloutTest, StandbyWritesNothing) {
  status.is_leader = false;
  start("threshold: 1");
  run_for(1min);
  EXPECT_EQ(stored, SharedState{});
}

TEST_F(PolicyRolloutTest, AcceptsHundredNewlyDuePodsAndDelaysMore) {
  add_pods(500);
  stored.accepted = serialize_policy(parse_policy("threshold: 500"));
  start("threshold: 400");
  run_for(5s);
  ASSERT_EQ(get_accepted_policy(), parse_policy("threshold: 400"));

  reload("threshold: 299");
  run_for(29min);
  ASSERT_NE(rollout->get_candidate(), nullptr);
  EXPECT_EQ(rollout->get_candidate()->pods, 101);
  EXPECT_FALSE(rollout->is_accepted());
  run_for(2min);
  EXPECT_EQ(stored, SharedState{serialize_policy(parse_policy("threshold: 299"))});
}

TEST_F(PolicyRolloutTest, DelaysPolicyThatUnprotectsPodUntilReverted) {
  add_pods(1, "db");
  start(kKeepDatabases);
  run_for(8s);
  reload("rules: [{name: db, match: {labels: app=bd}, keep: always}]");
  run_for(8s);
  ASSERT_NE(rollout->get_candidate(), nullptr);
  EXPECT_EQ(rollout->get_candidate()->pods, 0);
  EXPECT_EQ(rollout->get_candidate()->unprotected_pods, 1);

  reload(kKeepDatabases);
  run_for(8s);
  EXPECT_EQ(stored, SharedState{serialize_policy(parse_policy(kKeepDatabases))});
}

TEST_F(PolicyRolloutTest, FailoverKeepsDeadlineAndReloadRestartsIt) {
  add_pods(500);
  stored = {serialize_policy(parse_policy("threshold: 500")),
            {{serialize_policy(parse_policy("threshold: 1")), 499, kNoon + 10min}}};
  start("threshold: 2");
  run_for(1min);
  ASSERT_NE(rollout->get_candidate(), nullptr);
  EXPECT_EQ(rollout->get_candidate()->until, kNoon + 10min);

  reload("threshold: 3");
  run_for(8s);
  ASSERT_NE(rollout->get_candidate(), nullptr);
  EXPECT_THAT(rollout->get_candidate()->until,
              AllOf(testing::Ge(kNoon + 31min), testing::Le(kNoon + 31min + 8s)));
}

TEST_F(PolicyRolloutTest, DelaysAnyPolicyIfStateIsLostWithoutCopy) {
  status.had_earlier_leader = true;
  start("{}");
  run_for(8s);
  ASSERT_NE(rollout->get_candidate(), nullptr);
  EXPECT_FALSE(rollout->get_candidate()->has_baseline);
  EXPECT_EQ(stored.accepted, "");
}

TEST_F(PolicyRolloutTest, RestoresLostStateFromCopyButKeepsNewerPause) {
  status.had_earlier_leader = true;
  const SharedState copy{.accepted = serialize_policy(parse_policy("{}")),
                         .pause = {{"old", "", kNoon + 1h}}};
  syncer.set_last_good_state(copy);
  start("{}");
  run_for(8s);
  EXPECT_EQ(stored, copy);

  stored = {.pause = {{"new", "", kNoon + 2h}}};
  run_for(10s);
  EXPECT_EQ(stored.accepted, copy.accepted);
  EXPECT_EQ(stored.pause, (SharedState::Pause{"new", "", kNoon + 2h}));
  EXPECT_EQ(syncer.get_last_good_state(), stored);
}

TEST_F(PolicyRolloutTest, AcceptsNothingWhileWriteIsForbidden) {
  is_write_forbidden = true;
  start("{}");
  run_for(10s);
  EXPECT_FALSE(rollout->is_accepted());
  EXPECT_TRUE(health.is_degraded(condition::kState));

  is_write_forbidden = false;
  run_for(10s);
  EXPECT_TRUE(rollout->is_accepted());
  EXPECT_FALSE(health.is_degraded(condition::kState));
}

TEST_F(PolicyRolloutTest, NeverOverwritesUnreadablePolicy) {
  stored.accepted = compress_gzip("keyOfALaterRelease: true");
  const SharedState expected = stored;
  start("{}");
  run_for(1min);
  EXPECT_EQ(syncer.get_current_state(), nullptr);
  EXPECT_TRUE(health.is_degraded(condition::kState));
  EXPECT_EQ(stored, expected);
}

}  // namespace
}  // namespace podgc::test
