#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <boost/asio/local/datagram_protocol.hpp>

#include "base/async.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace podgc {

// The sd_notify protocol. A no-op outside systemd.
class Systemd {
 public:
  // Pings the watchdog from `io`, so that the pings stop if the event loop hangs.
  explicit Systemd(asio::io_context& io) : socket_(io) {
    std::string address = get_environment_variable("NOTIFY_SOCKET");
    if (address.empty()) return;
    if (address.starts_with('@')) address[0] = '\0';  // the abstract namespace
    notify_endpoint_.emplace(address);
    socket_.open();
    socket_.non_blocking(true);
    if (const auto timeout_usec = parse_number<std::int64_t>(get_environment_variable("WATCHDOG_USEC"));
        timeout_usec > 0) {
      spawn(io, ping_watchdog(std::chrono::microseconds(*timeout_usec) / 3));
    }
  }

  void notify(std::string_view message) {
    ErrorCode ignored;
    if (notify_endpoint_) socket_.send_to(asio::buffer(message), *notify_endpoint_, 0, ignored);
  }

 private:
  Task<> ping_watchdog(Duration interval) {
    while (true) {
      notify("WATCHDOG=1");
      co_await Timer(socket_.get_executor(), interval).async_wait(kThrowing);
    }
  }

  asio::local::datagram_protocol::socket socket_;
  std::optional<asio::local::datagram_protocol::endpoint> notify_endpoint_;
};

}  // namespace podgc
