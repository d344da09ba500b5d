#include "deletion/rate_limiter.hpp"

#include "support/logs.hpp"
#include "unit/checks.hpp"

namespace podgc::test {
namespace {

class RateLimiterTest : public testing::Test {
 protected:
  // Every deletion succeeds.
  int count_deletions_in_one_second() {
    const Instant end = now + 1s;
    int pods = 0;
    for (; (now = std::max({now, rate_limiter.get_next_token_time(), rate_limiter.get_pause_end()})) < end;
         ++pods) {
      rate_limiter.take_token(now);
      rate_limiter.on_result({}, 0s, now);
    }
    now = end;
    return pods;
  }
  void report_error(ApiError::Kind kind, Duration retry_after = 0s) {
    rate_limiter.on_result(std::unexpected(ApiError{kind}), retry_after, now);
  }

  CapturingLog log;
  Health health{log};
  Random random{1};
  RateLimiter rate_limiter{{.per_second = 200, .burst = 50}, health, random};
  Instant now = kStart;
};

TEST_F(RateLimiterTest, AllowsBurstThenRate) {
  EXPECT_EQ(count_deletions_in_one_second(), 249);
  EXPECT_EQ(count_deletions_in_one_second(), 200);
}

TEST_F(RateLimiterTest, HalvesOncePerWindowOf429sHonoursRetryAfterAndRecovers) {
  for (std::size_t i = 0; i < RateLimiter::kMaxInFlight; ++i) report_error(ApiError::Kind::Throttled, 3s);
  EXPECT_EQ(rate_limiter.get_in_flight_limit(), RateLimiter::kMaxInFlight / 2);
  for (int second = 0; second < 3; ++second) EXPECT_EQ(count_deletions_in_one_second(), 0);
  EXPECT_EQ(count_deletions_in_one_second(), 100);
  for (int second = 0; second < 6; ++second) count_deletions_in_one_second();
  EXPECT_EQ(count_deletions_in_one_second(), 200);
  EXPECT_EQ(log.text, "warning degraded state=throttled: slowing down: \ninfo recovered state=throttled\n");
}

TEST_F(RateLimiterTest, PausesOnlyWhenMostDeletionsFail) {
  for (int i = 0; i < 100; ++i) report_error(i % 3 == 0 ? ApiError::Kind::Failed : ApiError::Kind::Denied);
  EXPECT_LE(rate_limiter.get_pause_end(), now);
  for (int i = 0; i < 9; ++i) report_error(ApiError::Kind::Failed);
  EXPECT_GT(rate_limiter.get_pause_end(), now);
  EXPECT_TRUE(health.is_degraded(condition::kDeletes));
}

}  // namespace
}  // namespace podgc::test
