#include "cluster/fixture.hpp"
#include "cluster/terminal.hpp"
#include "support/environment.hpp"

namespace podgc::test {
namespace {

constexpr std::string_view kCertificateExpiryMetric = "podgc_client_certificate_expiry_timestamp_seconds";

class CredentialsTest : public ClusterTest {
 protected:
  CredentialsTest() { cluster.seed({pod("seen").ended(Cause::Evicted)}); }

  [[nodiscard]] Result run_plan(const StringList& flags, const StringList& environment = {}) {
    return run(StringList{get_program_path(), "plan", "--causes=evicted", "-o", "name", "--config",
                          files.write("empty.yaml", "{}")} +
                   flags,
               {.environment = environment});
  }
  [[nodiscard]] Result run_plan_as(std::string_view cluster_yaml, std::string_view user_yaml,
                                   const StringList& environment = {}) {
    return run_plan({"--kubeconfig", write_kubeconfig_file(cluster_yaml, user_yaml)}, environment);
  }
  static void expect_success(const Result& result) { EXPECT_EQ(result.out, "default/seen\n") << result.err; }
  static void expect_failure(const Result& result, std::string_view expected_message) {
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, AllOf(HasSubstr(expected_message), Not(HasSubstr("podgc-token"))));
  }

  [[nodiscard]] std::string write_plugin(std::string_view script, std::string_view extra_fields = {}) {
    const Path path =
        files.write("plugin", std::format("#!/bin/sh\ncd {}\n{}\n", files.path().string(), script));
    permissions(path, std::filesystem::perms::owner_all);
    return std::format("exec: {{apiVersion: client.authentication.k8s.io/v1, command: ./plugin, {}}}",
                       extra_fields);
  }
  void write_credential(const auto& write_status) {
    JsonWriter json;
    json.text("apiVersion", "client.authentication.k8s.io/v1")
        .text("kind", "ExecCredential")
        .object("status", [&] { write_status(json); });
    files.write("credential.json", json.finish());
  }

  const std::string token = "token: podgc-token";
};

TEST_F(CredentialsTest, SupportsEveryStaticAuthenticationMethod) {
  expect_success(run_plan_as(cluster.cluster(), cluster.get_agent_user()));
  expect_success(run_plan_as(cluster.cluster(), token));

  const KeyPair client = issue_certificate(cluster.authority(), "podgc");
  files.write("ca.crt", cluster.authority().certificate);
  files.write("client.crt", client.certificate);
  files.write("client.key", client.key);
  files.write("token", "\xEF\xBB\xBFpodgc-token\r\n");
  const std::string cluster_with_ca_file =
      std::format("server: '{}', certificate-authority: ca.crt", cluster.url());
  expect_success(run_plan_as(cluster_with_ca_file, "client-certificate: client.crt, client-key: client.key"));
  expect_success(run_plan_as(cluster_with_ca_file, "token: ignored, tokenFile: token"));

  expect_success(run_plan_as(cluster.cluster(), "token: admin-token, as: podgc"));
  expect_success(run_plan_as(cluster.cluster(),
                             "token: admin-token, as: someone, as-groups: [a, 'system:masters'], as-uid: u, "
                             "as-user-extra: {a.b/c: [d]}"));
  expect_failure(run_plan_as(cluster.cluster(), "token: admin-token, as: nobody"),
                 R"(User "nobody" cannot list)");
}

TEST_F(CredentialsTest, LoadsMergedKubeconfigsContextsAndDefaultFile) {
  const Path first =
      files.write("first", std::format("current-context: wrong\nusers: [{{name: lab, user: {{{}}}}}]\n"
                                       "contexts: [{{name: wrong, context: {{cluster: none}}}}]",
                                       token));
  const Path second = write_kubeconfig_file(cluster.cluster(), "token: hidden-by-the-first");
  const StringList merged{
      std::format("KUBECONFIG={}:{}::{}", (files / "absent").string(), first.string(), second.string())};
  expect_success(run_plan({"--context", "lab"}, merged));
  expect_failure(run_plan({}, merged), R"(no cluster named "none")");

  files.write(".kube/config", format_kubeconfig(cluster.cluster(), token));
  expect_success(run_plan({}, {"HOME=" + files.path().string()}));
  expect_failure(run_plan({}), "no kubeconfig");
}

TEST_F(CredentialsTest, UsesInClusterCredentials) {
  files.write("account/ca.crt", cluster.authority().certificate);
  files.write("account/token", "podgc-token");
  const ScopedEnvironment environment({{"HOME", files.path()},
                                       {"KUBECONFIG", ""},
                                       {"KUBERNETES_SERVICE_HOST", "127.0.0.1"},
                                       {"KUBERNETES_SERVICE_PORT", std::to_string(cluster.port())}});
  HttpClient client(KubeconfigOptions{.service_account = files / "account"});
  EXPECT_THAT(client.call_or_throw(Method::Get, "/api/v1/pods"), HasSubstr("seen"));
}

TEST_F(CredentialsTest, VerifiesServerNameAndCertificateAuthority) {
  const Proxy other_address(cluster.port(), {.address = "127.0.0.2"});
  expect_failure(run_plan_as(cluster.cluster(other_address.url()), token),
                 "not trusted for 127.0.0.2: IP address mismatch");
  expect_success(
      run_plan_as(cluster.cluster(other_address.url()) + ", tls-server-name: kubernetes.lab", token));
  expect_failure(run_plan_as(cluster.cluster() + ", tls-server-name: other.lab", token),
                 "not trusted for other.lab: hostname mismatch");
  expect_failure(run_plan_as(format_cluster_fields(cluster.url(), make_certificate_authority()), token),
                 "not trusted");
  expect_failure(run_plan_as(std::format("server: '{}'", cluster.url()), token), "not trusted");
  expect_success(
      run_plan_as(std::format("server: '{}', insecure-skip-tls-verify: true", cluster.url()), token));

  // The agent also deletes nothing, and reloads the corrected kubeconfig without a restart.
  const Path file = files.write(
      "corrected",
      format_kubeconfig(format_cluster_fields(cluster.url(), make_certificate_authority()), token));
  RunningAgent agent(file, join_config(kNoLeaderElection, kKeepNone));
  EXPECT_TRUE(agent.wait_for_degraded_state("pod_view"));
  EXPECT_EQ(cluster.pod_count(), 1U);
  files.write("corrected", format_kubeconfig(cluster.cluster(), token));
  EXPECT_TRUE(wait_for_pods({}));
}

TEST_F(CredentialsTest, SupportsIpv6ProxiesAndPathPrefix) {
  const Proxy ipv6_proxy(cluster.port(), {.address = "::1"});
  expect_success(run_plan_as(cluster.cluster(ipv6_proxy.url()), token));

  const Proxy proxy(cluster.port(), {.http_connect = true});
  const std::string proxy_url = std::format("http://user:p%40ss@127.0.0.1:{}", proxy.port());
  expect_success(run_plan_as(cluster.cluster(), token, {"HTTPS_PROXY=" + proxy_url}));
  EXPECT_EQ(proxy.get_connect_request(), "") << "loopback is never proxied";
  // Only the proxy can resolve this name.
  expect_success(
      run_plan_as(cluster.cluster("https://kubernetes.lab:6443"), token, {"HTTPS_PROXY=" + proxy_url}));
  EXPECT_THAT(proxy.get_connect_request(),
              AllOf(StartsWith("CONNECT kubernetes.lab:6443 "),
                    HasSubstr("Basic " + absl::Base64Escape("user:p@ss")), Not(HasSubstr("podgc-token"))));
  const Result proxy_url_result =
      run_plan_as(std::format("{}, proxy-url: '{}'", cluster.cluster(), proxy_url), token);
  expect_success(proxy_url_result);
  EXPECT_THAT(proxy.get_connect_request(), StartsWith("CONNECT 127.0.0.1:"));
  EXPECT_THAT(proxy_url_result.err, AllOf(HasSubstr(cluster.url()), Not(HasSubstr("p%40ss"))));

  const std::string port = std::to_string(reserve_port());
  const Process gateway({get_tool_path("kubectl"), "--kubeconfig", access, "proxy", "--address=127.0.0.1",
                         "--port", port, "--api-prefix=/k8s/clusters/c1/"});
  wait_or_throw([&] { return gateway.out().contains("Starting to serve"); }, "kubectl proxy");
  expect_success(run_plan_as(std::format("server: 'http://127.0.0.1:{}/k8s/clusters/c1/'", port), ""));
}

TEST_F(CredentialsTest, RunsExecPluginsAndReportsTheirErrors) {
  write_credential([](JsonWriter& json) { json.text("token", "podgc-token"); });
  expect_success(run_plan_as(
      cluster.cluster(),
      write_plugin(R"(echo "$1 $REGION $KUBERNETES_EXEC_INFO" >>calls; cat credential.json)",
                   "args: [get], env: [{name: REGION, value: north}], provideClusterInfo: true")));
  EXPECT_THAT(split_lines(read_file(files / "calls")),
              ElementsAre(AllOf(StartsWith("get north {"), HasSubstr(cluster.url()))));

  const KeyPair client = issue_certificate(cluster.authority(), "podgc");
  write_credential([&](JsonWriter& json) {
    json.text("clientCertificateData", client.certificate).text("clientKeyData", client.key);
  });
  expect_success(run_plan_as(cluster.cluster(), write_plugin("cat credential.json")));

  expect_failure(run_plan_as(cluster.cluster(), write_plugin("echo podgc-token; exit 3")), "exit status 3");
  expect_failure(run_plan_as(cluster.cluster(), write_plugin("echo podgc-token")), "not an ExecCredential");
  expect_failure(run_plan_as(cluster.cluster(), write_plugin("exec yes")), "larger than 1 MiB");
  expect_failure(run_plan_as(cluster.cluster(),
                             "exec: {apiVersion: client.authentication.k8s.io/v1, command: no-such-plugin, "
                             "installHint: Get it.}"),
                 "exec plugin no-such-plugin: not found, or not executable. Get it.");
}

TEST_F(CredentialsTest, EnforcesKubercPluginPolicy) {
  write_credential([](JsonWriter& json) { json.text("token", "podgc-token"); });
  const std::string user = write_plugin("touch ran; cat credential.json");
  const auto run_plan_with_kuberc = [&](const std::string& kuberc, const StringList& environment = {}) {
    create_directory(files / ".kube");
    files.write(".kube/kuberc", "apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n" + kuberc);
    return run_plan_as(cluster.cluster(), user, environment + StringList{"HOME=" + files.path().string()});
  };
  const std::string deny_all = "credentialPluginPolicy: DenyAll";
  const std::string allowlist = "credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist:\n";
  expect_failure(run_plan_with_kuberc(deny_all), "not allowed by credentialPluginPolicy");
  expect_failure(run_plan_with_kuberc("", {"KUBERC=" + files.write("other", deny_all).string()}),
                 "not allowed by");
  expect_failure(run_plan_with_kuberc(allowlist + "- name: plugin"), "not allowed by");
  expect_failure(run_plan_with_kuberc(allowlist), "must be set together");
  expect_failure(run_plan_with_kuberc("credentialPluginPolicy: Deny"), "unknown policy");
  EXPECT_FALSE(exists(files / "ran"));

  expect_success(run_plan_with_kuberc(""));
  expect_success(run_plan_with_kuberc(deny_all, {"KUBERC=off"}));
  expect_success(run_plan_with_kuberc(allowlist + "- name: " + (files / "plugin").string()));
  expect_success(run_plan_with_kuberc(
      allowlist + "- command: plugin",
      {std::format("PATH={}:{}", files.path().string(), get_environment_variable("PATH"))}));
}

TEST_F(CredentialsTest, RerunsPluginOnExpiryAndDegradesOnFailure) {
  write_credential([](JsonWriter& json) {
    json.text("token", "podgc-token").time("expirationTimestamp", get_time_ago(-8s));
  });
  RunningAgent agent(write_kubeconfig_file(cluster.cluster(), write_plugin("cat credential.json")),
                     join_config("minAge: 0s", kKeepNone));
  EXPECT_TRUE(wait_for_pods({}));
  remove(files / "credential.json");
  EXPECT_TRUE(agent.wait_for_degraded_state("credentials"));
  write_credential([](JsonWriter& json) { json.text("token", "podgc-token"); });
  EXPECT_TRUE(agent.wait_for_degraded_state("credentials", false));
  cluster.seed({pod("later").ended(Cause::Failed)});
  EXPECT_TRUE(wait_for_pods({}));
  EXPECT_EQ(count_occurrences(agent.log(), "state=credentials"), 2U);
  EXPECT_THAT(agent.log(), Not(HasSubstr("podgc-token")));
}

TEST_F(CredentialsTest, ReloadsExpiredTokenWithoutRestart) {
  cluster.kubectl(
      {"create", "clusterrolebinding", "account", "--clusterrole=podgc", "--serviceaccount=default:agent"});
  cluster.kubectl({"create", "rolebinding", "account", "-n", "kube-system", "--role=podgc-lease",
                   "--serviceaccount=default:agent"});
  const auto issue_token = [&] {
    cluster.kubectl({"create", "serviceaccount", "agent"});
    return cluster.kubectl({"create", "token", "agent"});
  };
  files.write("token", issue_token());
  RunningAgent agent(write_kubeconfig_file(cluster.cluster(), "tokenFile: token"),
                     join_config(kNoLeaderElection, "minAge: 0s", kKeepNone));
  EXPECT_TRUE(wait_for_pods({}));
  // The minimum token lifetime is 10 minutes. A token of a deleted ServiceAccount gets the same 401 as an
  // expired one.
  cluster.kubectl({"delete", "serviceaccount", "agent"});
  HttpClient stale_client(cluster.cluster(), "token: " + read_file(files / "token"));
  wait_or_throw([&] { return stale_client.get("/api/v1/pods").code == 401; }, "the token to be rejected");

  cluster.seed({pod("later").ended(Cause::Failed)});
  agent.wait_for_log("HTTP 401");
  EXPECT_EQ(cluster.pod_count(), 1U);
  files.write("token", issue_token());
  EXPECT_TRUE(wait_for_pods({}));
}

TEST_F(CredentialsTest, ReloadsExpiredCertificateButRejectsServerChange) {
  const auto write_kubeconfig = [&](std::string_view url, Duration valid_for) {
    return files.write("rotated", format_kubeconfig(cluster.cluster(url),
                                                    format_certificate_fields(issue_certificate(
                                                        cluster.authority(), "podgc", "", valid_for))));
  };
  RunningAgent agent(write_kubeconfig(cluster.url(), -1h), join_config(kNoLeaderElection, kKeepNone));
  agent.wait_for_log("HTTP 401");
  EXPECT_LT(agent.get_metric(kCertificateExpiryMetric), get_time_ago(0s).time_since_epoch().count());

  const Proxy other_server(cluster.port());
  write_kubeconfig(other_server.url(), 24h);
  agent.wait_for_log("now names another server");
  EXPECT_EQ(cluster.pod_count(), 1U);

  write_kubeconfig(cluster.url(), 24h);
  EXPECT_TRUE(wait_for_pods({}));
  EXPECT_TRUE(wait_until([&] {
    return agent.get_metric(kCertificateExpiryMetric) > get_time_ago(-23h).time_since_epoch().count();
  }));
}

TEST_F(CredentialsTest, PluginReceivesClusterInfoAndItsCertificateHasNoExpiryMetric) {
  const KeyPair client = issue_certificate(cluster.authority(), "podgc", "", 24h);
  write_credential([&](JsonWriter& json) {
    json.text("clientCertificateData", client.certificate).text("clientKeyData", client.key);
  });
  access = write_kubeconfig_file(
      cluster.cluster(cluster.url() + "/") +
          ", extensions: [{name: client.authentication.k8s.io/exec, extension: {shoot: {name: '7', size: "
          "7}}}]",
      write_plugin(R"(echo "$KUBERNETES_EXEC_INFO" >info; cat credential.json)", "provideClusterInfo: true"));
  RunningAgent agent(access, kNoLeaderElection);
  agent.wait_until_synced();

  EXPECT_THAT(read_file(files / "info"), AllOf(HasSubstr(R"("config":{"shoot":{"name":"7","size":7}})"),
                                               HasSubstr(std::format(R"("server":"{}/")", cluster.url()))));
  EXPECT_THAT(agent.scrape(), Not(HasSubstr(std::format("\n{}", kCertificateExpiryMetric))));
  EXPECT_THAT(get_json_column(run_podgc({"check", "-ojson"}).out, "result"),
              AllOf(Not(IsEmpty()), Each("ok")));
}

TEST_F(CredentialsTest, InteractivePluginCanPromptWithoutTimeout) {
  write_credential([](JsonWriter& json) { json.text("token", "podgc-token"); });
  access = write_kubeconfig_file(
      cluster.cluster(), write_plugin("echo Code? >&2; read code; test $code = 42 && cat credential.json",
                                      "interactiveMode: Always"));
  expect_failure(run_podgc({"plan"}), "standard input is not a terminal");

  Terminal terminal;
  Process plan_process(make_podgc_command({"plan", "--causes=evicted", "--list"}, "{}"), terminal.options());
  terminal.wait_for("Code?");
  sleep_for(35s);
  terminal.send_keys("42\n");
  EXPECT_EQ(plan_process.wait(), 0);
  EXPECT_THAT(terminal.read_screen(), HasSubstr("seen"));
}

}  // namespace
}  // namespace podgc::test
