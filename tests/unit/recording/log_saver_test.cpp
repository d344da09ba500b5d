#include "unit/recording/recorder_fixture.hpp"

namespace podgc::test {
namespace {

class LogSaverTest : public RecorderFixture {
 protected:
  LogSaverTest()
      : RecorderFixture("{saveLogs: 20, rules: [{name: ci, match: {namespaces: [ci]}, saveLogs: 5}]}") {}

  void prepare_deletion(const PodSpec& spec) {
    observe(spec);
    recorder.write_evidence({{spec.ns, spec.name, spec.uid}}, make_view(spec));
  }
  std::optional<PendingRequest> poll_request() {
    log_saver.advance(now.local);
    PollContext context(now.local);
    return log_saver.poll(context).transform(
        [](const IoAction& action) { return std::get<PendingRequest>(action); });
  }
  std::string respond(std::string_view body) {
    const auto [id, request] = poll_request().value();
    log_saver.on_body(id, body, now.local);
    log_saver.on_response(id, {.code = 200}, now.local);
    return request.target;
  }
  [[nodiscard]] double get_result_count(LogResult result) const {
    MetricList metrics;
    log_saver.collect_metrics(metrics);
    return metrics.take_families().at(0).metric.at(std::to_underlying(result)).counter.value;
  }
};

TEST_F(LogSaverTest, SavesUnsuccessfulPodsAndEveryPodOfRule) {
  prepare_deletion(ended("done", Cause::Succeeded));
  EXPECT_FALSE(poll_request());
  send_event(ended("crashed"));
  prepare_deletion(ended("built", Cause::Succeeded).in("ci"));
  EXPECT_THAT(respond("one\n"), AllOf(HasSubstr("/built/log?"), HasSubstr("tailLines=5&")))
      << "a deletion waits for it";
  EXPECT_THAT(respond("two\n"), AllOf(HasSubstr("/crashed/log?"), HasSubstr("tailLines=20&")));
  EXPECT_EQ(get_result_count(LogResult::Saved), 2);
}

TEST_F(LogSaverTest, DiscardsKubeletErrorAndLogOfRecreatedPod) {
  send_event(ended("evicted", Cause::Evicted));
  respond("unable to retrieve container logs for containerd://1f");
  send_event(ended("db-0"));
  send_event(pod("db-0", kNoon));
  respond("starting\n");
  EXPECT_EQ(get_result_count(LogResult::Missing), 2);
  EXPECT_THAT(journal.take_summaries(), Each(testing::AnyOf(StartsWith("ending"), StartsWith("going"))));
}

TEST_F(LogSaverTest, DelaysDeletionForLessThanThirtySeconds) {
  const PodSpec spec = ended("p");
  prepare_deletion(spec);
  wait(20s);
  log_saver.advance(now.local);
  EXPECT_TRUE(log_saver.is_saving({.uid = spec.uid}));
  wait(6s);
  log_saver.advance(now.local);
  EXPECT_FALSE(log_saver.is_saving({.uid = spec.uid}));
}

TEST_F(LogSaverTest, SkipsUnresponsiveNodeWithoutStarvingOthers) {
  for (const PodSpec& spec : make_pods(ended("stuck").on("dead"), 30)) prepare_deletion(spec);
  prepare_deletion(ended("other").on("alive"));
  const auto first = poll_request().value().id;
  for (int i = 0; i < 3; ++i) EXPECT_THAT(poll_request().value().request.target, HasSubstr("stuck"));
  EXPECT_THAT(respond("fine\n"), HasSubstr("other"));
  log_saver.on_response(first, Response::make_failure(TransportError::Timeout, "timeout"), now.local);
  EXPECT_FALSE(poll_request());
}

}  // namespace
}  // namespace podgc::test
