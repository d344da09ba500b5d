#include "deletion/attempt.hpp"

#include "unit/planner_fixture.hpp"

namespace podgc::test {
namespace {

using Kind = ApiError::Kind;

class DeleteAttemptTest : public testing::Test, protected WriteAheadLog {
 protected:
  DeleteAttempt& begin_attempt(const PodSpec& due, bool has_history = true) {
    spec = due;
    fixture.observe(spec);
    fixture.wait(kQuarantine);
    const PodEntry& pod = fixture.record(spec.name);
    return attempt.emplace(pod, make_deletion_target(pod, fixture.planner),
                           has_history ? static_cast<WriteAheadLog*>(this) : nullptr);
  }

  // "METHOD LAST-PART-OF-THE-PATH"
  std::string respond(const Response& response) {
    EXPECT_TRUE(attempt->advance());
    request = attempt->begin_request(fixture.now.local);
    result = attempt->on_response(response, fixture.now);
    return std::format("{} {}", to_string(request.method), split(request.target, '/').back());
  }

  static Response make_pod_response(const PodSpec& pod, std::uint64_t version = 1) {
    PodSpec copy = pod;
    copy.version = version;
    return {.code = 200, .body = wrap_in_envelope("Pod", encode(copy))};
  }

  static Response make_missing_node_response() {
    return {.code = 404, .body = encode_status(404, "NotFound", "", "nodes", "gone")};
  }

  PlannerFixture fixture{"{nodeRules: true, rules: [{name: all, max: 0}]}"};
  PodSpec spec;
  std::optional<DeleteAttempt> attempt;
  Request request;
  std::optional<ApiResult> result;
  std::optional<Sequence> next_line = 7;
  Sequence last_synced = 0;
  bool is_fetching_logs = false;
  bool is_evidence_needed = true;

 private:
  [[nodiscard]] bool is_saving_logs(const PodRef& /*pod*/) const override { return is_fetching_logs; }
  [[nodiscard]] Sequence get_last_appended() const override { return 9; }
  [[nodiscard]] Sequence get_last_synced() const override { return last_synced; }
  bool is_record_imminent(const PodEntry& /*pod*/, PollContext& /*context*/) override { return false; }
  [[nodiscard]] bool needs_evidence(const PodEntry& /*pod*/) const override { return is_evidence_needed; }
  std::optional<Sequence> write_intent(const DeletionTarget& /*target*/, const PodEntry& /*pod*/) override {
    return next_line;
  }
  std::optional<Sequence> write_evidence(const DeletionTarget& /*target*/, const PodView& /*pod*/) override {
    return next_line;
  }
};

TEST_F(DeleteAttemptTest, DeletesOnlyAfterEvidenceIsSynced) {
  begin_attempt(ended("p").on(""));
  EXPECT_EQ(respond(make_pod_response(spec)), "GET p");
  last_synced = 6;
  EXPECT_FALSE(attempt->advance());
  last_synced = 7;
  EXPECT_EQ(respond(make_pod_response(spec, 9)), "DELETE p");
  EXPECT_TRUE(result.value());
  EXPECT_EQ(attempt->take_written_version(), 9U);
}

TEST_F(DeleteAttemptTest, DeletesWithoutGetAfterIntentIsSynced) {
  is_evidence_needed = false;
  begin_attempt(ended("p").on(""));
  last_synced = 6;
  EXPECT_FALSE(attempt->advance());
  last_synced = 7;
  EXPECT_EQ(respond(make_pod_response(spec, 9)), "DELETE p");
  EXPECT_TRUE(result.value());
}

TEST_F(DeleteAttemptTest, WaitsUntilLogsAreFetchedAndSynced) {
  is_fetching_logs = true;
  begin_attempt(ended("p").on(""));
  respond(make_pod_response(spec));
  last_synced = 7;
  EXPECT_FALSE(attempt->advance());
  is_fetching_logs = false;
  last_synced = 8;
  EXPECT_FALSE(attempt->advance());
  last_synced = 9;
  EXPECT_TRUE(attempt->advance() && attempt->is_deleting());
}

TEST_F(DeleteAttemptTest, RejectsProxyResponseToDelete) {
  begin_attempt(ended("p").on(""), false);
  EXPECT_EQ(respond({.code = 200, .body = "<html>"}), "DELETE p");
  EXPECT_EQ(result.value().error().kind, Kind::Failed);
}

TEST_F(DeleteAttemptTest, EndsOnChangedVersionChangedUidOrFullBuffer) {
  const PodSpec evaluated = ended("p").on("");
  next_line.reset();
  for (const auto& [response, kind] : {std::pair(make_pod_response(evaluated, 2), Kind::Conflict),
                                       {make_pod_response(ended("p")), Kind::NotFound},
                                       {make_pod_response(evaluated), Kind::Failed}}) {
    begin_attempt(evaluated);
    respond(response);
    EXPECT_EQ(result.value().error().kind, kind);
  }
}

TEST_F(DeleteAttemptTest, IsNotDueAfterVersionChange) {
  begin_attempt(ended("p").on(""));
  EXPECT_TRUE(attempt->is_still_due(fixture.record("p")));
  spec.version = 2;
  fixture.observe(spec);
  EXPECT_FALSE(attempt->is_still_due(fixture.record("p")));
}

TEST_F(DeleteAttemptTest, ConfirmsMissingNodeBeforeEachLateWrite) {
  begin_attempt(pod("p", kNoon).on("gone"));
  EXPECT_EQ(respond(make_pod_response(spec)), "GET p");
  EXPECT_EQ(respond(make_missing_node_response()), "GET gone");
  EXPECT_EQ(respond(make_pod_response(spec.ended(Cause::Failed), 5)), "PATCH status");
  EXPECT_FALSE(attempt->may_send(fixture.now.local + 3s));
  fixture.wait(3s);
  EXPECT_EQ(respond(make_missing_node_response()), "GET gone");
  EXPECT_EQ(respond(make_pod_response(spec, 6)), "DELETE p");
  EXPECT_THAT(request.body, HasSubstr(R"("resourceVersion":"5")"));
}

TEST_F(DeleteAttemptTest, EndsIfMissingNodeReappears) {
  begin_attempt(ended("p").on("gone"), false);
  EXPECT_EQ(respond({.code = 200, .body = wrap_in_envelope("Node", encode(NodeSpec{"gone"}))}), "GET gone");
  EXPECT_EQ(result.value().error().kind, Kind::Conflict);
}

}  // namespace
}  // namespace podgc::test
