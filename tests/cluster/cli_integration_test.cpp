#include <csignal>

#include "cluster/fixture.hpp"
#include "support/running_agent.hpp"
#include "support/wait.hpp"

namespace podgc::test {
namespace {

using CliIntegrationTest = ClusterTest;

TEST_F(CliIntegrationTest, AgentWritesJsonLogToStderrAndHistoryToStdout) {
  cluster.seed({pod("p").ended(Cause::Evicted)});
  RunningAgent agent(access, kDeleteImmediately, {"--log-format=json", "--history-to-stdout"});
  agent.wait_for_log(R"("pod":"default/p","cause":"evicted","trigger":"max","rule":"all")");
  agent.process().stop(SIGTERM);
  EXPECT_THAT(get_json_column(agent.log(), "level"), Each("info"));
  EXPECT_EQ(agent.process().out(),
            run_or_throw({"sh", "-c", R"(zcat -f "$0"/podgc-*)", agent.history_directory()}));
  EXPECT_THAT(get_json_column(agent.process().out(), "type"),
              ElementsAre("ending", "intent", "evidence", "outcome"));
}

TEST_F(CliIntegrationTest, CheckAndStatusSupportJsonOutput) {
  const Result check_result = run_podgc({"check", "-ojson"}, "nodeRules: true");
  EXPECT_EQ(check_result.status, 1);
  EXPECT_THAT(get_json_column(check_result.out, "result"),
              AllOf(testing::Contains("ok"), testing::Contains("fail")));
  EXPECT_THAT(run_podgc({"status", "-ojson"}).out, HasSubstr(R"("held":[{"reason":"no_leader")"));
  cluster.seed({pod("p").ended(Cause::Failed)});
  RunningAgent agent(access, "{}");
  agent.wait_for_log("leading");
  ASSERT_EQ(run_podgc({"pause", "--for=1h", "--reason=audit"}).status, 0);
  const rapidjson::Document document = parse_json(run_podgc({"status", "-ojson"}).out);
  const Json status = document;
  EXPECT_EQ(status["terminated"].integer(), 1);
  EXPECT_EQ(status["accepted"].integer().value(), status["policy"].integer().value());
  EXPECT_EQ(status["pause"]["reason"].text(), "audit");
}

TEST_F(CliIntegrationTest, RunsAsKubectlPlugin) {
  cluster.seed({pod("p").ended(Cause::Evicted)});
  create_symlink(get_program_path(), files / "kubectl-podgc");
  const ProcessOptions plugin_options{
      .environment = {"PATH=" + files.path().string(), "KUBECONFIG=" + access.string()}};
  EXPECT_EQ(run_or_throw({get_tool_path("kubectl"), "podgc", "plan", "--config=/dev/null", "--causes=evicted",
                          "-oname"},
                         plugin_options),
            "default/p\n");
  EXPECT_THAT(run_or_throw({get_tool_path("kubectl"), "podgc", "top", "--help"}, plugin_options),
              HasSubstr("Usage: kubectl podgc top"));
}

}  // namespace
}  // namespace podgc::test
