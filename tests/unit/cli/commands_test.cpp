// Tests of the commands that need no cluster.

#include "support/running_agent.hpp"
#include "unit/checks.hpp"

namespace podgc::test {
namespace {

Result run_offline(const StringList& arguments, const ProcessOptions& options = {}) {
  return run(StringList{get_program_path()} + arguments + StringList{"--config", "/dev/null"}, options);
}

TEST(CommandLineTest, EveryHelpHasExamples) {
  for (const std::string command : {"run", "sweep", "plan", "explain", "top", "history", "logs", "completion",
                                    "manual", "pause", "resume", "status", "check"}) {
    EXPECT_THAT(run_or_throw({get_program_path(), command, "--help"}),
                HasSubstr("Examples:\n  podgc " + command));
  }
  EXPECT_THAT(run_or_throw({get_program_path(), "--version"}),
              StartsWith("podgc " PODGC_VERSION "\nOpenSSL 3."));
}

TEST(CommandLineTest, RejectsFlagsThatCouldWidenDeletion) {
  for (const StringList& arguments :
       std::initializer_list<StringList>{{"sweep", "-n", ""},
                                         {"sweep", "-l", " "},
                                         {"sweep", "--owner", ""},
                                         {"sweep", "--causes", ","},
                                         {"sweep", "--causes", "evicted", "failed"},
                                         {"sweep", "--older-than", "7"},
                                         {"sweep", "-n", "a", "-n", "b"},
                                         {"sweep", "-n", "a", "-A"},
                                         {"sweep", "-f", "pods.json"},
                                         {"sweep", "web-0"},
                                         {"run", "--terminated-pod-gc-threshold", "10k"},
                                         {"run", "--dry-run=perhaps"},
                                         {"explain", "web-0"}}) {
    const Result result = run_offline(arguments);
    EXPECT_EQ(result.status, 2) << testing::PrintToString(arguments) << result.err;
    EXPECT_THAT(split_lines(result.err), ElementsAre(StartsWith("podgc: ")));
    EXPECT_EQ(result.out, "");
  }
}

TEST(CommandLineTest, RejectsEmptyConfigFile) {
  const TempDirectory files;
  for (const std::string command : {"run", "sweep", "plan", "check"}) {
    for (const std::string_view text : {"", "\r\n"}) {
      const Result result = run({get_program_path(), command, "--config", files.write("podgc.yaml", text),
                                 "--kubeconfig", files / "none"});
      EXPECT_EQ(result.status, 1);
      EXPECT_THAT(result.out + result.err, HasSubstr("podgc.yaml: the file is empty"));
    }
  }
}

TEST(OfflinePlanTest, PrintsDataOnStdoutAndMessagesOnStderrWithoutControlCharacters) {
  const TempDirectory files;
  const Path dump = files.write(
      "pods.json",
      R"({"kind":"Pod","metadata":{"namespace":"n","name":"p","creationTimestamp":"2020-01-01T00:00:00Z",
      "ownerReferences":[{"kind":"Job","name":"\u001b[2J\rj","controller":true}]},"status":{"phase":"Failed","reason":"Evicted"}})");
  const Result table = run_offline({"plan", "-f", "-", "--causes", "Evicted", "--list"}, {.input = dump});
  EXPECT_THAT(split_lines(table.out), ElementsAre(StartsWith("NAMESPACE   NAME   CAUSE     WHY "),
                                                  AllOf(StartsWith("n           p      evicted   requested"),
                                                        HasSubstr(R"(Job/\u001b[2J\u000dj)"))));
  EXPECT_THAT(table.err, AllOf(HasSubstr("Config:  /dev/null"), HasSubstr("standard input"),
                               HasSubstr("1 pod would be deleted")));

  const Result empty_plan = run_offline({"plan", "-f", dump, "-o", "json", "-l", "!a"});
  EXPECT_EQ(empty_plan.out, "");
  EXPECT_THAT(empty_plan.err, HasSubstr("podgc sweep --causes evicted --config /dev/null -l '!a'"));
  EXPECT_EQ(run_offline({"plan", "-f", dump, "--causes", "evicted"}, {.output = "/dev/full"}).status, 1);
}

TEST(OfflineCheckTest, WarnsOfBuiltInThreshold) {
  EXPECT_THAT(split_lines(run_offline({"check", "--offline", "-ojson"}).out),
              AllOf(Not(IsEmpty()), Each(HasSubstr(R"("result":"ok")"))));
  EXPECT_THAT(run_offline({"check", "--offline", "--terminated-pod-gc-threshold=12500"}).out,
              HasSubstr("--terminated-pod-gc-threshold=0"));
}

std::string plan_dump(std::string_view dump, const StringList& flags) {
  return run_or_throw(StringList{get_program_path(), "plan", "-f",
                                 get_source_path(std::format("tests/unit/cli/dumps/{}.json", dump))} +
                      flags);
}

TEST(OfflinePlanTest, KeepsFinishedWorkerOfRunningGang) {
  EXPECT_EQ(
      plan_dump("unfinished-gang", {"--config", get_source_path("config/examples/batch.yaml"), "-oname"}),
      "ci-ml/lint-abcde\n");
}

TEST(OfflinePlanTest, ReadsKubeletPreemptionAndContainerLastState) {
  const StringList select_all_flags{"--config=/dev/null", "--older-than=0", "-ojson"};
  EXPECT_THAT(plan_dump("kubelet-preempted", select_all_flags), HasSubstr(R"("cause":"preempted")"));
  EXPECT_THAT(plan_dump("last-state", select_all_flags), HasSubstr(R"("finished":"2026-03-04T08:00:00Z")"));
}

TEST(OfflinePlanTest, WarnsThatHintIsBroaderAndCountsOnlySelectedNode) {
  const Path dump = get_source_path("tests/unit/cli/dumps/last-state.json");
  EXPECT_THAT(run_offline({"plan", "-f", dump, "--min-age", "2h"}).err,
              AllOf(HasSubstr("regardless of the threshold and of each rule's ttl and max"),
                    HasSubstr("--min-age 2h")));
  const Result other_node_plan = run_offline({"plan", "-f", dump, "--node", "node-3"});
  EXPECT_EQ(other_node_plan.out, "");
  EXPECT_THAT(other_node_plan.err, HasSubstr("0 terminated pods would remain"));
}

TEST(OfflinePlanTest, TreatsCronJobPodsAsOneWorkloadInRulesAndFlags) {
  const StringList plan{"plan", "-oname", "-f", get_source_path("tests/unit/cli/dumps/cronjob.json")};
  const TempDirectory files;
  const Path config =
      files.write("c.yaml", "rules: [{name: last, match: {ownerKinds: [CronJob]}, max: 2, per: workload}]");
  EXPECT_THAT(
      split_lines(run_or_throw(StringList{get_program_path()} + plan + StringList{"--config", config})),
      ElementsAre(HasSubstr("200-"), HasSubstr("201-"), HasSubstr("202-"), HasSubstr("203-")));
  for (const char* owner : {"nightly", "cj/nightly", "CronJob.batch/night*"})
    EXPECT_EQ(split_lines(run_offline(plan + StringList{"--causes=failed", "--owner", owner}).out).size(), 6U)
        << owner;
  EXPECT_THAT(run_offline(plan + StringList{"--owner=deploy/nightly"}).err,
              HasSubstr("No pod matches --owner Deployment/nightly."));
}

TEST(OfflinePlanTest, ReasonAndExitCodeFiltersMatchContainerLastState) {
  const auto count_planned = [](const std::string& flag) {
    return split_lines(run_offline({"plan", "-oname", flag, "-f",
                                    get_source_path("tests/unit/cli/dumps/last-state.json")})
                           .out)
        .size();
  };
  EXPECT_EQ(count_planned("--reasons=Error,oom*"), 1U);
  EXPECT_EQ(count_planned("--exit-codes=1,137"), 1U);
  EXPECT_EQ(count_planned("--reasons=OOM"), 0U);
  EXPECT_EQ(count_planned("--exit-codes=2"), 0U);
}

}  // namespace
}  // namespace podgc::test
