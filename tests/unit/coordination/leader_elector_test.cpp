#include "coordination/leader_elector.hpp"

#include "support/encode.hpp"
#include "support/logs.hpp"
#include "unit/checks.hpp"

namespace podgc::test {
namespace {

using CandidateHealth = LeaderElector::CandidateHealth;

class LeaderElectorTest : public testing::Test, LeaderElector::Candidate {
 protected:
  static Response make_lease_response(std::string_view holder, int version, int seconds = 15) {
    return {
        .code = 200,
        .body = std::format(
            R"({{"kind":"Lease","metadata":{{"resourceVersion":"{}"}},"spec":{{"holderIdentity":"{}",)"
            R"("leaseDurationSeconds":{},"renewTime":"1999-01-01T00:00:00.000000Z","leaseTransitions":3}}}})",
            version, holder, seconds)};
  }

  // Waits for the next request, and responds to it after `latency`.
  Request respond(const Response& response, Duration latency = 0s) {
    for (;;) {
      elector.advance(now);
      PollContext context(now);
      if (const auto action = elector.poll(context)) {
        elector.on_response({}, response, now += latency);
        elector.advance(now);
        return std::get<PendingRequest>(*action).request;
      }
      now = context.get_next_deadline();
    }
  }

  void begin_release() {
    status.phase = ControllerPhase::Releasing;
    elector.advance(now);
  }

  CapturingLog log;
  Health health{log};
  ControllerStatus status{.phase = ControllerPhase::Working};
  CandidateHealth candidate_health = CandidateHealth::Healthy;
  Now times{kStart, kNoon};
  Instant& now = times.local;
  LeaderElector elector{"kube-system", "me", *this, status, times, log, health};

 private:
  [[nodiscard]] CandidateHealth get_health() const override { return candidate_health; }
  [[nodiscard]] LeaderStatus get_leader_status() const override { return {}; }
};

TEST_F(LeaderElectorTest, CountsTermFromRequestTime) {
  respond({.code = 404, .body = encode_status(404, "NotFound", "", "leases", "podgc")});
  EXPECT_EQ(respond(make_lease_response("me", 1), 3s).method, Method::Post);
  EXPECT_EQ(elector.get_leadership_deadline(), kStart + 10s);
}

TEST_F(LeaderElectorTest, WaitsForLeaseDurationRegardlessOfRenewTime) {
  while (now < kStart + 1min) ASSERT_EQ(respond(make_lease_response("other", 1, 60)).method, Method::Get);
  const Request takeover = respond({.code = 409});
  EXPECT_EQ(now, kStart + 1min);
  EXPECT_THAT(takeover.body,
              AllOf(HasSubstr(R"("resourceVersion":"1")"), HasSubstr(R"("leaseTransitions":4)")));
  EXPECT_LT(elector.get_leadership_deadline(), now) << "a conflict loses";
}

TEST_F(LeaderElectorTest, NeverAcquiresRenewedLease) {
  for (int version = 1; version < 100; ++version)
    ASSERT_EQ(respond(make_lease_response("other", version)).method, Method::Get);
  EXPECT_EQ(log.text, "info standing by: other leads\n");
}

TEST_F(LeaderElectorTest, StopsLeadingWhenRenewalFails) {
  respond(make_lease_response("", 1));
  respond(make_lease_response("me", 2));
  while (now < kStart + 10s) respond({.code = 200, .body = "<html>a proxy</html>"});
  EXPECT_LT(elector.get_leadership_deadline(), now);
  EXPECT_THAT(log.text, HasSubstr("stopped leading"));
}

TEST_F(LeaderElectorTest, ReleasesLease) {
  respond(make_lease_response("", 1));
  respond(make_lease_response("me", 2));
  begin_release();
  EXPECT_LT(elector.get_leadership_deadline(), now);
  EXPECT_THAT(respond(make_lease_response("", 3)).body, HasSubstr(R"("holderIdentity":"")"));
  EXPECT_FALSE(elector.delays_stop());
}

TEST_F(LeaderElectorTest, BacksOffAfterFailedRelease) {
  respond(make_lease_response("", 1));
  respond(make_lease_response("me", 2));
  begin_release();
  respond(Response::make_failure(TransportError::Network, "refused"));
  const Instant failed_at = now;
  respond(make_lease_response("me", 2));
  EXPECT_GT(now, failed_at);
}

TEST_F(LeaderElectorTest, ReleasesLeaseWhenImpairedAndReacquiresOnlyIfDegraded) {
  for (const auto impairment : {CandidateHealth::Degraded, CandidateHealth::Unhealthy}) {
    candidate_health = CandidateHealth::Healthy;
    respond(make_lease_response("", 1));
    respond(make_lease_response("me", 2));
    const Instant impaired_at = now;
    candidate_health = impairment;
    while (elector.get_leadership_deadline() > now) respond(make_lease_response("me", 3));
    EXPECT_EQ(now - impaired_at, 30s);
    EXPECT_THAT(respond(make_lease_response("", 4)).body, HasSubstr(R"("holderIdentity":"")"));

    const Instant offered_at = now;
    while (now < offered_at + 1min && respond(make_lease_response("", 4)).method == Method::Get) continue;
    EXPECT_EQ(now - offered_at, impairment == CandidateHealth::Degraded ? 8s : 1min);
  }
}

}  // namespace
}  // namespace podgc::test
