#include <regex>
#include <set>

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "deploy/dashboard.hpp"
#include "support/process.hpp"

namespace podgc::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

// Returns the first capture group of each match of pattern in text.
std::set<std::string> find_matches(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

std::string read_source_file(const Path& file) {
  return read_file(get_source_path(file));
}

// A scrape omits families without samples, so only the source file lists every metric.
std::set<std::string> get_exported_metrics() {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(get_source_path("agent"))) {
    if (entry.path().extension() == ".cpp" || entry.path().extension() == ".hpp")
      names.merge(find_matches(read_file(entry.path()), R"re("((podgc|pod_gc|process)_\w+)")re"));
  }
  return names;
}

std::vector<std::string> get_dashboard_queries() {
  std::vector<std::string> all;
  for (const Json panel : get_panels()) {
    for (const Json target : panel["targets"].items()) all.emplace_back(target["expr"].text());
  }
  return all;
}

TEST(DashboardTest, HasDatasourceVariableAndMultiSelectJobAndInstance) {
  StringList variables;
  for (const Json variable : load_dashboard()["templating"]["list"].items()) {
    variables.push_back(
        std::format("{} {} {}", variable["name"].text(), variable["type"].text(), variable["multi"].text()));
  }
  EXPECT_THAT(variables, ElementsAre("datasource datasource ", "job query true", "instance query true"));
}

TEST(DashboardTest, EveryPanelHasTitleDescriptionUnitAndDatasource) {
  for (const Json panel : get_panels()) {
    SCOPED_TRACE(panel["id"].text());
    EXPECT_NE(panel["title"].text(), "");
    EXPECT_NE(panel["description"].text(), "");
    EXPECT_NE(panel["fieldConfig"]["defaults"]["unit"].text(), "");
    EXPECT_EQ(panel["datasource"]["uid"].text(), "${datasource}");
    EXPECT_FALSE(panel["targets"].items().empty());
  }
}

TEST(DashboardTest, PanelsHaveUniqueIdsAndDoNotOverlap) {
  std::set<std::string_view> ids;
  std::set<std::pair<std::int64_t, std::int64_t>> occupied_cells;
  for (const Json panel : load_dashboard()["panels"].items()) {
    SCOPED_TRACE(panel["title"].text());
    EXPECT_TRUE(ids.insert(panel["id"].text()).second);
    const auto get_grid_value = [&](std::string_view key) { return panel["gridPos"][key].integer().value(); };
    EXPECT_LE(get_grid_value("x") + get_grid_value("w"), 24);
    for (std::int64_t cell = 0; cell < get_grid_value("w") * get_grid_value("h"); ++cell) {
      ASSERT_TRUE(occupied_cells
                      .emplace(get_grid_value("x") + (cell % get_grid_value("w")),
                               get_grid_value("y") + (cell / get_grid_value("w")))
                      .second);
    }
  }
}

TEST(DashboardTest, EverySelectorMatchesJobAndInstance) {
  for (const std::string& query : get_dashboard_queries()) {
    EXPECT_THAT(
        find_matches(query, R"(\b(?:up|podgc_\w+|process_\w+)\b(\{[^}]*|))"),
        testing::AllOf(Not(IsEmpty()), testing::Each(StartsWith(R"({job=~"$job", instance=~"$instance")"))))
        << query;
  }
}

TEST(DashboardTest, CountersAppearOnlyInRateOrIncreaseOverGrafanaIntervals) {
  const std::regex allowed_counter_use(
      R"(rate\(\w+_(total|bucket)\{[^}]*\}\[\$__rate_interval\]\)|increase\(\w+_total\{[^}]*\}\[\$__range\]\))");
  for (const std::string& query : get_dashboard_queries()) {
    EXPECT_THAT(
        find_matches(std::regex_replace(query, allowed_counter_use, ""), R"((\w+_total|\w+_bucket|\[))"),
        IsEmpty())
        << query;
  }
}

TEST(AlertsTest, PassPromtoolRuleTests) {
  const Result result = run({"promtool", "test", "rules", get_source_path("tests/deploy/alerts_test.yaml")});
  EXPECT_EQ(result.status, 0) << result.out << result.err;
}

TEST(AlertsTest, EachHasSeverityAnnotationsRuleTestAndRunbookEntry) {
  const Yaml file = parse_yaml(read_source_file("dashboards/alerts.yaml"), "alerts.yaml");
  std::set<std::string> names;
  for (const Yaml& group : file.find("groups")->list()) {
    for (const Yaml& rule : group.find("rules")->list()) {
      if (rule.find("alert") == nullptr) continue;
      const std::string& name = *names.insert(rule.find("alert")->text()).first;
      SCOPED_TRACE(name);
      const auto get_field = [&](std::string_view map, std::string_view key) {
        const Yaml* fields = rule.find(map);
        return fields != nullptr && fields->find(key) != nullptr ? fields->find(key)->text() : "";
      };
      EXPECT_THAT(name, testing::MatchesRegex("Podgc([A-Z][a-z]+)+"));
      EXPECT_THAT(get_field("labels", "severity"), testing::AnyOf("warning", "critical"));
      EXPECT_THAT(get_field("annotations", "summary"), testing::MatchesRegex("[^{]+"));
      EXPECT_THAT(get_field("annotations", "description"), HasSubstr("{{"));
      EXPECT_EQ(get_field("annotations", "runbook"), "runbook.md#" + to_lower(name));
    }
  }
  ASSERT_THAT(names, Not(IsEmpty()));
  EXPECT_EQ(find_matches(read_source_file("docs/runbook.md"), R"(\n## (Podgc\w+))"), names);
  EXPECT_EQ(
      find_matches(read_source_file("tests/deploy/alerts_test.yaml"), R"(alertname: (\w+)\s+exp_alerts:\n)"),
      names);
}

TEST(AlertsTest, UseOnlyExportedMetrics) {
  EXPECT_THAT(find_matches(read_source_file("dashboards/alerts.yaml"), R"([^:](podgc_\w+))"),
              testing::IsSubsetOf(get_exported_metrics()));
}

TEST(MetricsPageTest, ListsExactlyTheExportedMetrics) {
  EXPECT_THAT(find_matches(read_source_file("docs/metrics.md"), R"(\n\| `((podgc|pod_gc|process)_\w+)`)"),
              testing::ContainerEq(get_exported_metrics()));
}

TEST(SystemdUnitTest, ExposureScoreIsAtMostOnePointFive) {
  const Result result = run({"systemd-analyze", "security", "--offline=true", "--threshold=15",
                             get_source_path("systemd/podgc.service")});
  EXPECT_EQ(result.status, 0) << result.out << result.err;
}

TEST(IncludeCheckTest, RejectsIncludeFromDisallowedDirectory) {
  const TempDirectory directory;
  const auto run_include_check = [&](std::string_view header) {
    directory.write("file.cpp", std::format("#include <boost/asio.hpp>\n#include {}\n", header));
    return run({"cmake", "-DDIRECTORY=" + directory.path().string(), "-DALLOWED=base;model", "-P",
                get_source_path("agent/check_includes.cmake")})
        .status;
  };
  EXPECT_EQ(run_include_check(R"("model/views.hpp")"), 0);
  for (const char* header : {R"("deletion/gate.hpp")", "<deletion/gate.hpp>", R"("../deletion/gate.hpp")"})
    EXPECT_NE(run_include_check(header), 0) << header;
}

}  // namespace
}  // namespace podgc::test
