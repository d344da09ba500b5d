#include "metrics/exposition.hpp"

#include <fstream>
#include <thread>

#include "kube/request_stats.hpp"
#include "metrics/triple_buffer.hpp"
#include "support/process.hpp"
#include "unit/controller_fixture.hpp"

namespace podgc::test {
namespace {

class ExpositionTest : public ControllerFixture {
 protected:
  // Runs a controller until each kind of counter has a sample.
  Snapshot take_snapshot() {
    namespaces = {{"ci"}, {"shop"}};
    pods = {ended("a", Cause::Evicted, 1min).in("shop").owned_by("ReplicaSet", "we\"b\\\x1b"),
            ended("b").in("shop").with_label("podgc/keep", "true"),
            ended("c", Cause::Failed, 30min).in("ci")};
    pods.append_range(make_pods(ended("due").in("shop"), 3));
    start_controller(
        "rules: [{name: ci, match: {namespaces: [ci]}, ttl: 10m, dryRun: true}, {name: all, ttl: 1h}]");
    journal.sync_lines();
    run_for(0s);
    respond(make_pod_response(pods[3]));
    respond({.code = 400,
             .body = encode_status(400, "", R"(admission webhook "guard.example.com" denied the request)")});
    respond({.code = 500});
    PodSpec evicted = ended("d", Cause::Evicted, 1min).in("shop");
    send_event("ADDED", evicted);
    send_event("MODIFIED", evicted = evicted.deleting(0));
    health.set_degraded(condition::kHistory, "the disk is full");
    run_for(0s);

    RequestStats requests;
    requests.add(Verb::Delete, {.code = 200}, 25ms);
    requests.add(Verb::Delete, Response::make_failure(TransportError::Timeout, ""), 40s);
    MetricList metrics;
    counters->collect_metrics(metrics);
    controller->collect_metrics(metrics);
    health.collect_metrics(metrics);
    requests.collect_metrics(metrics);
    Snapshot snapshot{.metrics = metrics.take_families()};
    // Its value depends on the real clock.
    std::erase_if(snapshot.metrics,
                  [](const auto& family) { return family.name.contains("last_api_contact"); });
    counters->get_pod_counts().copy_to(snapshot.namespaces);
    return snapshot;
  }
};

TEST_F(ExpositionTest, EqualsGoldenFile) {
  const std::string text = serialize_metrics(take_snapshot());
  const Path golden = get_source_path("tests/unit/metrics/golden.txt");
  if (!get_environment_variable("PODGC_REWRITE_GOLDEN").empty()) std::ofstream(golden) << text;
  EXPECT_EQ(text, read_file(golden));
}

TEST_F(ExpositionTest, PassesPromtool) {
  const std::string text =
      serialize_metrics(take_snapshot()) + serialize_process_metrics(std::chrono::system_clock::now());
  const TempDirectory files;
  const Result result = run({"promtool", "check", "metrics"}, {.input = files.write("scrape", text)});
  EXPECT_EQ(result.status, 0) << result.err;
}

TEST(TripleBufferTest, NeverReturnsTornOrOlderValue) {
  constexpr int kLast = 200'000;
  TripleBuffer<std::vector<int>> buffer;
  const std::jthread writer([&] {
    for (int value = 1; value <= kLast; ++value) {
      buffer.get_write_slot().assign(16, value);
      buffer.publish();
    }
  });
  for (int seen = 0; seen < kLast;) {
    const std::vector<int>& values = buffer.read_latest();
    if (values.empty()) continue;
    ASSERT_GE(values.front(), std::exchange(seen, values.front()));
    ASSERT_EQ(std::ranges::count(values, seen), 16);
  }
}

}  // namespace
}  // namespace podgc::test
