#include "history/index.hpp"
#include "unit/recording/recorder_fixture.hpp"

namespace podgc::test {
namespace {

using TerminationRecordTest = RecorderFixture;

TEST_F(TerminationRecordTest, RecordsAbnormalTerminationOnceAndItsDeletion) {
  const PodSpec web = pod("web", kNoon).owned_by("DaemonSet", "web");
  send_event(web);
  send_event(ended("job", Cause::Succeeded));
  EXPECT_THAT(journal.take_summaries(), IsEmpty());
  send_event(web.ended(Cause::Evicted));
  send_event(web.ended(Cause::Evicted).with_label("seen", "yes"));
  send_event(web.ended(Cause::Evicted).deleting(0));
  planner.erase("default", "web");
  planner.erase("default", "job");
  EXPECT_THAT(journal.take_summaries(), ElementsAre("ending web", "going web"));
  EXPECT_THAT(journal.text, HasSubstr(R"("workload":{"kind":"DaemonSet","name":"web"})"));
  EXPECT_FALSE(parse_json(split_lines(journal.text).front()).HasMember("trigger"));
}

TEST_F(TerminationRecordTest, OmitsFailureDuringRolloutButNotPreemption) {
  for (const Cause cause : {Cause::Failed, Cause::Preempted}) {
    const PodSpec live = pod(std::string(to_string(cause)), kNoon);
    send_event(live.deleting(30, kNoon));
    send_event(live.deleting(30, kNoon).ended(cause));
    send_event(live.deleting(0, kNoon).ended(cause));
    planner.erase(live.ns, live.name);
  }
  EXPECT_THAT(journal.take_summaries(), ElementsAre("ending preempted", "going preempted"));
}

TEST_F(TerminationRecordTest, RecordsFailedPodWhoseDeletionRestoreHasUndone) {
  const PodSpec failed = ended("p");
  send_event(failed.deleting(30, kNoon));
  EXPECT_THAT(journal.take_summaries(), IsEmpty());
  send_event(failed);
  EXPECT_THAT(journal.take_summaries(), ElementsAre("ending p"));
}

TEST_F(TerminationRecordTest, RecordsPodDeletedWhileDueOrAlmostDue) {
  for (const Duration age : {Duration(2h), Duration(1h - 2s), Duration(30min)}) {
    const PodSpec done = ended(format_duration(age), Cause::Succeeded, age).in("ci");
    observe(done);
    send_event(done.deleting(0, kNoon));
    planner.erase(done.ns, done.name);
  }
  EXPECT_THAT(journal.take_summaries(),
              ElementsAre("ending 2h", "going 2h", "ending 59m58s", "going 59m58s"));
  EXPECT_THAT(journal.text, HasSubstr(R"("trigger":"ttl","rule":"brief")"));
}

TEST_F(TerminationRecordTest, RecordsIndexFieldsOfDuePodDeletedBetweenLists) {
  observe(ended("p", Cause::Succeeded).in("ci").owned_by("Job", "report").on("node-7"));
  planner.begin_list();
  planner.end_list();
  EXPECT_THAT(journal.take_summaries(), ElementsAre("ending p", "going p"));
  EXPECT_THAT(journal.text, AllOf(HasSubstr("node-7"), HasSubstr("report")));
}

TEST_F(TerminationRecordTest, RepeatsEndingFromEarlierFileOnDeletion) {
  recorder.on_recovered({});
  const PodSpec first = ended("first").in("ci");
  const PodSpec second = ended("second").in("ci");
  list({first, second});
  send_event(first.deleting(0));
  journal.current_file_start = 3;
  send_event(second.deleting(0));
  EXPECT_THAT(journal.take_summaries(), ElementsAre("ending first", "ending second", "ending second"));
}

TEST_F(TerminationRecordTest, RecordsOnlyNewPodsAfterRestartInEitherOrder) {
  const std::vector<PodSpec> pods{ended("known-early"), ended("new-early"), ended("known"), ended("new")};
  const std::size_t gone = hash_uid("gone");
  list({pods[0], pods[1]});
  recorder.on_recovered({hash_uid(pods[0].uid), hash_uid(pods[2].uid), gone});
  list({pods[2], pods[3]});
  status.is_cache_ready = true;
  recorder.advance(now.local);
  EXPECT_THAT(journal.missing_pods, ElementsAre(gone));

  PollContext context(now.local);
  const RequestId id = std::get<PendingRequest>(recorder.poll(context).value()).id;
  std::vector<std::string> items;
  for (const PodSpec& spec : pods) items.push_back(encode(spec));
  id.component->on_body(id, encode_list("Pod", items, 1), now.local);
  EXPECT_THAT(journal.take_summaries(), ElementsAre("ending new", "ending new-early"));
  EXPECT_EQ(recorder.get_pending_count(), 0U);
}

TEST_F(TerminationRecordTest, CountsPodDeletedWhileBufferIsFullAsLost) {
  const std::vector<PodSpec> pods{ended("recorded"), ended("lost"), ended("late")};
  send_event(pods[0]);
  journal.is_full = true;
  send_event(pods[1]);
  send_event(pods[2]);
  planner.erase("default", "recorded");
  planner.erase("default", "lost");
  journal.is_full = false;
  planner.erase("default", "late");
  EXPECT_THAT(journal.take_summaries(),
              ElementsAre("ending recorded", "going recorded", "ending late", "going late"));
  EXPECT_EQ(recorder.get_lost_count(), 1U);
  EXPECT_EQ(recorder.get_pending_count(), 0U);
}

}  // namespace
}  // namespace podgc::test
