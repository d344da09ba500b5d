#pragma once

#include "support/process.hpp"
#include "support/servers.hpp"
#include "support/wait.hpp"

namespace podgc::test {

// A real HAProxy on loopback.
class Haproxy {
 public:
  // A TCP load balancer as in kubeadm's high-availability guide, except for idle_timeout.
  [[nodiscard]] static Haproxy start_tcp_balancer(const std::vector<std::uint16_t>& servers,
                                                  std::string_view idle_timeout) {
    std::string text = std::format(
        "  mode tcp\n  timeout client {0}\n  timeout server {0}\n  balance roundrobin\n  option httpchk GET "
        "/readyz\n"
        "  http-check expect status 200\n",
        idle_timeout);
    for (const std::uint16_t port : servers)
      text += std::format("  server s{0} 127.0.0.1:{0} check check-ssl verify none inter 500\n", port);
    return {"https", text};
  }

  // Accepts plain HTTP and forwards it with the token of the user podgc. `rules` may use the ACL `watching`.
  [[nodiscard]] static Haproxy start_gateway(std::uint16_t server, std::string_view rules = {}) {
    return {"http", std::format("{}  http-request set-header Authorization \"Bearer podgc-token\"\n  {}\n"
                                "  server only 127.0.0.1:{} ssl verify none\n",
                                kHttp, rules, server)};
  }

  // Routes watch requests that match watch_condition to watch_port, and all other requests to default_port.
  [[nodiscard]] static Haproxy start_watch_router(std::uint16_t watch_port, std::uint16_t default_port,
                                                  std::string_view watch_condition = {}) {
    return {"http", std::format("{}  use_backend watches if watching {}\n  server others 127.0.0.1:{}\n"
                                "backend watches\n{}  server watches 127.0.0.1:{}\n",
                                kHttp, watch_condition, default_port,
                                kHttp.substr(0, kHttp.find("  timeout client")), watch_port)};
  }

  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] std::string url() const { return std::format("{}://127.0.0.1:{}", scheme_, port_); }

 private:
  static constexpr std::string_view kHttp =
      "  mode http\n  timeout server 5m\n  timeout client 5m\n  acl watching url_param(watch) -m found\n";

  Haproxy(std::string scheme, std::string_view section)
      : scheme_(std::move(scheme)),
        process_({"haproxy", "-db", "-f",
                  files_.write(
                      "haproxy.cfg",
                      std::format(
                          "global\n  maxconn 500\n  nbthread 1\ndefaults\n  timeout connect 5s\n  retries 1\n"
                          "  option redispatch\nlisten api\n  bind 127.0.0.1:{}\n{}",
                          port_, section))}) {
    wait_or_throw(
        [&] {
          if (!process_.running()) throw Error("haproxy exited. ./dev test installs it:\n{}", process_.err());
          try {
            const Socket probe(port_);
            return true;
          } catch (const Error&) {
            return false;
          }
        },
        "haproxy");
  }

  std::string scheme_;
  TempDirectory files_;
  std::uint16_t port_ = reserve_port();
  Process process_;
};

}  // namespace podgc::test
