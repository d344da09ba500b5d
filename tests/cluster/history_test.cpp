#include "cluster/fixture.hpp"
#include "cluster/terminal.hpp"
#include "support/generate.hpp"

namespace podgc::test {
namespace {

using HistoryTest = ClusterTest;

TEST_F(HistoryTest, EveryDeletedPodHasRecordAfterRandomKills) {
  auto pods = make_pods(pod("evicted").ended(Cause::Evicted).with_size(2600), 450);
  pods.append_range(make_pods(pod("succeeded").ended(Cause::Succeeded).with_size(2600), 450));
  cluster.seed(pods);
  // Small segments, so that kills also land in rotations. Two processes share the directory.
  const StringList sweep = make_podgc_command(
      {"sweep", "--yes", "--causes", "evicted,succeeded", "--kube-api-qps=-1", "--history-max-size=5Mi"},
      "{}");
  SeededRandom rng(5);
  int kills = 0;
  // A busy machine deletes few pods between kills, and hundreds of files would reach the size limit.
  for (std::size_t remaining = pods.size(); remaining > 100 && kills < 40;
       remaining = cluster.pod_count(), ++kills) {
    Process first(sweep);
    Process second(sweep);
    // A sweep exits immediately if it finds only incomplete deletions that the previous kill has just left.
    wait_or_throw([&] { return cluster.pod_count() < remaining || !first.running(); }, "a deletion");
    sleep_for(rng.draw_duration(100ms));
    first.stop(SIGKILL);
    second.stop(SIGKILL);
  }
  EXPECT_GE(kills, 3);

  const Names present = cluster.pods();
  EXPECT_LT(present.size(), pods.size() - 20);
  const std::string records = run_podgc({"history", "-o", "json"}).out;
  const StringList names = get_json_column(records, "name");
  const Names recorded(names.begin(), names.end());
  EXPECT_EQ(recorded.size(), names.size()) << "no pod may be listed twice";
  for (const PodSpec& pod : pods)
    EXPECT_TRUE(present.contains(pod.name) || recorded.contains(pod.name)) << pod.name;
  const StringList outcomes = get_json_column(records, "outcome");
  for (std::size_t i = 0; i < names.size(); ++i)
    EXPECT_FALSE(outcomes[i] == "deleted" && present.contains(names[i])) << names[i];
  EXPECT_THAT(split_lines(run_podgc({"history", "--causes", "evicted", "-o", "json"}).out),
              AllOf(Not(IsEmpty()), Each(HasSubstr(R"("exitCode":137)"))))
      << "an unsuccessful pod must have its full record";
}

TEST_F(HistoryTest, RecordsEvictionDetailsButNoSecrets) {
  cluster.admin().call_or_throw(Method::Post, "/api/v1/namespaces/default/pods",
                                R"({"metadata":{"name":"web-6d4b-x","labels":{"pod-template-hash":"6d4b"},
      "annotations":{"note":"SECRET-1"},"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web-6d4b","uid":"o","controller":true}]},
      "spec":{"nodeName":"gpu-7","restartPolicy":"Never","containers":[{"name":"app","image":"web:1","command":["SECRET-2"],"args":["SECRET-3"],
      "env":[{"name":"KEY","value":"SECRET-4"}],"resources":{"requests":{"memory":"1Gi"},"limits":{"memory":"2Gi"}}}]}})");
  patch_pod(
      "web-6d4b-x/status",
      R"({"status":{"phase":"Succeeded","conditions":[{"type":"DisruptionTarget","status":"True","reason":"TerminationByKubelet",
      "message":"The node was low on resource: memory. Container app was using 3Gi."}],"containerStatuses":[{"name":"app","image":"web:1","imageID":"",
      "ready":false,"restartCount":0,"state":{"terminated":{"exitCode":0,"reason":"Completed","message":"SECRET-5"}}}]}})");
  cluster.seed({pod("older").with_finish_time(get_time_ago(20h)).ended(Cause::Evicted),
                pod("job").ended(Cause::Failed)});
  ASSERT_EQ(run_podgc({"sweep", "--yes", "--causes", "evicted,failed", "--min-age=0s"}).status, 0);

  for (const Path& file : std::filesystem::directory_iterator(history)) {
    EXPECT_THAT(read_file(file), AllOf(HasSubstr("web-6d4b-x"), Not(HasSubstr("SECRET"))));
    EXPECT_EQ(status(file).permissions(), std::filesystem::perms(0600));
  }
  EXPECT_THAT(
      run_podgc({"history", "default/web-*", "-o", "json"}).out,
      HasSubstr(
          R"({"name":"app","image":"web:1","requests":{"memory":"1Gi"},"limits":{"memory":"2Gi"},"exitCode":0,"reason":"Completed"})"));

  const Result node_summary =
      run_podgc({"history", "--owner", "web", "--causes", "evicted", "--since", "12h", "--summary", "node"});
  EXPECT_THAT(split_lines(node_summary.out),
              ElementsAre(StartsWith("NODE"),
                          ContainsRegex("^gpu-7 +evicted +1 .* The node was low on resource: memory$")));
  EXPECT_THAT(node_summary.err,
              ContainsRegex("Found 1 pod in records from 2.*Z to 2.*Z in " + history.string()));
  const auto find_pod_names = [&](const StringList& flags) {
    return split_lines(run_podgc(StringList{"history", "-o", "name"} + flags).out);
  };
  EXPECT_THAT(find_pod_names({"--node", "gpu-*"}), ElementsAre("default/web-6d4b-x"));
  EXPECT_THAT(find_pod_names({"--causes", "evicted", "--until", "12h"}), ElementsAre("default/older"));
  EXPECT_EQ(find_pod_names({"--since", "1h", "--recorded"}).size(), 3U);
  EXPECT_EQ(find_pod_names({"--limit", "2"}).size(), 2U);
  EXPECT_THAT(find_pod_names({"-n", "other"}), IsEmpty());
}

TEST_F(HistoryTest, HugeMessagesCauseNoRecordLoss) {
  cluster.seed({pod("earlier").ended(Cause::Failed)});
  const StringList sweep{"sweep", "--yes", "--older-than=0", "--history-max-size=4Mi"};
  ASSERT_EQ(run_podgc(sweep).status, 0);
  PodSpec huge = pod("huge").ended(Cause::Evicted);
  huge.message.append(1'000'000, 'x');
  cluster.seed(make_pods(huge, 100));

  ASSERT_EQ(run_podgc(sweep).status, 0);
  EXPECT_EQ(get_json_column(run_podgc({"history", "-o", "json"}).out, "outcome"), StringList(101, "deleted"));
}

TEST_F(HistoryTest, RecordsLastStateMatchesTopAndFitsTerminalWidth) {
  const PodSpec web = pod("storefront-checkout-6d4b75cb6d")
                          .owned_by("ReplicaSet", "storefront-checkout-6d4b75cb6d")
                          .with_label("pod-template-hash", "6d4b75cb6d");
  cluster.seed(make_pods(web.on("ip-192-0-2-17.eu-central-1.compute.example").ended(Cause::Evicted), 3));
  cluster.seed({pod("looper").with_label("app", "db")});
  patch_pod(
      "looper/status",
      R"({"status":{"phase":"Failed","containerStatuses":[{"name":"main","image":"i","imageID":"","ready":false,"restartCount":412,
      "lastState":{"terminated":{"exitCode":137,"reason":"OOMKilled"}},"state":{"terminated":{"exitCode":137,"reason":"ContainerStatusUnknown"}}}]}})");
  const std::string before = run_podgc({"top", "--by=workload", "-ojson"}).out;
  EXPECT_THAT(get_json_column(before, "workload"), ElementsAre("default/Deployment/storefront-checkout", ""));
  EXPECT_THAT(get_json_column(before, "resource"), ElementsAre("memory", ""));
  ASSERT_EQ(run_podgc({"sweep", "--yes"}, kDeleteImmediately).status, 0);

  EXPECT_EQ(run_podgc({"history", "--summary=workload", "-ojson"}).out, before);
  EXPECT_THAT(run_podgc({"explain", "default/looper"}).out,
              HasSubstr("412 restarts, previous exit code 137 OOMKilled"));
  for (const StringList& flags :
       {StringList{"--reasons=oom*"}, {"-l", "app=db"}, {"--rule=all", "--causes=failed"}})
    EXPECT_THAT(split_lines(run_podgc(StringList{"history"} + flags).out),
                ElementsAre(StartsWith("RECORDED"), ContainsRegex("looper .* OOMKilled$")));
  EXPECT_THAT(run_podgc({"history", "--rule=other"}).out, IsEmpty());

  for (const StringList& command : {StringList{"history"}, {"history", "--summary=node"}}) {
    Terminal terminal;
    terminal.set_width(120);
    ProcessOptions options = terminal.options({"NO_COLOR=1"});
    options.errors.clear();
    ASSERT_EQ(run(make_podgc_command(command, "{}"), options).status, 0);
    terminal.wait_for("OOMKilled");
    for (const std::string& line : split_lines(terminal.read_screen()))
      EXPECT_LE(std::ranges::count_if(trim(line), [](char byte) { return (byte & 0xC0) != 0x80; }), 120)
          << line;
  }
}

TEST_F(HistoryTest, DeletionCostsOneRequestInBacklogAndInSteadyChurn) {
  std::vector<PodSpec> pods = make_pods(pod("old").ended(Cause::Succeeded).with_size(2600), 400);
  for (std::size_t i = 0; i < pods.size(); ++i) pods[i].ns = std::format("team-{}", i % 40);
  cluster.seed(pods);
  RunningAgent agent(access, kDeleteImmediately, {"--kube-api-qps=-1"});
  const auto count_requests = [&] {
    double count = 0;
    for (const char* verb : {"get", "list", "patch", "delete"})
      count += agent.get_metric("podgc_api_requests_total", std::format(R"(verb="{}")", verb));
    return count;
  };
  ASSERT_TRUE(agent.wait_for_metric("podgc_deleted_pods_total", "", 400));
  const double backlog_requests = count_requests();
  EXPECT_LE(backlog_requests, 1.05 * 400);

  for (std::size_t i = 0; i < 100; ++i) {
    cluster.seed({pod(std::format("new-{}", i)).ended(i % 2 == 0 ? Cause::Failed : Cause::Succeeded)});
    sleep_for(20ms);
  }
  ASSERT_TRUE(agent.wait_for_metric("podgc_deleted_pods_total", "", 500));
  EXPECT_LE(count_requests() - backlog_requests, 1.05 * 100);
  agent.process().stop(SIGTERM);
  history = agent.history_directory();
  const std::string records = run_podgc({"history", "-ojson"}).out;
  EXPECT_EQ(get_json_column(records, "outcome"), StringList(500, "deleted"));
  EXPECT_EQ(get_json_column(records, "type"), StringList(500, "evidence"));
  EXPECT_THAT(split_lines(records), Each(AllOf(HasSubstr(R"("trigger":"max")"), HasSubstr("exitCode"))));
}

}  // namespace
}  // namespace podgc::test
