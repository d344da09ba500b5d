// ./dev test runs this suite a second time, against a ThreadSanitizer build of the agent.

#include "cluster/fixture.hpp"

namespace podgc::test {
namespace {

using ConcurrencyTest = ClusterTest;

TEST_F(ConcurrencyTest, ScrapesAreConsistentDuringWatchEvents) {
  RunningAgent agent(access, "threshold: 50\nminAge: 0s");
  agent.wait_until_synced();

  std::atomic<int> distinct_scrapes = 0;
  const auto scrape_until_stopped = [&](const std::stop_token& stop) {
    HttpClient http(std::format("server: 'http://127.0.0.1:{}'", agent.port()));
    for (double last_terminations = 0; !stop.stop_requested(); sleep_for(2ms)) {
      const std::string text = http.get("/metrics").body;
      // The two sides of each comparison come from different structures in the snapshot.
      const double terminated = sum_metric(text, "podgc_terminated_pods");
      const double evaluated =
          sum_metric(text, "podgc_threshold_pods") + sum_metric(text, "podgc_exempt_pods");
      if (sum_metric(text, "podgc_synced") == 1) {
        ASSERT_EQ(terminated, evaluated);
      } else {
        // After a reload, the gauges count only the pods that the new policy has evaluated so far.
        ASSERT_GE(terminated, evaluated);
      }
      ASSERT_EQ(sum_metric(text, "podgc_terminated_pods", "evicted") +
                    sum_metric(text, "podgc_terminated_pods", "rejected"),
                sum_metric(text, "podgc_top_node_pods"));
      ASSERT_EQ(sum_metric(text, "podgc_deleted_pods_total"),
                sum_metric(text, "podgc_delete_attempts_total", "deleted"));
      const double terminations = sum_metric(text, "podgc_pod_terminations_total");
      ASSERT_GE(terminations, last_terminations);
      if (std::exchange(last_terminations, terminations) != terminations) ++distinct_scrapes;
    }
  };
  {
    const std::jthread first(scrape_until_stopped);
    const std::jthread second(scrape_until_stopped);
    for (std::size_t i = 0; i < 600 || (distinct_scrapes < 40 && !HasFailure() && i < 4000); ++i) {
      cluster.seed({pod(std::format("p-{}", i)).in(std::format("ns-{}", i % 30)).ended(kAll<Cause>[i % 6])});
      if (i == 300) agent.reload("threshold: 40\nminAge: 0s");
      // A slow build would otherwise get a backlog of minutes.
      if (i >= 600) sleep_for(25ms);
    }
    agent.wait_until_settled();
  }
  EXPECT_GE(distinct_scrapes, 40);
  EXPECT_TRUE(wait_until([&] { return cluster.pod_count() == 40; }));
  const Result lint =
      run({"promtool", "check", "metrics"}, {.input = files.write("metrics", agent.scrape())});
  EXPECT_EQ(lint.status, 0) << lint.out << lint.err;
  EXPECT_EQ(agent.process().stop(SIGTERM), 0) << agent.log();
  EXPECT_THAT(agent.log(), Not(HasSubstr("ThreadSanitizer")));
}

}  // namespace
}  // namespace podgc::test
