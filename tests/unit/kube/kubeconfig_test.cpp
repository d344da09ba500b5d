#include "support/kubeconfig.hpp"

#include "base/abseil.hpp"
#include "support/environment.hpp"
#include "support/files.hpp"
#include "unit/checks.hpp"

namespace podgc::test {
namespace {

constexpr std::string_view kServer = "server: 'https://api.lab.invalid:6443'";

RestConfig load_kubeconfig_text(std::string_view text) {
  const TempDirectory files;
  files.write("token", "from-file\n");
  return load_kubeconfig({.file = files.write("config", text)});
}

RestConfig load_kubeconfig_fields(std::string_view cluster, std::string_view user = {}) {
  return load_kubeconfig_text(format_kubeconfig(cluster, user));
}

TEST(KubeconfigTest, ReadsJsonAndYamlWithBomAndCrlf) {
  const std::string canonical = format_kubeconfig(kServer, "token: secret");
  for (
      const std::string& text :
      {"\xEF\xBB\xBF" + absl::StrReplaceAll(canonical, {{"\n", "\r\n"}}),
       std::string(
           R"({"current-context":"c","contexts":[{"name":"c","context":{"cluster":"k","user":"u"}}],"preferences":{},
            "clusters":[{"name":"k","cluster":{"server":"HTTPS://API.lab.invalid:6443/"}}],"users":[{"name":"u","user":{"token":"secret"}}]})")}) {
    const RestConfig rest_config = load_kubeconfig_text(text);
    EXPECT_EQ(rest_config.server.url(), "https://api.lab.invalid:6443");
    EXPECT_EQ(rest_config.token, "secret");
  }
}

TEST(KubeconfigTest, RelativeTokenFileOverridesToken) {
  EXPECT_EQ(load_kubeconfig_fields(kServer, "token: inline, tokenFile: token").token, "from-file");
}

TEST(KubeconfigTest, RejectsUnsupportedFieldsWithoutLeakingSecrets) {
  struct Case {
    std::string_view cluster;
    std::string_view user;
    std::string_view message;
  };
  for (const Case& test_case : std::initializer_list<Case>{
           {kServer, "auth-provider: {name: oidc, config: {id-token: secret}}",
            "auth-provider: is not supported"},
           {kServer, "username: u, password: secret", "username: is not supported"},
           {kServer, R"(token: "secret\r\nX-Header: 1")", "control character"},
           {kServer, "client-key-data: c2VjcmV0", "needed together"},
           {kServer, "client-key: k, client-key-data: c2VjcmV0", "cannot be used together"},
           {kServer, "client-key-data: 'secret!'", "is not base64"},
           {kServer, "tokenFile: missing", "missing: No such file"},
           {kServer, "as-groups: [g]", R"(needs "as" too)"},
           {kServer, "exec: {apiVersion: client.authentication.k8s.io/v1alpha1, command: c}",
            "v1alpha1 is not supported"},
           {kServer,
            "exec: {apiVersion: client.authentication.k8s.io/v1, command: c, interactiveMode: Often}",
            "choose from IfAvailable"},
           {"server: 'http://api.lab.invalid'", "token: secret", "never sent to an http:// server"},
           {"server: 'https://u:secret@api.lab.invalid'", "", "in the URL are not supported"},
           {"server: 'https://api.lab.invalid:99999'", "", "port is out of range"},
           {"server: h, proxy-url: 'socks5://u:secret@p'", "", "socks5 is not supported"},
           {"server: h, insecure-skip-tls-verify: true, certificate-authority-data: eA==", "",
            "cannot be used together"},
           {"tls-server-name: h", "", R"("server" is missing)"}}) {
    EXPECT_THAT(get_error_message([&] { return load_kubeconfig_fields(test_case.cluster, test_case.user); }),
                AllOf(testing::ContainsRegex("/config:[0-9]+: "), HasSubstr(test_case.message),
                      Not(HasSubstr("secret"))));
  }
}

TEST(KubeconfigTest, MissingFileOrContextHasNoFallback) {
  const TempDirectory home;
  home.write(".kube/config", format_kubeconfig(kServer, ""));
  const ScopedEnvironment variables({{"HOME", home.path()}, {"KUBECONFIG", home / "typo"}});
  EXPECT_THAT(get_error_message([] { return load_kubeconfig({}); }), HasSubstr("typo: no such file"));
  EXPECT_THAT(get_error_message([&] { return load_kubeconfig({.file = home / "other"}); }),
              HasSubstr("other: No such file"));
  EXPECT_THAT(
      get_error_message([&] { return load_kubeconfig({.file = home / ".kube/config", .context = "prod"}); }),
      HasSubstr(R"(no context named "prod")"));
}

TEST(ProxySelectionTest, KubeconfigOverridesEnvironmentAndLoopbackIsDirect) {
  const ScopedEnvironment variables({{"HTTPS_PROXY", "outer.invalid:3128"}, {"NO_PROXY", "direct.invalid"}});
  EXPECT_EQ(load_kubeconfig_fields(kServer).proxy.value().url(), "http://outer.invalid:3128");
  EXPECT_EQ(
      load_kubeconfig_fields("server: direct.invalid, proxy-url: 'http://own.invalid'").proxy.value().host,
      "own.invalid");
  for (const char* server : {"direct.invalid", "localhost", "127.0.0.1", "https://[::1]"}) {
    EXPECT_EQ(load_kubeconfig_fields(std::format("server: '{}'", server)).proxy, std::nullopt) << server;
  }
}

TEST(ProxySelectionTest, NoProxyMatchesHostsDomainsAndNetworks) {
  const auto is_bypassed = [](const char* server, const char* list) {
    return bypasses_proxy(Url::parse(server, "https"), list);
  };
  for (const char* list : {"*", "lab.invalid", ".lab.invalid", "*.lab.invalid", "x, API.lab.invalid:443"})
    EXPECT_TRUE(is_bypassed("api.lab.invalid", list)) << list;
  for (const char* list : {"", "b.invalid", "api.lab.invalid:6443", ".api.lab.invalid"})
    EXPECT_FALSE(is_bypassed("api.lab.invalid", list)) << list;
  EXPECT_TRUE(is_bypassed("192.0.2.7", "192.0.2.0/24"));
  EXPECT_FALSE(is_bypassed("192.0.2.7", "192.0.2.128/25,2.7"));
  EXPECT_TRUE(is_bypassed("[2001:db8::1]:6443", "2001:db8::/32"));
}

TEST(KubeconfigTest, AcceptsUnknownKeysAndYamlMergeKeys) {
  const RestConfig rest_config =
      load_kubeconfig_text("x-shared: &shared {token: merged, as: other}\n" +
                           format_kubeconfig("server: h, novel: 1", "as: own, <<: [*shared], note: n"));
  EXPECT_EQ(rest_config.token, "merged");
  EXPECT_THAT(rest_config.impersonation, ElementsAre(Pair("Impersonate-User", "own")));
}

}  // namespace
}  // namespace podgc::test
