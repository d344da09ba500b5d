#include <csignal>

#include <gmock/gmock.h>

#include "base/abseil.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "config/options.hpp"
#include "support/control_plane.hpp"
#include "support/kubeconfig.hpp"
#include "support/running_agent.hpp"
#include "support/wait.hpp"

namespace podgc::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::string_view kAllOptionsEnabled = R"(
config: {nodeRules: true, events: true, saveLogs: 10}
image: {repository: registry.example/podgc, tag: 20270104}
imagePullSecrets: [{name: registry}]
replicas: 3
persistence: {size: 2Gi, storageClass: fast}
metrics: {tokenSecret: token, tlsSecret: serving}
serviceMonitor: {enabled: true, labels: {release: prometheus}}
prometheusRule: {enabled: true, labels: {release: prometheus}}
dashboard: {enabled: true}
podLabels: {team: platform}
podAnnotations: {example.com/note: "1"}
priorityClassName: high
tolerations: [{operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: spot, operator: DoesNotExist}]}]
)";

constexpr std::string_view kAllOptionsDisabled = R"(
config: {leaderElect: false}
replicas: 1
persistence: {enabled: false}
metrics: {requireToken: false}
terminatedOnlyPolicy: {enabled: false}
flowSchema: {enabled: false}
)";

Result run_helm_on_chart(const StringList& command, std::string_view values) {
  const TempDirectory files;
  return run(StringList{"helm"} + command +
             StringList{get_source_path("config/chart"), "--namespace=gc", "--kubeconfig=/dev/null",
                        "--values", files.write("values.yaml", values)});
}

std::string render_chart(std::string_view values, const StringList& flags = {}) {
  const Result result = run_helm_on_chart(StringList{"template", "podgc"} + flags, values);
  if (result.status != 0) throw Error("helm template: {}", result.err);
  return result.out;
}

Yaml render_object(const std::string& file, std::string_view values) {
  return parse_yaml(render_chart(values, {"--show-only=templates/" + file}), file);
}

std::string render_config(std::string_view values) {
  return render_object("config.yaml", values).find("data")->find("podgc.yaml")->text();
}

TEST(ChartTest, PassesHelmLint) {
  for (const std::string_view values : {std::string_view("{}"), kAllOptionsEnabled, kAllOptionsDisabled}) {
    const Result result = run_helm_on_chart({"lint", "--strict"}, values);
    EXPECT_EQ(result.status, 0) << result.out << result.err;
  }
}

TEST(ChartTest, UsesImageOfThisVersionByDefault) {
  EXPECT_THAT(render_chart("{}"), HasSubstr(std::format(R"("localhost/podgc:{}")", PODGC_VERSION)));
  EXPECT_THAT(render_chart(kAllOptionsEnabled), HasSubstr(R"("registry.example/podgc:20270104")"));
  const std::string digest = "sha256:" + std::string(64, 'a');
  EXPECT_THAT(render_chart(std::format("image: {{digest: '{}'}}", digest)),
              HasSubstr("localhost/podgc@" + digest));
}

TEST(ChartTest, RejectsInvalidValueByName) {
  for (const auto& [values, expected_message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"replica: 3", "replica"},
           {"persistence: {enabled: 'no'}", "enabled"},
           {"persistence: {size: 1}", "size"},
           {"config: {treshold: 5}", "config.treshold is not a key"},
           {"config: {rules: {name: debris}}", "array"},
           {"config: {listen: '127.0.0.1:10357'}", "config.listen is the chart's to set"},
           {"config: {homeNamespace: kube-system}", "config.homeNamespace is the chart's to set"},
           {"config: {leaderElect: 'off'}", "unless replicas is 1"}}) {
    const Result result = run_helm_on_chart({"template", "podgc"}, values);
    EXPECT_NE(result.status, 0) << values;
    EXPECT_THAT(result.err, HasSubstr(expected_message));
  }
}

TEST(ChartTest, RendersEveryPolicyUnchanged) {
  StringList configs{"threshold: 20000000\nmaxKeep: 30d\nrules: [{name: many, max: 1000000}]\n"};
  for (const auto& example : std::filesystem::directory_iterator(get_source_path("config/examples")))
    configs.push_back(read_file(example.path()));
  for (const std::string& config : configs) {
    const std::string values = std::format("config:\n  {}\n", join(split_lines(config), "\n  "));
    EXPECT_EQ(format_policy(parse_config(render_config(values), "rendered").policy),
              format_policy(parse_config(config, "given").policy));
  }
}

TEST(ChartTest, RollsPodsOnConfigChangeButNotOnNewToken) {
  const auto render_statefulset = [](std::string_view values) {
    return convert_to_json(render_object("statefulset.yaml", values));
  };
  EXPECT_EQ(render_statefulset("config: {threshold: 5}"), render_statefulset("config: {threshold: 5}"));
  EXPECT_NE(render_statefulset("config: {threshold: 5}"), render_statefulset("config: {threshold: 6}"));
  EXPECT_EQ(render_chart(kAllOptionsEnabled), render_chart(kAllOptionsEnabled))
      << "rendering must be deterministic when metrics.tokenSecret is set";
}

TEST(ChartTest, GrantsPermissionsThatConfigRequires) {
  for (const char* config : {
           "{}",
           "{nodeRules: true, events: 'false', saveLogs: '0'}",
           "{nodeRules: 'Off', events: ' YES ', saveLogs: 10000}",
           "{nodeRules: 'on', events: no, saveLogs: 5, history: 'no'}",
           "{leaderElect: 'No', rules: [{name: a, match: {labels: a}, ttl: 1h}, {name: b, saveLogs: '3'}]}",
           "{leaderElect: 'yes', rules: [{name: a, ttl: 1h, saveLogs: 0}]}",
       }) {
    SCOPED_TRACE(config);
    const std::string values = std::format("{{replicas: 1, config: {}}}", config);
    const Settings settings = parse_config(render_config(values), "rendered");
    const std::string rbac = render_chart(values, {"--show-only=templates/rbac.yaml"});
    EXPECT_EQ(rbac.contains("[nodes]"), settings.policy.node_rules);
    EXPECT_EQ(rbac.contains("[pods/status]"), settings.policy.node_rules);
    EXPECT_EQ(rbac.contains("[events]"), settings.events);
    EXPECT_EQ(rbac.contains("[pods/log]"), settings.history_enabled && settings.policy.saves_logs());
    EXPECT_EQ(rbac.contains("[leases], verbs: [create]"), settings.leader_elect);
  }
}

TEST(ChartTest, ShipsAlertsAndDashboardUnchanged) {
  EXPECT_EQ(convert_to_json(*render_object("prometheus-rule.yaml", kAllOptionsEnabled).find("spec")),
            convert_to_json(parse_yaml(read_file(get_source_path("dashboards/alerts.yaml")), "alerts.yaml")));
  EXPECT_EQ(
      trim(render_object("dashboard.yaml", kAllOptionsEnabled).find("data")->find("podgc.json")->text()),
      trim(read_file(get_source_path("dashboards/podgc.json"))));
}

// There is no kubelet, so the test runs the agent itself, with the chart's ServiceAccount and config.
class ChartInstallTest : public testing::Test {
 protected:
  ChartInstallTest() {
    cluster_.kubectl({"create", "namespace", "gc"});
    cluster_.kubectl({"label", "namespace", "gc", "pod-security.kubernetes.io/warn=restricted"});
  }

  void deploy(std::string_view values) {
    const Result result =
        cluster_.helm({"upgrade", "--install", "any-name", get_source_path("config/chart"), "--namespace=gc",
                       "--no-hooks", "--values", cluster_.files().write("values.yaml", values)});
    if (result.status != 0) throw Error("helm upgrade: {}", result.err);
  }

  std::string create_account_token() {
    return std::format("token: {}", trim(cluster_.kubectl({"-n", "gc", "create", "token", "podgc"})));
  }

  Path write_account_kubeconfig() {
    return cluster_.files().write("account.kubeconfig",
                                  format_kubeconfig(cluster_.cluster(), create_account_token()));
  }

  ControlPlane cluster_{{.audit = false, .rbac = false}};
};

TEST_F(ChartInstallTest, AppliesWithoutWarningsAndPassesCheck) {
  const Path crds = get_source_path("tests/deploy/operator_crds.yaml");
  cluster_.kubectl({"create", "-f", crds});
  cluster_.kubectl({"wait", "--for=condition=Established", "-f", crds});
  const KeyPair tls = issue_certificate(cluster_.authority(), "podgc");
  cluster_.files().write("tls.crt", tls.certificate);
  cluster_.files().write("tls.key", tls.key);
  cluster_.files().write("token", "secret");
  for (const std::string_view values : {std::string_view("{}"), kAllOptionsEnabled, kAllOptionsDisabled}) {
    SCOPED_TRACE(values);
    const std::string manifest = render_chart(values);
    EXPECT_THAT(manifest, testing::AllOf(HasSubstr(R"(namespace: "gc")"), Not(HasSubstr("kube-system"))));
    const Path file = cluster_.files().write("rendered.yaml", manifest);
    cluster_.kubectl({"apply", "--warnings-as-errors", "-f", file});

    // Relative paths resolve against the config file's directory, where the test has written the files that a
    // pod would mount.
    const std::string config =
        absl::StrReplaceAll(render_config(values), {{"/etc/podgc/", ""}, {"/var/lib/", ""}});
    const StringList check{get_program_path(), "check",
                           "--kubeconfig",     write_account_kubeconfig(),
                           "--config",         cluster_.files().write("podgc.yaml", config)};
    ASSERT_TRUE(wait_until([&] { return run(check).status == 0; }, 10s)) << run(check).out << run(check).err;
    cluster_.kubectl({"delete", "--wait=false", "-f", file});
  }
}

TEST_F(ChartInstallTest, RestrictsServiceAccountPreservesStateOnUpgradeAndUninstallsCleanly) {
  constexpr std::string_view kValues =
      "{metrics: {requireToken: false}, config: {minAge: 0s, rules: [{name: all, max: 0}]}}";
  deploy(kValues);
  cluster_.kubectl({"wait", "--for=condition=Dangling=false", "flowschema/podgc", "flowschema/podgc-lease"});
  cluster_.seed({pod("live")});
  cluster_.seed(make_pods(pod("done").ended(Cause::Evicted), 20));
  HttpClient account_client(cluster_.cluster(), create_account_token());
  EXPECT_TRUE(wait_until([&] {
    return account_client.call(Method::Delete, "/api/v1/namespaces/default/pods/live?dryRun=All")
        .body.contains("podgc may delete only");
  }));

  RunningAgent agent(write_account_kubeconfig(), render_config(kValues));
  ASSERT_TRUE(agent.wait_for_metric("podgc_deleted_pods_total", "", 20)) << agent.log();
  const std::string server_metrics = cluster_.admin().call_or_throw(Method::Get, "/metrics");
  constexpr std::string_view kDispatched = "apiserver_flowcontrol_dispatched_requests_total";
  EXPECT_GE(sum_metric(server_metrics, kDispatched, R"(flow_schema="podgc",priority_level="podgc")"), 20);
  EXPECT_GE(sum_metric(server_metrics, kDispatched,
                       R"(flow_schema="podgc-lease",priority_level="leader-election")"),
            2);

  // No namespace is given, so the command must discover it.
  run_or_throw({get_program_path(), "pause", "--for=1h", "--reason=upgrading", "--config=/dev/null",
                "--kubeconfig", cluster_.get_admin_kubeconfig()});
  // A running agent would restore any state that the upgrade removed.
  agent.process().stop(SIGKILL);
  const auto get_stored_data = [&](const StringList& objects) {
    return cluster_.kubectl(StringList{"-n", "gc", "get", "-ojsonpath={..data}{..binaryData}{..spec}"} +
                            objects);
  };
  const StringList state{"configmap/podgc-state", "lease/podgc"};
  const std::string before = get_stored_data(state);
  EXPECT_THAT(before, testing::AllOf(HasSubstr("upgrading"), HasSubstr("holderIdentity")));
  deploy("config: {threshold: 5}");
  const std::string token = get_stored_data({"secret/podgc-metrics"});
  EXPECT_THAT(token, HasSubstr("token"));
  deploy("config: {threshold: 6}");
  EXPECT_EQ(get_stored_data({"secret/podgc-metrics"}), token);
  EXPECT_EQ(get_stored_data(state), before);

  EXPECT_THAT(cluster_.list_chart_objects(), Not(IsEmpty()));
  EXPECT_EQ(cluster_.helm({"uninstall", "any-name", "--namespace=gc"}).status, 0);
  EXPECT_THAT(cluster_.list_chart_objects(), IsEmpty());
}

}  // namespace
}  // namespace podgc::test
