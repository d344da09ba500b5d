#include "cache/server_clock.hpp"

#include "unit/checks.hpp"

namespace podgc::test {
namespace {

TEST(ServerClockTest, UnderestimatesAndIgnoresSlowResponse) {
  ServerClock clock;
  clock.observe(kNoon, kStart, kStart + 300ms);
  EXPECT_EQ(clock.at(kStart + 1300ms).server, kNoon + 1s);
  EXPECT_EQ(clock.at(kStart + 1300ms).get_upper_bound(), kNoon + 2300ms);
  clock.observe(get_time_before_noon(-10s), kStart + 10s, kStart + 70s);
  EXPECT_GT(clock.at(kStart + 100300ms).server, kNoon + 99900ms);
}

TEST(ServerClockTest, TracksSlowestAndFastestClockUntilSampleExpires) {
  ServerClock clock;
  for (const Duration lead : {4s, 0s, 4s}) clock.observe(get_time_before_noon(-lead), kStart, kStart);
  EXPECT_EQ(clock.at(kStart).server, kNoon);
  EXPECT_EQ(clock.to_local_time(get_time_before_noon(-4s), kStart), kStart - 1s);
  EXPECT_EQ(clock.to_local_time(get_time_before_noon(-1h), kStart), std::nullopt);

  clock.observe(get_time_before_noon(-11min - 4s), kStart + 11min, kStart + 11min);
  EXPECT_EQ(clock.at(kStart + 11min).server, kNoon + 11min + 4s);
}

}  // namespace
}  // namespace podgc::test
