#include <algorithm>
#include <csignal>

#include <gmock/gmock.h>

#include "demo/eviction_load.hpp"
#include "deploy/dashboard.hpp"

namespace podgc::test {
namespace {

using testing::_;
using testing::Contains;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::Not;
using testing::Pair;
using Series = Prometheus::Series;

// Substitutes the variables as Grafana does when "All" is selected.
std::string expand_query(Json target) {
  const auto variables = load_dashboard()["templating"]["list"].items();
  return absl::StrReplaceAll(std::string(target["expr"].text()),
                             {{"$job", std::string(Json(variables[1])["allValue"].text())},
                              {"$instance", std::string(Json(variables[2])["allValue"].text())},
                              {"$__rate_interval", "5m"},
                              {"$__range", "1h"}});
}

std::string get_panel_query(std::string_view title) {
  for (const Json panel : get_panels()) {
    if (panel["title"].text() == title) return expand_query(panel["targets"].items().front());
  }
  throw Error("no panel has the title {}", title);
}

// Counted from the API server's own list.
struct ClusterCounts {
  explicit ClusterCounts(ControlPlane& cluster) {
    const rapidjson::Document list = parse_json(cluster.admin().call_or_throw(Method::Get, "/api/v1/pods"));
    for (const Json pod : Json(list)["items"].items()) {
      if (pod["status"]["phase"].text() == "Running") continue;
      const std::string ns(pod["metadata"]["namespace"].text());
      const std::string_view reason = pod["status"]["reason"].text();
      ++terminated;
      ++by_namespace[ns];
      if (reason == "Evicted") ++evicted;
      if (reason == "Evicted" || reason == "OutOfcpu") ++by_node[std::string(pod["spec"]["nodeName"].text())];
    }
  }

  double terminated = 0;
  double evicted = 0;
  Series by_namespace;
  Series by_node;
};

class DashboardQueryTest : public testing::Test {
 protected:
  static constexpr std::size_t kBatchCount = 8;
  static constexpr std::size_t kEvictionsPerBatch = 50;
  static constexpr std::size_t kExpectedRemaining = EvictionLoad::kThreshold + EvictionLoad::kDeniedPods +
                                                    EvictionLoad::kFinalizerPods + EvictionLoad::kKeptPods;

  void evict_and_wait_until_settled() {
    for (std::size_t batch = 0; batch < kBatchCount; ++batch, sleep_for(500ms))
      load_.evict_batch(kEvictionsPerBatch);
    wait_or_throw([&] { return ClusterCounts(load_.cluster()).terminated == kExpectedRemaining; },
                  "the excess pods to be deleted");
    const double settled_at = to_seconds(std::chrono::system_clock::now().time_since_epoch());
    load_.prometheus().wait_for(std::format("min(timestamp(podgc_synced)) > {}", settled_at + 1.5));
  }

  void expect_data_in_every_panel() {
    for (const Json panel : get_panels()) {
      for (const Json target : panel["targets"].items()) {
        EXPECT_THAT(load_.prometheus().query(expand_query(target)), Contains(Pair(_, Not(testing::IsNan()))))
            << panel["title"].text() << " " << target["refId"].text();
      }
    }
  }

  void expect_counts_match_cluster() {
    const ClusterCounts expected(load_.cluster());
    EXPECT_EQ(query_panel_value("Terminated"), expected.terminated);
    EXPECT_EQ(query_panel_value("Evicted"), expected.evicted);
    EXPECT_EQ(query_panel_value("Due"), EvictionLoad::kDeniedPods);
    EXPECT_EQ(query_panel_value("Stuck on finalizers"), EvictionLoad::kFinalizerPods);
    EXPECT_DOUBLE_EQ(query_panel_value("Threshold used"),
                     (expected.terminated - EvictionLoad::kFinalizerPods - EvictionLoad::kKeptPods) /
                         EvictionLoad::kThreshold);
    EXPECT_EQ(query_panel("Top namespaces"), expected.by_namespace);
    EXPECT_EQ(query_panel("Top nodes"), expected.by_node);
    EXPECT_THAT(query_panel("Top owners"),
                Contains(Pair("shop web-6d4b75cb6d ReplicaSet", expected.by_namespace.at("shop"))));
    EXPECT_EQ(query_panel_value("Leaders"), 1);
    EXPECT_EQ(query_panel_value("Policies"), 1);
  }

  void expect_deletions_match_audit_log() {
    Names deleted;
    for (const std::string& write : load_.cluster().get_writes_by("podgc")) {
      if (write.starts_with("delete pods") && !write.contains("audit")) deleted.insert(write);
    }
    ASSERT_GT(deleted.size(), EvictionLoad::kThreshold);
    // At the moment of a scrape, increase() has nothing to extrapolate.
    const double scrape_time =
        load_.prometheus().query("max(timestamp(podgc_leader) and podgc_leader == 1)").at("");
    EXPECT_THAT(load_.prometheus().query(get_panel_query("Deleted"), scrape_time),
                ElementsAre(Pair("", DoubleNear(static_cast<double>(deleted.size()), 0.4))));
  }

  Series query_panel(std::string_view title) { return load_.prometheus().query(get_panel_query(title)); }
  double query_panel_value(std::string_view title) { return query_panel(title).at(""); }

  std::vector<double> get_agent_roles() {
    std::vector<double> codes;
    for (const auto& [agent, code] : query_panel("Agents")) codes.push_back(code);
    std::ranges::sort(codes);
    return codes;
  }

  EvictionLoad load_{{}};
};

TEST_F(DashboardQueryTest, MatchesClusterWithThreeAgentsAndAfterFailover) {
  constexpr double kDown = 0;
  constexpr double kStandingBy = 2;
  constexpr double kLeading = 3;
  evict_and_wait_until_settled();
  expect_data_in_every_panel();
  expect_counts_match_cluster();
  expect_deletions_match_audit_log();
  EXPECT_EQ(query_panel_value("Refused"), EvictionLoad::kDeniedPods);
  EXPECT_THAT(query_panel("Refusals by blocker"), ElementsAre(Pair(testing::HasSubstr("legal-hold"), _)));
  EXPECT_THAT(get_agent_roles(), ElementsAre(kStandingBy, kStandingBy, kLeading));
  EXPECT_THAT(load_.prometheus().query("count by (alertname) (ALERTS{alertstate='firing'})"),
              ElementsAre(Pair("PodgcEvictionStorm", 1)));

  for (Process& agent : load_.agents()) {
    if (agent.err().contains(" deleted pod=")) agent.stop(SIGTERM);
  }
  wait_or_throw([&] { return get_agent_roles() == std::vector{kDown, kStandingBy, kLeading}; },
                "a new leader");
  expect_counts_match_cluster();
}

}  // namespace
}  // namespace podgc::test
