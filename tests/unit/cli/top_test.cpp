#include "base/json.hpp"
#include "model/owner.hpp"
#include "support/running_agent.hpp"
#include "unit/checks.hpp"

namespace podgc::test {
namespace {

// "GROUP CAUSE PODS RESOURCE CONTAINER USE/REQUEST", for the statuses of a real kubelet.
StringList get_top_rows(const std::string& group_by, const StringList& flags = {}) {
  StringList rows;
  const StringList top{get_program_path(),
                       "top",
                       "--config=/dev/null",
                       "-ojson",
                       "--by",
                       group_by,
                       "-f",
                       get_source_path("tests/unit/cli/dumps/real-kubelet.json")};
  for (const std::string& line : split_lines(run_or_throw(top + flags))) {
    const rapidjson::Document document = parse_json(line);
    const Json row = document;
    rows.push_back(std::format("{} {} {} {} {} {}/{}", row[group_by].text(), row["cause"].text(),
                               row["pods"].text(), row["resource"].text(), row["container"].text(),
                               row["use"].text(), row["request"].text()));
  }
  return rows;
}

TEST(TopTest, GroupsByTerminationReason) {
  EXPECT_THAT(
      get_top_rows("reason"),
      testing::UnorderedElementsAre(
          "Evicted evicted 2 ephemeral-storage  /", "Evicted evicted 1 ephemeral-storage  /",
          "Evicted evicted 1 ephemeral-storage  /", "Evicted evicted 1 ephemeral-storage main 28Ki/0",
          "Error failed 2  main /", "OOMKilled failed 1  main /", "StartError failed 1  main /",
          "DeadlineExceeded failed 1   /", "NodeAffinity rejected 1   /", "OutOfcpu rejected 1 cpu  /"));
}

TEST(TopTest, ReportsFailedInitContainer) {
  EXPECT_THAT(get_top_rows("container"), testing::Contains("migrate failed 1  migrate /"));
}

TEST(TopTest, OmitsSucceededPodsUnlessRequested) {
  EXPECT_THAT(get_top_rows("node", {"--causes=succeeded"}), ElementsAre("localhost succeeded 1   /"));
  EXPECT_THAT(get_top_rows("node", {"--node=other"}), IsEmpty());
}

TEST(WorkloadTest, IsCronJobOnlyIfJobNameEndsInRecentMinute) {
  const auto get_workload_name = [](const std::string& job) {
    const OwnerView owner = get_workload({"Job", job}, "", kNoon);
    return std::format("{}/{}", owner.kind, owner.name);
  };
  EXPECT_EQ(get_workload_name(std::format("nightly-{}", get_time_before_noon(1h).time_since_epoch() / 1min)),
            "CronJob/nightly");
  for (const std::string job : {"backup-20260101", "run-1767268800", "shard-7", "plain"})
    EXPECT_EQ(get_workload_name(job), "Job/" + job);
}

}  // namespace
}  // namespace podgc::test
