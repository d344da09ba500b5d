#include "cluster/fixture.hpp"
#include "support/running_agent.hpp"
#include "support/wait.hpp"

namespace podgc::test {
namespace {

// A real kubelet cannot be made to hang or to ignore a limit. The real API server fetches logs from this
// fake.
void serve_kubelet_request(const Exchange& exchange) {
  if (exchange.target.contains("/hangs")) return exchange.hang();
  if (exchange.target.contains("/floods")) {
    exchange.begin_chunks();
    const std::string block(1 << 20, 'x');
    for (int i = 0; i < 100 && exchange.chunk(block);) ++i;
    return;
  }
  exchange.response(200, "SECRET\tone\r\n\x1b[2J\xff\btwo\n" + exchange.target);
}

class SavedLogsTest : public ClusterTest {
 protected:
  SavedLogsTest() {
    const std::string url = kubelet_.url();
    for (const char* node : {"node-1", "node-2"}) {
      cluster.admin().call_or_throw(
          Method::Post, "/api/v1/nodes",
          std::format(
              R"({{"metadata":{{"name":"{}"}},"status":{{"addresses":[{{"type":"InternalIP","address":"127.0.0.1"}}],)"
              R"("daemonEndpoints":{{"kubeletEndpoint":{{"Port":{}}}}}}}}})",
              node, url.substr(url.rfind(':') + 1)));
    }
  }
  void grant_log_permission() {
    cluster.apply(read_file(get_source_path("config/kubernetes/rbac-logs.yaml")));
  }

 private:
  FakeHttpServer kubelet_{issue_certificate(cluster.authority(), "kubelet", "IP:127.0.0.1"),
                          serve_kubelet_request};
};

TEST_F(SavedLogsTest, AreReadableAfterDeletionAndAbsentFromOtherOutput) {
  grant_log_permission();
  RunningAgent agent(access, join_config(kDeleteImmediately, "saveLogs: 7\n"));
  agent.wait_until_synced();
  cluster.seed({pod("crashed").ended(Cause::Failed), pod("fine").ended(Cause::Succeeded)});
  ASSERT_TRUE(wait_for_pods({}));
  history = agent.history_directory();
  EXPECT_THAT(run_podgc({"logs", "default/crashed"}).out,
              AllOf(StartsWith("SECRET\tone\n\\u001b[2J\\ufffd\\u0008two\n"), HasSubstr("tailLines=7")));
  EXPECT_THAT(run_podgc({"logs", "default/crashed", "-c", "other"}).err, HasSubstr("only of "));
  EXPECT_EQ(run_podgc({"logs", "default/fine"}).status, 1);
  for (const std::string& output :
       {run_podgc({"history", "-ojson"}).out, run_podgc({"explain", "default/crashed"}).out, agent.log(),
        run_or_throw({"sh", "-c", R"(zcat -f "$0"/podgc-*)", history})})
    EXPECT_THAT(output, AllOf(HasSubstr("crashed"), Not(HasSubstr("SECRET"))));
}

TEST_F(SavedLogsTest, HangingOrUnboundedLogDelaysSweepOnlyBriefly) {
  grant_log_permission();
  cluster.seed(make_pods(pod("hangs").on("node-2").ended(Cause::Failed), 200));
  cluster.seed({pod("floods").ended(Cause::Failed)});
  ASSERT_EQ(run_podgc({"sweep", "--yes"}, join_config(kDeleteImmediately, "saveLogs: 1\n")).status, 0);
  EXPECT_TRUE(wait_for_pods({}));
  const Result truncated_log = run_podgc({"logs", "default/floods"});
  EXPECT_EQ(truncated_log.out.size(), (64U << 10U) + 1);
  EXPECT_THAT(truncated_log.err, HasSubstr("is truncated"));
}

TEST_F(SavedLogsTest, MissingPermissionDoesNotBlockDeletion) {
  const std::string save_logs_config = join_config(kDeleteImmediately, "saveLogs: 7\n");
  EXPECT_THAT(run_podgc({"check"}, save_logs_config).out,
              HasSubstr("may not get pods/log. Grant it to this user as kubernetes/rbac-logs.yaml"));
  cluster.seed({pod("crashed").ended(Cause::Failed)});
  RunningAgent agent(access, save_logs_config);
  EXPECT_TRUE(wait_for_pods({}));
  agent.wait_for_log("apply kubernetes/rbac-logs.yaml");
}

}  // namespace
}  // namespace podgc::test
