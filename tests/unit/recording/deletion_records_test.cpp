#include "unit/recording/recorder_fixture.hpp"

namespace podgc::test {
namespace {

class DeletionRecordTest : public RecorderFixture {
 protected:
  DeletionRecordTest() { observe(spec); }

  [[nodiscard]] PodEntry& get_entry() const { return *planner.index().find(spec.ns, spec.name); }

  void write_intent() {
    target_ = make_deletion_target(get_entry(), planner);
    ASSERT_TRUE(recorder.write_intent(target_, get_entry()));
  }
  void end_attempt(const ApiResult& result = {}) {
    const std::string deleted_object = result ? encode(spec) : "";
    recorder.on_attempt_ended(
        {.target = target_, .status = result, .deleted_object = deleted_object, .is_recorded = true});
  }

  PodSpec spec = ended("p", Cause::Succeeded).in("ci").with_label("team", "search");

 private:
  DeletionTarget target_;
};

TEST_F(DeletionRecordTest, WritesIntentThenEvidenceFromResponseAndNoEnding) {
  write_intent();
  EXPECT_THAT(journal.text, HasSubstr(R"("trigger":"ttl","rule":"brief")"));
  end_attempt();
  send_event(spec.deleting(0));
  planner.erase("ci", "p");
  EXPECT_THAT(journal.take_summaries(), ElementsAre("intent p", "evidence p", "outcome p"));
  EXPECT_EQ(count_occurrences(journal.text, R"("team":"search")"), 1U);
}

TEST_F(DeletionRecordTest, TakesEvidenceFromWatchIfResponseIsLost) {
  write_intent();
  end_attempt(std::unexpected(ApiError{ApiError::Kind::Unreachable}));
  send_event(spec.deleting(0));
  planner.erase("ci", "p");
  EXPECT_THAT(journal.take_summaries(), ElementsAre("intent p", "evidence p", "outcome p"));
  EXPECT_THAT(journal.text, AllOf(HasSubstr(R"("team":"search")"), HasSubstr(R"("outcome":"gone")")));
}

TEST_F(DeletionRecordTest, RecordsFailureThatLaggingWatchShowsAfterNotFound) {
  write_intent();
  end_attempt(std::unexpected(ApiError{ApiError::Kind::NotFound}));
  send_event(spec.ended(Cause::Rejected));
  planner.erase("ci", "p");
  EXPECT_THAT(journal.take_summaries(), ElementsAre("intent p", "outcome p", "ending p", "going p"));
}

TEST_F(DeletionRecordTest, WritesUnchangedIntentOncePerFile) {
  const auto attempt_deletion = [&] {
    write_intent();
    end_attempt(std::unexpected(ApiError{.kind = ApiError::Kind::Denied, .denied_by = "guard"}));
  };
  for (int index = 0; index < 4; ++index) attempt_deletion();
  EXPECT_THAT(split_lines(journal.text), ElementsAre(HasSubstr("intent"), HasSubstr("refused")));
  send_event(spec);
  attempt_deletion();
  EXPECT_EQ(count_occurrences(journal.text, "intent"), 2U);
  journal.current_file_start = 5;
  attempt_deletion();
  EXPECT_EQ(count_occurrences(journal.text, "intent"), 3U) << "the older file may be trimmed";
}

TEST_F(DeletionRecordTest, WritesEvidenceAndOutcomeDespiteFullBuffer) {
  write_intent();
  journal.is_full = true;
  end_attempt();
  EXPECT_THAT(journal.take_summaries(), ElementsAre("intent p", "evidence p", "outcome p"));
}

TEST_F(DeletionRecordTest, NeedsEvidenceOnlyForUnsuccessfulPodWithoutEnding) {
  EXPECT_FALSE(recorder.needs_evidence(get_entry()));
  send_event(ended("recorded"));
  EXPECT_FALSE(recorder.needs_evidence(record("recorded")));
  journal.is_full = true;
  send_event(ended("pending"));
  EXPECT_TRUE(recorder.needs_evidence(record("pending")));

  journal.current_file_start = 5;
  recorder.on_trimmed({});
  journal.current_file_start = 9;
  recorder.on_trimmed({});
  EXPECT_TRUE(recorder.needs_evidence(record("recorded"))) << "the size limit has removed its ending";
}

}  // namespace
}  // namespace podgc::test
