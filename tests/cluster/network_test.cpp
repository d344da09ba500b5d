#include <boost/asio/ip/tcp.hpp>
#include <sys/stat.h>

#include "base/async.hpp"
#include "cluster/agent_log.hpp"
#include "cluster/fixture.hpp"
#include "cluster/haproxy.hpp"
#include "history/record.hpp"

namespace podgc::test {
namespace {

using NetworkTest = ClusterTest;

TEST_F(NetworkTest, IdleTimeoutCausesNoRelistAndOrphanIsDeleted) {
  cluster.grant_node_rules();
  cluster.seed({pod("orphan").on("missing")});
  const Haproxy balancer = Haproxy::start_tcp_balancer({cluster.port()}, "20s");
  RunningAgent agent(write_kubeconfig_file(cluster.cluster(balancer.url()), cluster.get_agent_user()),
                     "nodeRules: true");
  agent.wait_for_log("leading");
  agent.wait_until_synced();

  for (const Instant end = BootClock::now() + 2min; BootClock::now() < end; sleep_for(100ms))
    ASSERT_TRUE(agent.http().get("/readyz").ok()) << agent.log();
  EXPECT_EQ(agent.get_metric("podgc_relists_total"), 0);
  EXPECT_GE(agent.get_metric("podgc_api_requests_total", R"(verb="watch",code="0")"), 8)
      << "the balancer must have closed idle watches";
  EXPECT_THAT(split_lines(agent.log()),
              ElementsAre(HasSubstr("serving"), HasSubstr("synced"), HasSubstr("leading"),
                          HasSubstr("deleted pod=default/orphan")));
}

TEST_F(NetworkTest, RollingRestartCausesNoPodRelist) {
  const std::uint16_t port = reserve_port();
  auto second = cluster.start_additional_server(port, cluster.get_etcd_port());
  const Haproxy balancer = Haproxy::start_tcp_balancer({cluster.port(), port}, "35s");
  RunningAgent agent(write_kubeconfig_file(cluster.cluster(balancer.url()), cluster.get_agent_user()),
                     kNoLeaderElection);
  int pod_count = 0;
  // A server cannot serve a watch from a revision before its start, so a pod terminates after each restart.
  const auto add_terminated_pod = [&] {
    cluster.seed({pod(std::format("p-{}", ++pod_count)).ended(Cause::Failed)});
    ASSERT_TRUE(agent.wait_for_metric("podgc_terminated_pods", "", pod_count)) << agent.log();
  };

  agent.wait_until_synced();
  add_terminated_pod();
  for (int round = 0; round < 2; ++round) {
    cluster.kill_server();
    add_terminated_pod();
    cluster.start_server();
    add_terminated_pod();
    sleep_for(2s);  // for the balancer's health check
    second.reset();
    add_terminated_pod();
    second = cluster.start_additional_server(port, cluster.get_etcd_port());
    add_terminated_pod();
    sleep_for(2s);
  }
  EXPECT_EQ(agent.get_metric("podgc_relists_total", "pods"), 0) << agent.log();
}

TEST_F(NetworkTest, RetriesWatchAfter429) {
  const Haproxy gateway = Haproxy::start_gateway(
      cluster.port(), std::format("http-request return status 429 if watching {{ date -m int lt {} }}",
                                  get_time_ago(-12s).time_since_epoch().count()));
  RunningAgent agent(write_gateway_kubeconfig(gateway.url()), kNoLeaderElection);
  agent.wait_for_log("degraded state=pod_view: watch: HTTP 429");
  cluster.seed({pod("p").ended(Cause::Failed)});

  EXPECT_TRUE(agent.wait_for_metric("podgc_terminated_pods", "", 1));
  EXPECT_TRUE(agent.wait_for_degraded_state("pod_view", false));
  EXPECT_EQ(agent.get_metric("podgc_relists_total"), 0);
}

TEST_F(NetworkTest, AlternatingServerClocksDoNotOverstateAge) {
  const Haproxy gateway = Haproxy::start_gateway(
      cluster.port(),
      "stick-table type integer size 1 store http_req_cnt\n  http-request track-sc0 int(0)\n"
      "  http-response set-header Date %[date(4),http_date] if { sc0_http_req_cnt,odd }");
  cluster.seed_in_bulk(make_pods(pod("running"), 300));
  const Timestamp finished = get_time_ago(0s);
  cluster.seed({pod("young").with_finish_time(finished).ended(Cause::Failed)});
  RunningAgent agent(write_gateway_kubeconfig(gateway.url()), join_config("minAge: 20s", kKeepNone));

  agent.wait_for_log("deleted pod=default/young");
  EXPECT_GE(get_time_ago(20s), finished);
  EXPECT_EQ(agent.get_metric("podgc_relists_total"), 0);
  EXPECT_THAT(get_warnings(agent.log()), IsEmpty());
}

TEST_F(NetworkTest, SlowResponsesCancelNoAttempt) {
  cluster.seed(make_pods(pod("p").ended(Cause::Failed), 301));
  const Haproxy gateway = Haproxy::start_gateway(cluster.port());
  Proxy proxy(gateway.port());
  proxy.delay_requests_by(200ms, 2s);
  RunningAgent agent(write_gateway_kubeconfig(std::format("http://127.0.0.1:{}", proxy.port())),
                     join_config(kNoLeaderElection, "threshold: 1"));

  EXPECT_TRUE(wait_for_pods({"p-00300"}, 150s));
  ASSERT_TRUE(agent.wait_for_metric("podgc_deleted_pods_total", "", 300));
  // Flushes the lines that follow each DELETE.
  agent.process().stop(SIGTERM);
  const std::string records =
      run_or_throw({"sh", "-c", R"(zcat -f "$0"/podgc-*)", agent.history_directory()});
  EXPECT_THAT(get_json_column(records, "outcome"),
              AllOf(testing::Contains(to_string(Outcome::Deleted)),
                    Not(testing::Contains(to_string(Outcome::Changed)))));
  EXPECT_EQ(count_occurrences(records, R"("type":"evidence")"), 300U);
  EXPECT_EQ(get_deleted_names().size(), 300U);
}

TEST_F(NetworkTest, ReportsRedirectAndDoesNotWaitForBufferedWatchHeaders) {
  cluster.seed({pod("p").ended(Cause::Evicted)});
  const Haproxy redirecting_gateway =
      Haproxy::start_gateway(cluster.port(), "http-request redirect code 307 location /log-in?ticket=SECRET");
  access = write_gateway_kubeconfig(redirecting_gateway.url());
  EXPECT_THAT(run_podgc({"plan"}).err,
              AllOf(HasSubstr(R"(HTTP 307: a redirect to "/log-in")"), Not(HasSubstr("SECRET"))));

  const Haproxy buffering_gateway =
      Haproxy::start_gateway(cluster.port(), "http-response wait-for-body time 5m at-least 1");
  access = write_gateway_kubeconfig(buffering_gateway.url());
  Process sweep(make_podgc_command({"sweep", "--causes", "evicted", "--yes"}, "{}"));
  EXPECT_EQ(sweep.wait(45s), 0) << "the first bookmark comes after a minute";
  EXPECT_TRUE(wait_for_pods({}));
}

TEST_F(NetworkTest, SkipsUnresponsiveFirstAddress) {
  cluster.seed({pod("p").ended(Cause::Evicted)});
  // Once its backlog is full, a listener that accepts nothing drops every SYN.
  asio::io_context io;
  const asio::ip::tcp::endpoint endpoint(asio::ip::make_address("127.0.0.2"), cluster.port());
  asio::ip::tcp::acceptor unresponsive_listener(io, endpoint);
  unresponsive_listener.listen(0);
  asio::ip::tcp::socket backlog_filler(io);
  backlog_filler.connect(endpoint);

  const FaultInjector faults;
  faults.set("two-addresses", true);
  RunningAgent agent(
      write_kubeconfig_file(cluster.cluster(std::format("https://kubernetes.lab:{}", cluster.port())),
                            cluster.get_agent_user()),
      kKeepNone, {}, faults.options());
  EXPECT_TRUE(wait_for_pods({}));
  EXPECT_THAT(get_warnings(agent.log()), IsEmpty());
}

TEST_F(NetworkTest, StalledKubeconfigReloadBlocksNoRequest) {
  files.write("token", "podgc-token");
  Proxy proxy(cluster.port());
  RunningAgent agent(write_kubeconfig_file(cluster.cluster(proxy.url()), "tokenFile: token"),
                     join_config("minAge: 0s", kKeepNone));
  agent.wait_for_log("leading");
  remove(files / "token");
  ASSERT_EQ(mkfifo((files / "token").c_str(), 0600), 0);
  sleep_for(1s);
  proxy.close_all_connections();

  agent.wait_for_log("read timed out after 1s");
  cluster.seed({pod("p").ended(Cause::Failed)});
  EXPECT_TRUE(wait_for_pods({}));
}

TEST_F(NetworkTest, SweepStopsUnderPersistentThrottling) {
  cluster.seed(make_pods(pod("p").ended(Cause::Evicted), 5));
  const Haproxy gateway =
      Haproxy::start_gateway(cluster.port(), "http-request return status 429 if { method DELETE }");
  access = write_gateway_kubeconfig(gateway.url());

  const Result sweep = run_podgc({"sweep", "--causes", "evicted", "--yes"});
  EXPECT_EQ(sweep.status, 3);
  EXPECT_THAT(sweep.err, HasSubstr("Stopped early: slowing down: HTTP 429"));
}

TEST_F(NetworkTest, SweepCompletesRecordsAfterClosedPipeOrSighup) {
  cluster.seed(make_pods(pod("p").ended(Cause::Evicted), 900));
  const StringList sweep = make_podgc_command(
      {"sweep", "--causes", "evicted", "--yes", "--kube-api-burst=1", "--kube-api-qps=100"}, "{}");
  const auto expect_complete_records = [&] {
    EXPECT_GT(cluster.pod_count(), 0U);
    EXPECT_THAT(run_podgc({"history", "--outcomes", "unconfirmed", "-o", "name"}).out, IsEmpty());
    EXPECT_EQ(split_lines(run_podgc({"history", "--outcomes", "deleted", "-o", "name"}).out).size(),
              900 - cluster.pod_count());
  };

  const Result piped = run(StringList{"bash", "-c", R"(set -o pipefail; "$@" | head -n 1)", "-"} + sweep);
  EXPECT_EQ(piped.status, 3);
  EXPECT_THAT(piped.err, HasSubstr("Stopped early: the output was closed"));
  expect_complete_records();

  const std::size_t before = cluster.pod_count();
  Process interrupted_sweep(sweep);
  wait_or_throw([&] { return cluster.pod_count() < before; }, "a deletion");
  EXPECT_EQ(interrupted_sweep.stop(SIGHUP), 3);
  expect_complete_records();
}

}  // namespace
}  // namespace podgc::test
