#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/backoff.hpp"
#include "model/views.hpp"
#include "support/pki.hpp"

namespace podgc::test {

// Accepts on loopback, with a thread for each connection. The destructor closes all connections.
class Listener {
 public:
  Listener(const std::string& address, std::function<void(int socket)> serve);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  [[nodiscard]] std::uint16_t port() const;
  void close_all_connections();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

[[nodiscard]] std::string encode_chunk(std::string_view content);

// One request to a FakeHttpServer, and the functions that write its response.
struct Exchange {
  std::string method;
  std::string target;
  std::string head;
  std::string body;
  // Raw bytes. Returns false once the client has disconnected.
  std::function<bool(std::string_view)> write;

  void response(int code, std::string_view content, KeyValue header = {}) const;
  void begin_chunks() const;
  // An empty chunk ends the body.
  [[nodiscard]] bool chunk(std::string_view content) const { return write(encode_chunk(content)); }
  // Returns when the client or the server closes the connection.
  std::function<void()> hang;
};

// For webhooks, replays, and the faults that cannot be injected into the real server.
class FakeHttpServer {
 public:
  // The handler runs on many threads at once.
  FakeHttpServer(const std::optional<KeyPair>& tls, std::function<void(const Exchange&)> handler);

  [[nodiscard]] std::string url() const;

 private:
  bool tls_;
  Listener listener_;
};

// A TCP proxy to one loopback port, with fault injection.
class Proxy {
 public:
  struct Options {
    std::string address = "127.0.0.1";
    bool http_connect = false;  // expect a CONNECT request; its target is ignored
  };

  explicit Proxy(std::uint16_t target_port);
  Proxy(std::uint16_t target_port, const Options& options);
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  [[nodiscard]] std::uint16_t port() const { return listener_->port(); }
  [[nodiscard]] std::string url() const;

  void close_all_connections() { listener_->close_all_connections(); }
  // The connections that are open now stay open, and drop all data. New ones work.
  void drop_open_connections() { drop_below_index_ = connection_count_.load(); }
  // The same for the connection on which the server next continues a response, as a watch does with an event.
  // The start of a response does not count, so a concurrent request cannot take the place of the event.
  void drop_next_active_connection() { drop_pending_ = true; }
  [[nodiscard]] bool is_drop_pending() const { return drop_pending_; }
  // Closes the connection on which the server sends the last of `bytes` more bytes.
  void close_connection_after(std::int64_t bytes) { bytes_until_close_ = bytes; }
  // After `bytes` more bytes from the server, blocks requests until `release`.
  void hold_requests_after(std::int64_t bytes) { hold_after_ = bytes_from_server_ + bytes; }
  void release() { hold_after_ = INT64_MAX; }
  [[nodiscard]] std::int64_t get_bytes_from_server() const { return bytes_from_server_; }
  [[nodiscard]] bool is_holding() const { return holding_; }
  // These three apply to each connection separately.
  void limit_response_rate(std::int64_t bits_per_second) { bits_per_second_ = bits_per_second; }
  void delay_responses_by(Duration delay) { response_delay_ = delay; }
  void delay_requests_by(Duration min_delay, Duration max_delay) { request_delay_ = {min_delay, max_delay}; }
  // The head of the latest CONNECT request.
  [[nodiscard]] std::string get_connect_request() const;

 private:
  // Data from the server, with its arrival time. An empty string is the end of the stream.
  using DelayedResponses = std::deque<std::pair<Instant, std::string>>;

  void serve(int client, std::uint16_t target_port, bool http_connect);
  // Returns whether the connection stays open.
  bool forward_response(int client, std::string_view bytes);
  bool forward_due_responses(int client, DelayedResponses& delayed);
  void hold_request(Random& random);
  void relay(int client, int server, int connection_index);

  std::atomic<int> connection_count_ = 0;
  std::atomic<int> drop_below_index_ = 0;
  std::atomic<bool> drop_pending_ = false;
  std::atomic<std::int64_t> bytes_from_server_ = 0;
  std::atomic<std::int64_t> bytes_until_close_ = INT64_MAX;
  std::atomic<std::int64_t> hold_after_ = INT64_MAX;
  std::atomic<bool> holding_ = false;
  std::atomic<std::int64_t> bits_per_second_ = 0;
  std::atomic<Duration> response_delay_;
  std::pair<Duration, Duration> request_delay_;
  mutable std::mutex mutex_;
  std::string connect_request_;
  std::string address_;
  std::optional<Listener> listener_;
};

// A connected loopback socket that is closed with this object.
class Socket {
 public:
  explicit Socket(std::uint16_t port);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  void send(std::string_view bytes) const;
  [[nodiscard]] std::string read_to_end() const;

 private:
  int descriptor_;
};

}  // namespace podgc::test
