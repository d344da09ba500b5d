// Faults that a real API server cannot be made to produce.

#include "kube/client.hpp"

#include "support/files.hpp"
#include "support/kubeconfig.hpp"
#include "support/logs.hpp"
#include "support/servers.hpp"
#include "unit/checks.hpp"

namespace podgc::test {
namespace {

Response send_to_fake_server(const std::function<void(const Exchange&)>& handler,
                             std::string_view user = "token: secret", Duration timeout = 30s) {
  const KeyPair authority = make_certificate_authority();
  const FakeHttpServer server(issue_certificate(authority, "server", "IP:127.0.0.1"), handler);
  const TempDirectory files;
  CapturingLog log;
  Health health(log);
  asio::io_context io;
  Client client(io,
                {.file = files.write(
                     "config", format_kubeconfig(format_cluster_fields(server.url(), authority), user))},
                health, timeout);
  const Response response = client.send_and_wait({.target = "/", .timeout = timeout});
  EXPECT_THAT(log.text + response.error, Not(HasSubstr("secret")));
  return response;
}

Response send_with_plugin(std::string_view script, Duration timeout = 30s) {
  return send_to_fake_server(
      [](const Exchange& exchange) { exchange.response(200, ""); },
      std::format("exec: {{apiVersion: client.authentication.k8s.io/v1, command: sh, args: [-c, '{}']}}",
                  script),
      timeout);
}

TEST(KubeClientTest, TimesOutOnUnresponsiveServer) {
  EXPECT_THAT(
      send_to_fake_server([](const Exchange& exchange) { exchange.hang(); }, "token: secret", 200ms).error,
      HasSubstr(": timeout after 200ms"));
}

TEST(KubeClientTest, RejectsOversizedBodyAndHeaders) {
  const Response response = send_to_fake_server([](const Exchange& exchange) {
    exchange.begin_chunks();
    while (exchange.chunk(std::string(1 << 20, 'x'))) {
    }
  });
  EXPECT_EQ(response.error, "the response body is larger than 16 MiB");
  const Response headers = send_to_fake_server(
      [](const Exchange& exchange) { exchange.write("HTTP/1.1 200 OK\r\nX: " + std::string(70'000, 'x')); });
  EXPECT_THAT(headers.error, HasSubstr("header limit"));
}

TEST(KubeClientTest, FollowsNoRedirectAndCapsRetryAfter) {
  EXPECT_TRUE(send_to_fake_server([](const Exchange& exchange) {
                exchange.response(307, "", {"Location", "/elsewhere"});
              }).has_code(307));
  EXPECT_EQ(send_to_fake_server([](const Exchange& exchange) {
              exchange.response(429, "", {"Retry-After", "86400"});
            }).retry_after,
            60s);
}

TEST(ExecPluginTest, ReportsTimeoutOverflowAndFailureWithoutPluginOutput) {
  EXPECT_THAT(send_with_plugin("exec sleep 600", 200ms).error, HasSubstr("timeout after"));
  EXPECT_THAT(send_with_plugin("exec yes secret").error, HasSubstr("larger than 1 MiB"));
  EXPECT_THAT(send_with_plugin("echo secret; exit 3").error, HasSubstr("exit status 3"));
  EXPECT_THAT(send_with_plugin("echo secret").error, HasSubstr("not an ExecCredential"));
}

}  // namespace
}  // namespace podgc::test
