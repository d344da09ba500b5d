#include "coordination/state_config_map.hpp"
#include "support/files.hpp"
#include "unit/planner_fixture.hpp"

namespace podgc::test {
namespace {

TEST(StateConfigMapTest, ReadsEveryFieldOfVersionOne) {
  const SharedState state =
      parse_state(read_file(get_source_path("tests/unit/coordination/state-v1.json"))).state;
  EXPECT_EQ(deserialize_policy(state.accepted),
            parse_policy("{threshold: 10000, rules: [{name: db, match: {labels: app=db}, keep: always}]}"));
  ASSERT_TRUE(state.candidate && state.pause);
  EXPECT_EQ(deserialize_policy(state.candidate->policy), parse_policy("threshold: 1"));
  EXPECT_EQ(state.candidate->pods, 299);
  EXPECT_EQ(state.candidate->until, kNoon + 30min);
  EXPECT_EQ(*state.pause, (SharedState::Pause{"id", "incident 42", kNoon}));
  EXPECT_EQ(parse_state(serialize_state({state})).state, state);
}

}  // namespace
}  // namespace podgc::test
