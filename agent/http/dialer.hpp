#pragma once

#include <list>
#include <memory>
#include <optional>

#include <boost/asio/ip/tcp.hpp>
#include <netinet/tcp.h>

#include "base/async.hpp"
#include "http/url.hpp"

namespace podgc {

// Connects to a host once. Tries its addresses concurrently with staggered starts (Happy Eyeballs).
class Dialer : public std::enable_shared_from_this<Dialer> {
  using tcp = asio::ip::tcp;

 public:
  explicit Dialer(asio::io_context& io) : resolver_(io), completion_timer_(io) {}

  // Throws on failure.
  [[nodiscard]] Task<tcp::socket> connect(const Url& peer) {
    // DNS resolution cannot be cancelled, so after a timeout it completes in the background.
    resolver_.async_resolve(
        peer.host, peer.port, tcp::resolver::numeric_service,
        [self = shared_from_this()](ErrorCode error, const tcp::resolver::results_type& addresses) {
          if (error) self->last_error_ = error;
          self->addresses_ = addresses;
          self->completion_timer_.cancel();
        });
    while (!addresses_) co_await wait_for_completion(kNever);

    for (const auto& entry : *addresses_) {
      if (connected_socket_) break;
      start_connect(entry.endpoint());
      co_await wait_for_completion(BootClock::now() + kConnectionAttemptDelay);
    }
    while (!connected_socket_ && !pending_sockets_.empty()) co_await wait_for_completion(kNever);
    cancel();
    if (!connected_socket_) throw boost::system::system_error(last_error_);
    set_socket_options(*connected_socket_);
    co_return std::move(*connected_socket_);
  }

  void cancel() {
    is_cancelled_ = true;
    for (tcp::socket& socket : pending_sockets_) close_socket(socket);
    completion_timer_.cancel();
  }

 private:
  static constexpr Duration kConnectionAttemptDelay = 300ms;

  // Keepalive detects a dead peer in about 25 s, long before a watch times out.
  static void set_socket_options(tcp::socket& socket) {
    socket.set_option(tcp::no_delay(true));
    socket.set_option(tcp::socket::keep_alive(true));
    for (const auto& [option, value] : {std::pair(TCP_KEEPIDLE, 10), {TCP_KEEPINTVL, 5}, {TCP_KEEPCNT, 3}}) {
      setsockopt(socket.native_handle(), IPPROTO_TCP, option, &value, sizeof value);
    }
  }

  Task<> wait_for_completion(Instant deadline) {
    completion_timer_.expires_at(deadline);
    if (!is_cancelled_) co_await completion_timer_.async_wait(kReturning);
    if (is_cancelled_) throw boost::system::system_error(asio::error::operation_aborted);
  }

  void start_connect(const tcp::endpoint& address) {
    const auto socket = pending_sockets_.emplace(pending_sockets_.end(), completion_timer_.get_executor());
    socket->async_connect(address, [self = shared_from_this(), socket](ErrorCode error) {
      if (error) self->last_error_ = error;
      if (!error && !self->connected_socket_) self->connected_socket_.emplace(std::move(*socket));
      self->pending_sockets_.erase(socket);
      self->completion_timer_.cancel();
    });
  }

  tcp::resolver resolver_;
  Timer completion_timer_;
  std::optional<tcp::resolver::results_type> addresses_;
  std::list<tcp::socket> pending_sockets_;
  std::optional<tcp::socket> connected_socket_;
  ErrorCode last_error_ = asio::error::host_not_found;
  bool is_cancelled_ = false;
};

}  // namespace podgc
