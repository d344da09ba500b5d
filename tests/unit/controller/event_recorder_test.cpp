#include "controller/event_recorder.hpp"

#include "support/logs.hpp"
#include "unit/checks.hpp"

namespace podgc::test {
namespace {

class EventRecorderTest : public testing::Test {
 protected:
  EventRecorderTest() { events.set_enabled(true); }

  void report_deletion(const char* ns, std::string name, Trigger trigger = Trigger::Ttl) {
    events.on_attempt_ended({.target = {{ns, std::move(name)}, {.trigger = trigger, .rule = "old"}}});
  }
  // Returns the bodies of the Events that are sent in that time.
  std::vector<std::string> collect_events(Duration time, const Response& response = {.code = 201}) {
    std::vector<std::string> bodies;
    for (const Instant end = now.local + time; now.local < end; now = {now.local + 1s, now.server + 1s}) {
      PollContext context(now.local);
      const auto action = events.poll(context);
      if (!action) continue;
      bodies.push_back(std::get<PendingRequest>(*action).request.body);
      events.on_response({}, response, now.local);
    }
    return bodies;
  }

  Now now{kStart, kNoon};
  CapturingLog log;
  Health health{log};
  EventRecorder events{now, health};
};

TEST_F(EventRecorderTest, AggregatesIntoOneEventPerNamespaceEveryFiveMinutes) {
  for (int i = 0; i < 7; ++i)
    report_deletion("a", std::to_string(i), i == 0 ? Trigger::Threshold : Trigger::Ttl);
  report_deletion("b", "x");
  EXPECT_THAT(collect_events(1min),
              ElementsAre(HasSubstr("7 pods: 1 by threshold, 6 by ttl (old). The latest: 2, 3, 4, 5, 6"),
                          HasSubstr("1 pod: ")));
  report_deletion("a", "late");
  EXPECT_THAT(collect_events(4min), IsEmpty());
  EXPECT_THAT(collect_events(1min, {.code = 409}), ElementsAre(HasSubstr("latest: late")));
  report_deletion("a", "later");
  EXPECT_THAT(collect_events(1h), ElementsAre(HasSubstr("latest: late, later")));
}

TEST_F(EventRecorderTest, SendsNothingWhenDisabled) {
  report_deletion("a", "p");
  events.set_enabled(false);
  report_deletion("a", "q");
  EXPECT_THAT(collect_events(1h), IsEmpty());
}

}  // namespace
}  // namespace podgc::test
