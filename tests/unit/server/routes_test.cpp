#include "server/routes.hpp"

#include <list>

#include "support/http_client.hpp"
#include "support/kubeconfig.hpp"
#include "support/process.hpp"
#include "support/servers.hpp"
#include "support/wait.hpp"
#include "unit/checks.hpp"

namespace podgc::test {
namespace {

class RoutesTest : public testing::Test {
 protected:
  RoutesTest() { publish(BootClock::now(), false); }

  void publish(Instant taken_at, bool is_synced) {
    snapshots.get_write_slot().taken_at = taken_at;
    snapshots.get_write_slot().is_synced = is_synced;
    snapshots.publish();
  }

  [[nodiscard]] std::string send_request(std::string_view request) const {
    const Socket socket(port);
    socket.send(request);
    return socket.read_to_end();
  }

  std::uint16_t port = reserve_port();
  TripleBuffer<Snapshot> snapshots;
  ServerOptions options{.listen = std::format("127.0.0.1:{}", port)};
};

TEST_F(RoutesTest, IsHealthyImmediatelyAndReadyAfterSync) {
  const HttpServer server(options, make_routes(snapshots));
  EXPECT_THAT(send_request("GET /healthz HTTP/1.1\r\n\r\n"), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(send_request("GET /readyz HTTP/1.1\r\n\r\n"), StartsWith("HTTP/1.1 503"));
  publish(BootClock::now(), true);
  EXPECT_THAT(send_request("HEAD /readyz?verbose HTTP/1.0\r\n\r\n"),
              AllOf(StartsWith("HTTP/1.1 200"), testing::EndsWith("\r\n\r\n")));
  EXPECT_THAT(get_error_message([&] { const HttpServer second(options, make_routes(snapshots)); }),
              HasSubstr("Address already in use"));
}

TEST_F(RoutesTest, RejectsInvalidRequests) {
  const HttpServer server(options, make_routes(snapshots));
  EXPECT_THAT(send_request("GET /other HTTP/1.1\r\n\r\n"), StartsWith("HTTP/1.1 404"));
  EXPECT_THAT(send_request("DELETE /metrics HTTP/1.1\r\n\r\n"), StartsWith("HTTP/1.1 405"));
  EXPECT_THAT(send_request("GET /metrics HTTP/1.1\r\nContent-Length: 5\r\n\r\n"), StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(send_request(std::format("GET /metrics HTTP/1.1\r\nX: {:9000}\r\n\r\n", "x")),
              StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(send_request("\x16\x03\x01 nonsense\r\n\r\n"), StartsWith("HTTP/1.1 400"));
}

TEST_F(RoutesTest, DropsIdleClientsWithoutBlockingOthers) {
  const HttpServer server(options, make_routes(snapshots));
  std::list<Socket> idle_clients;
  for (int i = 0; i < 100; ++i) idle_clients.emplace_back(port).send("GET /met");
  EXPECT_THAT(send_request("GET /metrics HTTP/1.1\r\n\r\n"), HasSubstr("process_resident_memory_bytes"));
  for (const Socket& socket : idle_clients) EXPECT_EQ(socket.read_to_end(), "");
}

TEST_F(RoutesTest, RequiresRotatableTokenOverTls) {
  const TempDirectory files;
  const KeyPair authority = make_certificate_authority();
  const KeyPair serving = issue_certificate(authority, "podgc", "IP:127.0.0.1");
  options.certificate_file = files.write("tls.crt", serving.certificate);
  options.key_file = files.write("tls.key", serving.key);
  options.token_file = files.write("token", "right\r\n");
  const HttpServer server(options, make_routes(snapshots));
  const auto get_status_code = [&](const char* path, std::string_view user) {
    return HttpClient(format_cluster_fields(server.get_url(), authority), user).get(path).code;
  };
  EXPECT_EQ(get_status_code("/metrics", "token: right"), 200);
  for (const char* user : {"", "token: wrong", "token: righ", "token: right2"})
    EXPECT_EQ(get_status_code("/metrics", user), 401) << user;
  EXPECT_EQ(get_status_code("/healthz", ""), 200);
  EXPECT_THAT(send_request("GET /metrics HTTP/1.1\r\nAuthorization: Bearer right\r\n\r\n"),
              Not(StartsWith("HTTP/1.1 200")))
      << "without TLS";

  files.write("token", "newer");
  EXPECT_TRUE(wait_until([&] { return get_status_code("/metrics", "token: newer") == 200; }));
  EXPECT_EQ(get_status_code("/metrics", "token: right"), 401);

  files.write("tls.key", authority.key);
  EXPECT_THAT(get_error_message([&] { check_server_files(options); }),
              HasSubstr("tls.key is not the certificate's key"));
}

TEST_F(RoutesTest, IsNeitherHealthyNorReadyWhenEventLoopIsBlocked) {
  const HttpServer server(options, make_routes(snapshots));
  publish(BootClock::now() - 16s, true);
  for (const std::string path : {"/healthz", "/readyz"})
    EXPECT_THAT(send_request("GET " + path + " HTTP/1.1\r\n\r\n"), StartsWith("HTTP/1.1 503"));
}

TEST_F(RoutesTest, ListensOnIpv6) {
  options.listen = std::format("[::1]:{}", port);
  const HttpServer server(options, make_routes(snapshots));
  EXPECT_EQ(server.get_url(), std::format("http://[::1]:{}", port));
  EXPECT_EQ(HttpClient(std::format("server: '{}'", server.get_url())).call_or_throw(Method::Get, "/healthz"),
            "ok\n");
}

}  // namespace
}  // namespace podgc::test
