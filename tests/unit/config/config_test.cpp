
#include "base/abseil.hpp"
#include "support/files.hpp"
#include "unit/planner_fixture.hpp"

namespace podgc::test {
namespace {

std::string get_config_error(std::string_view text) {
  return get_error_message([&] { return parse_config(text, "podgc.yaml"); });
}

TEST(ConfigFileTest, ShippedFileListsEveryKeyWithItsDefault) {
  const std::string text = read_file(get_source_path("config/podgc.yaml"));
  EXPECT_EQ(parse_config(text, "podgc.yaml"), Settings{.file = "podgc.yaml"});
  for (const Option& option : get_options())
    EXPECT_THAT(text, testing::ContainsRegex(std::format("\n(# )?{}: ", option.key)));
  EXPECT_EQ(
      parse_policy(absl::StrReplaceAll(text, {{"rules: []", "rules:"}, {"\n#  ", "\n  "}})).rules.size(), 2U);
}

TEST(ConfigFileTest, DocumentationListsEveryKeyInOrderWithFlagAndDefault) {
  const std::string page = read_file(get_source_path("docs/configuration.md"));
  std::vector<std::string> rows = split_lines(page.substr(0, page.find("## Which pods go")));
  std::erase_if(rows, [](const std::string& line) { return !line.starts_with("| `"); });
  ASSERT_EQ(rows.size(), get_options().size());
  auto row = rows.begin();
  for (const Option& option : get_options()) {
    const std::string_view flag = option.flag.names.substr(option.flag.names.rfind('!') + 1);
    const std::string cells = std::format(
        "|`{}`|{}|{}|", option.key, flag.empty() ? "" : std::format("`{}`", flag), option.format_default());
    EXPECT_THAT(absl::StrReplaceAll(*row++, {{" ", ""}}), StartsWith(cells));
  }
}

TEST(ConfigFileTest, FormattedPolicyRoundTrips) {
  const Policy policy = parse_policy(R"(minAge: 1.5h
deleteFirst: []
rules:
  - {name: a, match: {labels: "a,!b,c=,d!=1,e in (x,y),f>1,g<2", namespaces: ["*-[0-9]"], ownerKinds: Job}, max: 0, per: owner}
  - {name: "null", match: {causes: failed}, ttl: 36500d, minAge: 1500us, dryRun: true}
  - {name: k, keep: unlessEvicted})");
  EXPECT_EQ(parse_policy(format_policy(policy)), policy) << format_policy(policy);
}

TEST(ConfigFileTest, EquivalentSpellingsParseToSamePolicy) {
  const std::string canonical =
      "threshold: 5\nnodeRules: true\nrules:\n- name: r\n  match:\n    causes: [evicted]\n    ownerKinds: "
      "[Job]\n  keep: always\n";
  const Policy expected = parse_policy(canonical);
  for (const auto& [from, to] :
       std::initializer_list<std::pair<const char*, const char*>>{{"\n", "\r\n"},
                                                                  {"\n", "  # why\n"},
                                                                  {"threshold", "\xEF\xBB\xBF---\nthreshold"},
                                                                  {"5", "\"5\""},
                                                                  {"true", "Yes"},
                                                                  {"[evicted]", "Evicted"},
                                                                  {"Job", "'job'"},
                                                                  {"always", "ALWAYS"}}) {
    const Policy policy = parse_policy(absl::StrReplaceAll(canonical, {{from, to}}));
    EXPECT_EQ(policy, expected) << to;
    EXPECT_EQ(hash_policy(policy), hash_policy(expected));
  }
  EXPECT_NE(hash_policy(parse_policy(absl::StrReplaceAll(canonical, {{"Job", "Pod"}}))),
            hash_policy(expected));
}

TEST(ConfigFileTest, RejectsInvalidValueWithFileAndLine) {
  for (const auto& [text, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"treshold: 5", R"(unknown key "treshold"; the nearest known key is "threshold")"},
           {"minage: 5m", R"(the nearest known key is "minAge")"},
           {"honorKeep: false", R"(key "honorKeep" is repeated)"},
           {"threshold:", "the value is missing"},
           {"threshold: 10,000", "not a whole number"},
           {"threshold: 10.000", "not a whole number"},
           {"threshold: 010", "without leading zeros"},
           {"threshold: 99999999999999999999", "not a whole number"},
           {"minAge: 60", "needs a unit"},
           {"order: newest", "choose from created, finished"},
           {"deleteFirst: [oomkilled]", R"(unknown cause "oomkilled")"},
           {"nodeRules: maybe", "neither true nor false"},
           {"kubeApiQps: 0", "-1 for no limit"},
           {"kubeApiQps: nan", "is not a rate"},
           {"historyMaxSize: 256", "like 256Mi"},
           {"historyDir: ~/history", "~ is not expanded"},
           {"listen: 10357", "not an address"},
           {"rules: {name: r, max: 1}", "expected a list"}}) {
    EXPECT_THAT(get_config_error(std::format("honorKeep: true\n{}\n", text)),
                AllOf(StartsWith("podgc.yaml:2: "), HasSubstr(message)));
  }
}

TEST(ConfigFileTest, RejectsInvalidOrUnreachableRule) {
  for (const auto& [rule, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"max: 1", "needs a name"},
           {"name: first, max: 1", "duplicate rule name"},
           {"name: r", "has no action"},
           {"name: r, ttl: 1h, per: owner", "per: needs max"},
           {"name: r, keep: always, ttl: 1h", "cannot be used with keep"},
           {"name: r, keep: always, dryRun: true", "would protect nothing"},
           {"name: r, keep: true", "choose from always, unlessEvicted"},
           {"name: r, max: -1", "cannot be negative"},
           {"name: r, max: 0, namespaces: [ci]", "unknown key"},
           {"name: r, max: 0, match: ", "is empty"},
           {"name: r, max: 0, match: {namespaces: []}", "is empty"},
           {"name: r, max: 0, match: {labels: ' '}", "is empty"},
           {"name: r, max: 0, match: {labels: {app: web}}", "expected a selector"},
           {"name: r, max: 0, match: {labels: 'app in web'}", "expected ("},
           {"name: r, max: 0, match: {labels: app=web,tier=db}", "unknown key"},
           {"name: r, max: 0, match: {namespaces: 'ci, dev'}", "cannot match any namespace"},
           {"name: r, max: 0, match: {namespaces: ['ci-.*']}", "cannot match any namespace"},
           {"name: r, keep: always, match: {ownerKinds: [deploy]}", "write Deployment"},
           {"name: r, keep: always, match: {ownerKinds: [Job.v1.batch]}", "not a kind like"},
           {"name: r, keep: always, match: {ownerKinds: [batch/Job]}", "not a kind like"},
           {"name: r, keep: always, match: {reasons: 'OOMKilled, Error'}", "not a reason"},
           {"name: r, keep: always, match: {exitCodes: [1-5]}", "not an exit code"},
           {"name: r, max: 0, exclude: {}", "is empty"},
           {"name: r, max: 0, match: {namespaces: [a]}, exclude: {namespaces: [b, a]}", "excludes every pod"},
           {"name: r, keep: always, match: {ownerKinds: [jobs]}", "write Job"},
           {"name: r, max: 0, match: {causes: [evicted], namespaces: [ci]}",
            R"(can never apply: "first" comes first)"}}) {
    const std::string text =
        std::format("rules:\n- {{name: first, match: {{causes: [evicted]}}, max: 5}}\n- {{{}}}\n", rule);
    EXPECT_THAT(get_config_error(text), AllOf(StartsWith("podgc.yaml:3: "), HasSubstr(message)));
  }
  EXPECT_THAT(get_config_error("rules: [{name: all, max: 5}, {name: r, match: {labels: a}, max: 1}]"),
              HasSubstr("can never apply"));
}

TEST(ConfigFileTest, AcceptsMatchAllKeepRuleFirstOrLast) {
  for (const char* rules :
       {"{name: k, keep: always}, {name: r, max: 1}", "{name: r, max: 1}, {name: k, keep: always}"})
    EXPECT_EQ(parse_policy(std::format("rules: [{}]", rules)).rules.size(), 2U);
}

TEST(ConfigFileTest, RejectsPolicyTooLargeToPublish) {
  std::mt19937_64 random(1);
  std::string text = "rules: [{name: r, max: 1, match: {namespaces: [a";
  for (int i = 0; i < 70'000; ++i) text += std::format(",{:x}", random());
  const TempDirectory files;
  EXPECT_THAT(
      get_error_message([&] { return load_settings({.config = files.write("c.yaml", text + "]}}]")}); }),
      HasSubstr("exceeds the limit of 480 KiB"));
}

TEST(ConfigFileTest, FlagsOverrideKeysAndPathsAreRelativeToFile) {
  const TempDirectory files;
  const Settings settings =
      load_settings({.config = files.write("c.yaml", "{threshold: 5, minAge: 1h, kubeconfig: k}"),
                     .values = {{"threshold", "7"}}});
  EXPECT_EQ(settings.policy.threshold, 7);
  EXPECT_EQ(settings.policy.min_age, 1h);
  EXPECT_EQ(settings.kubeconfig.file, files / "k");
}

PlannerFixture load_example(std::string_view name) {
  return PlannerFixture(read_file(get_source_path(std::format("config/examples/{}.yaml", name))));
}

TEST(ExampleConfigTest, DebrisKeepsFewPodsPerOwnerForADayAndIgnoresJobs) {
  PlannerFixture fixture = load_example("debris");
  fixture.list(make_pods(ended("loop", Cause::Rejected, 1h).owned_by("ReplicaSet", "web"), 4));
  fixture.list({ended("old", Cause::Evicted, 25h).owned_by("DaemonSet", "logs"),
                ended("job", Cause::Evicted, 99h).owned_by("Job", "j")});
  EXPECT_THAT(fixture.due(), ElementsAre("old ttl", "loop-00000 max"));
}

TEST(ExampleConfigTest, BatchKeepsFailuresLongerAndReleasesIndefinitely) {
  PlannerFixture fixture = load_example("batch");
  fixture.list({ended("passed", Cause::Succeeded, 2h).in("ci-1"),
                ended("failed", Cause::Failed, 2h).in("ci-1"), ended("stale", Cause::Failed, 73h).in("ci-1"),
                ended("elsewhere", Cause::Succeeded, 99h),
                ended("release", Cause::Succeeded, 99h).in("ci-1").with_label("tier", "release")});
  EXPECT_THAT(fixture.due(), ElementsAre("stale ttl", "passed ttl"));
}

TEST(ExampleConfigTest, ArgoAndSparkKeepsPodsUnreadByTheirController) {
  Policy policy = load_example("argo-and-spark").planner.policy();
  policy.threshold = 1;
  PlannerFixture fixture(policy);
  const auto make_step_pod = [](const char* name) {
    return ended(name).with_label("workflows.argoproj.io/workflow", "w");
  };
  fixture.list({make_step_pod("unread").with_label("workflows.argoproj.io/completed", "false"),
                make_step_pod("unmarked"),
                make_step_pod("read").with_label("workflows.argoproj.io/completed", "true"),
                ended("driver", Cause::Failed, 30min).with_label("spark-role", "driver"),
                ended("newest", Cause::Failed, 5min)});
  EXPECT_THAT(fixture.due(), ElementsAre("read threshold"));
}

TEST(ExampleConfigTest, GuardedServersDeletesOnlyEvictedPods) {
  PlannerFixture fixture = load_example("guarded-servers");
  for (const Cause cause : kAll<Cause>)
    fixture.observe(
        ended(std::string(to_string(cause)), cause).with_label("uniffle.apache.org/shuffle-server", "true"));
  fixture.observe(ended("other", Cause::Evicted));
  EXPECT_THAT(fixture.due(), ElementsAre("evicted max"));
}

TEST(ExampleConfigTest, ReplaceBuiltInHasUpstreamThresholdAndNodeRules) {
  PlannerFixture fixture = load_example("replace-built-in");
  fixture.list(make_pods(ended("p").on(""), 12'501));
  fixture.observe(pod("orphan", kNoon));
  fixture.wait(kQuarantine);
  EXPECT_THAT(fixture.due(), ElementsAre("orphan orphaned", "p-00000 threshold"));
}

PodSpec make_cronjob_pod(std::string name, Cause cause, Duration age) {
  return ended(std::move(name), cause, age)
      .owned_by("Job", std::format("nightly-{}", get_time_before_noon(age).time_since_epoch() / 1min));
}

TEST(ExampleConfigTest, TenantsKeepsLatestRunsAndOomKilledPods) {
  PlannerFixture fixture = load_example("tenants");
  fixture.observe(NamespaceSpec{"shop", {{"env", "production"}}});
  PodSpec oom = ended("oom", Cause::Failed, 48h);
  oom.failure.second = "OOMKilled";
  fixture.list({oom, ended("plain", Cause::Failed, 48h), ended("live-site", Cause::Failed, 48h).in("shop")});
  for (int days = 3; days < 7; ++days)
    fixture.observe(make_cronjob_pod(std::to_string(days), Cause::Succeeded, 24h * days));
  EXPECT_THAT(fixture.due(), ElementsAre("6 max", "plain ttl"));
}

TEST(ExampleConfigTest, FromDeschedulerDeletesOldRejectedPodsExceptJobs) {
  PlannerFixture fixture = load_example("from-descheduler");
  const auto make_rejected_pod = [](const char* name, Duration age = 2h) {
    return ended(name, Cause::Rejected, age);
  };
  fixture.list({make_rejected_pod("old"), make_rejected_pod("new", 5min),
                make_rejected_pod("job").owned_by("Job", "j"), make_rejected_pod("dns").in("kube-system"),
                ended("crash")});
  EXPECT_THAT(fixture.due(), ElementsAre("old ttl"));
}

TEST(ExampleConfigTest, FromKubeJanitorDeletesPreviewsAndUnlabelledPods) {
  PlannerFixture fixture = load_example("from-kube-janitor");
  const auto make_old_pod = [](const char* name) { return ended(name, Cause::Failed, 100h); };
  fixture.list({ended("preview").in("pr-7"), ended("recent"), make_old_pod("stray"),
                make_old_pod("named").with_label("application", "a"), make_old_pod("dns").in("kube-system"),
                make_old_pod("expires")
                    .with_label("application", "a")
                    .with_label("podgc/keep", "2026-01-01")
                    .with_label("podgc/ttl", "0")});
  EXPECT_THAT(fixture.due(), ElementsAre("stray ttl", "preview ttl"));
  fixture.wait(12h);
  EXPECT_THAT(fixture.due(), testing::Contains("expires ttl"));
}

TEST(ExampleConfigTest, FromKubeCleanupOperatorHasTtlPerCauseAndKeepsCronJobs) {
  PlannerFixture fixture = load_example("from-kube-cleanup-operator");
  fixture.list({ended("evicted", Cause::Evicted, 20min), ended("bare", Cause::Failed, 2h),
                ended("passed", Cause::Succeeded, 30min).owned_by("Job", "j"),
                ended("failed", Cause::Failed, 2h).owned_by("Job", "j"),
                ended("stale", Cause::Failed, 25h).owned_by("Job", "j"),
                make_cronjob_pod("cron", Cause::Succeeded, 99h)});
  EXPECT_THAT(fixture.due(), ElementsAre("evicted ttl", "stale ttl", "bare ttl", "passed ttl"));
}

TEST(ExampleConfigTest, FromKyvernoMatchesNamespaceLabelAndLimitsTtlOverride) {
  PlannerFixture fixture = load_example("from-kyverno");
  fixture.observe(NamespaceSpec{"dev", {{"env", "dev"}}});
  fixture.list({ended("test").in("dev"), ended("prod"),
                ended("hoarded", Cause::Failed, 24h * 15).with_label("podgc/ttl", "90d")});
  EXPECT_THAT(fixture.due(), ElementsAre("hoarded ttl", "test ttl"));
}

TEST(ConfigFileTest, LoadsThousandRulesWithLongSimilarSelectors) {
  std::string shared_terms;
  for (int term = 0; term < 499; ++term) shared_terms += std::format("k{},", term);
  std::string text = "rules:\n";
  for (int rule = 0; rule < 999; ++rule)
    text += std::format("- {{name: r{0}, max: 1, match: {{labels: '{1}own{0}'}}}}\n", rule, shared_terms);
  EXPECT_EQ(parse_policy(text).rules.size(), 999U);
  text += std::format("- {{name: hidden, max: 1, match: {{labels: 'more,own7,{}last'}}}}\n", shared_terms);
  EXPECT_THAT(get_error_message([&] { return parse_policy(text); }),
              HasSubstr(R"("hidden" can never apply: "r7")"));
}

}  // namespace
}  // namespace podgc::test
