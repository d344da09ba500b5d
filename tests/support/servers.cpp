#include "support/servers.hpp"

#include <array>
#include <csignal>
#include <deque>
#include <list>
#include <sstream>
#include <thread>

#include <arpa/inet.h>
#include <boost/asio/ssl/context.hpp>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include "base/backoff.hpp"
#include "base/beast.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "http/tls.hpp"
#include "support/files.hpp"

namespace podgc::test {
namespace {

namespace http = boost::beast::http;
using ReadBuffer = std::array<char, 64 << 10>;

void set_no_delay(int socket) {
  const int on = 1;
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

bool send_all(int socket, std::string_view bytes) {
  return ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

std::string_view receive(int socket, ReadBuffer& buffer) {
  return {buffer.data(),
          static_cast<std::size_t>(std::max<ssize_t>(recv(socket, buffer.data(), buffer.size(), 0), 0))};
}

std::string serialize_header(const auto& header) {
  std::ostringstream text;
  text << header;
  return std::move(text).str();
}

// Reads requests from one connection, with or without TLS.
class RequestReader {
 public:
  RequestReader(int socket, SSL_CTX* tls) : socket_(socket), ssl_(tls != nullptr ? SSL_new(tls) : nullptr) {
    if (!ssl_) return;
    SSL_set_fd(ssl_.get(), socket);
    SSL_set_accept_state(ssl_.get());
  }

  std::optional<Exchange> read_request() {
    http::request_parser<http::string_body> parser;
    parser.eager(true);
    for (boost::system::error_code error; !parser.is_done();) {
      if ((input_.empty() || error == http::error::need_more) && !read_more()) return std::nullopt;
      input_.erase(0, parser.put(boost::asio::buffer(input_), error));
      if (error && error != http::error::need_more) return std::nullopt;
    }
    const auto& request = parser.get();
    return Exchange{.method = request.method_string(),
                    .target = request.target(),
                    .head = serialize_header(request.base()),
                    .body = request.body(),
                    .write = [this](std::string_view bytes) { return write(bytes); },
                    .hang =
                        [this] {
                          while (read_more()) input_.clear();
                        }};
  }

 private:
  bool read_more() {
    ReadBuffer buffer;
    std::size_t size = 0;
    if (ssl_) SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &size);
    const std::string_view bytes = ssl_ ? std::string_view(buffer.data(), size) : receive(socket_, buffer);
    input_ += bytes;
    return !bytes.empty();
  }

  bool write(std::string_view bytes) {
    std::size_t size = 0;
    return ssl_ ? SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &size) == 1 : send_all(socket_, bytes);
  }

  int socket_;
  std::unique_ptr<SSL, FreeWith<&SSL_free>> ssl_;
  std::string input_;
};

std::function<void(int)> make_http_handler(const std::optional<KeyPair>& tls,
                                           std::function<void(const Exchange&)> handler) {
  const TempDirectory files;
  const auto context =
      tls ? make_server_tls(files.write("crt", tls->certificate), files.write("key", tls->key)) : nullptr;
  return [context, handler = std::move(handler)](int socket) {
    RequestReader reader(socket, context ? context->native_handle() : nullptr);
    while (const auto exchange = reader.read_request()) handler(*exchange);
  };
}

http::response<http::empty_body> make_response(int code) {
  http::response<http::empty_body> response(static_cast<http::status>(code), 11);
  response.set(http::field::date,
               std::format("{:%a, %d %b %Y %T GMT}",
                           std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now())));
  return response;
}

}  // namespace

struct Listener::State {
  struct Connection {
    int socket;
    std::atomic<bool> done;
    std::jthread thread;
  };

  int socket = -1;
  std::uint16_t port = 0;
  std::mutex mutex;
  std::list<Connection> connections;
  std::jthread acceptor;

  void join_connections(bool all) {
    const std::scoped_lock lock(mutex);
    connections.remove_if([&](Connection& connection) {
      if (!all && !connection.done) return false;
      shutdown(connection.socket, SHUT_RDWR);
      connection.thread.join();
      close(connection.socket);
      return true;
    });
  }
};

Listener::Listener(const std::string& address, std::function<void(int)> serve)
    : state_(std::make_unique<State>()) {
  std::signal(SIGPIPE, SIG_IGN);  // OpenSSL writes without MSG_NOSIGNAL
  const bool is_ipv6 = address.contains(':');
  sockaddr_in ipv4_address{.sin_family = AF_INET};
  sockaddr_in6 ipv6_address{.sin6_family = AF_INET6};
  inet_pton(AF_INET, address.c_str(), &ipv4_address.sin_addr);
  inet_pton(AF_INET6, address.c_str(), &ipv6_address.sin6_addr);
  auto* const bound =
      is_ipv6 ? reinterpret_cast<sockaddr*>(&ipv6_address) : reinterpret_cast<sockaddr*>(&ipv4_address);
  socklen_t size = is_ipv6 ? sizeof ipv6_address : sizeof ipv4_address;
  State& state = *state_;
  state.socket = socket(bound->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (bind(state.socket, bound, size) != 0 || listen(state.socket, 256) != 0) throw_file_error(address);
  getsockname(state.socket, bound, &size);
  state.port = ntohs(is_ipv6 ? ipv6_address.sin6_port : ipv4_address.sin_port);

  state.acceptor = std::jthread([&state, serve = std::move(serve)] {
    for (int client = 0; (client = accept4(state.socket, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      set_no_delay(client);
      state.join_connections(false);
      const std::scoped_lock lock(state.mutex);
      State::Connection& connection = state.connections.emplace_back();
      connection.socket = client;
      connection.thread = std::jthread([&connection, serve] {
        serve(connection.socket);
        shutdown(connection.socket, SHUT_RDWR);
        connection.done = true;
      });
    }
  });
}

Listener::~Listener() {
  shutdown(state_->socket, SHUT_RDWR);
  state_->acceptor.join();
  close(state_->socket);
  close_all_connections();
  state_->join_connections(true);
}

std::uint16_t Listener::port() const {
  return state_->port;
}

void Listener::close_all_connections() {
  const std::scoped_lock lock(state_->mutex);
  for (const State::Connection& connection : state_->connections) shutdown(connection.socket, SHUT_RDWR);
}

void Exchange::response(int code, std::string_view content, KeyValue header) const {
  auto response = make_response(code);
  if (!header.key.empty()) response.set(header.key, header.value);
  response.content_length(content.size());
  write(serialize_header(response.base()).append(content));
}

void Exchange::begin_chunks() const {
  auto response = make_response(200);
  response.chunked(true);
  write(serialize_header(response.base()));
}

std::string encode_chunk(std::string_view content) {
  return boost::beast::buffers_to_string(http::make_chunk(boost::asio::buffer(content)));
}

FakeHttpServer::FakeHttpServer(const std::optional<KeyPair>& tls,
                               std::function<void(const Exchange&)> handler)
    : tls_(tls.has_value()), listener_("127.0.0.1", make_http_handler(tls, std::move(handler))) {}

std::string FakeHttpServer::url() const {
  return std::format("{}://127.0.0.1:{}", tls_ ? "https" : "http", listener_.port());
}

Proxy::Proxy(std::uint16_t target_port) : Proxy(target_port, Options()) {}

Proxy::Proxy(std::uint16_t target_port, const Options& options) : address_(options.address) {
  listener_.emplace(address_, [this, target_port, options](int client) {
    serve(client, target_port, options.http_connect);
  });
}

Proxy::~Proxy() {
  release();
}

std::string Proxy::url() const {
  return Url{.host = address_, .port = std::to_string(port())}.url();
}

std::string Proxy::get_connect_request() const {
  const std::scoped_lock lock(mutex_);
  return connect_request_;
}

void Proxy::serve(int client, std::uint16_t target_port, bool http_connect) {
  if (http_connect) {
    const auto request = RequestReader(client, nullptr).read_request();
    if (!request || request->method != "CONNECT") return;
    const std::scoped_lock lock(mutex_);
    connect_request_ = request->head;
    send_all(client, serialize_header(make_response(200).base()));
  }
  try {
    const Socket server(target_port);
    relay(client, server.descriptor(), connection_count_++);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the server is down, so the connection is closed
  }
}

void Proxy::hold_request(Random& random) {
  while ((holding_ = bytes_from_server_ >= hold_after_)) std::this_thread::sleep_for(5ms);
  std::this_thread::sleep_for(get_random_duration(request_delay_.first, request_delay_.second, random));
}

void Proxy::relay(int client, int server, int connection_index) {
  bool is_dropped = false;
  bool awaits_response = true;
  const auto is_dropping = [&] { return connection_index < drop_below_index_ || is_dropped; };
  ReadBuffer buffer;
  Random random(static_cast<Random::result_type>(connection_index + 1) * 7919);
  DelayedResponses delayed;
  while (true) {
    const bool is_server_closed = !delayed.empty() && delayed.back().second.empty();
    std::array<pollfd, 2> events{{{.fd = client, .events = POLLIN},
                                  {.fd = is_dropping() || is_server_closed ? -1 : server, .events = POLLIN}}};
    poll(events.data(), events.size(), delayed.empty() ? -1 : 5);
    if (events[0].revents != 0) {
      const std::string_view bytes = receive(client, buffer);
      awaits_response = true;
      hold_request(random);
      if (bytes.empty() || (!is_dropping() && !send_all(server, bytes))) return;
    }
    if (events[1].revents != 0 && !std::exchange(awaits_response, false) && drop_pending_.exchange(false))
      is_dropped = true;
    if (events[1].revents != 0 && !is_dropping())
      delayed.emplace_back(BootClock::now(), receive(server, buffer));
    if (!forward_due_responses(client, delayed)) return;
  }
}

bool Proxy::forward_due_responses(int client, DelayedResponses& delayed) {
  for (; !delayed.empty() && delayed.front().first + response_delay_.load() <= BootClock::now();
       delayed.pop_front()) {
    if (!forward_response(client, delayed.front().second)) return false;
  }
  return true;
}

bool Proxy::forward_response(int client, std::string_view bytes) {
  if (const std::int64_t rate = bits_per_second_; rate > 0)
    std::this_thread::sleep_for(Duration(8s) * std::ssize(bytes) / rate);
  bytes_from_server_ += std::ssize(bytes);
  const std::int64_t allowed = bytes_until_close_.fetch_sub(std::ssize(bytes));
  const bool should_close = allowed < std::ssize(bytes);
  if (should_close) bytes_until_close_ = INT64_MAX;
  return send_all(client, bytes.substr(0, static_cast<std::size_t>(allowed))) && !bytes.empty() &&
         !should_close;
}

Socket::Socket(std::uint16_t port) : descriptor_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (connect(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    close(descriptor_);
    throw Error("nothing listens on port {}", port);
  }
  set_no_delay(descriptor_);
}

Socket::~Socket() {
  close(descriptor_);
}

void Socket::send(std::string_view bytes) const {
  send_all(descriptor_, bytes);
}

std::string Socket::read_to_end() const {
  ReadBuffer buffer;
  std::string text;
  for (std::string_view bytes; !(bytes = receive(descriptor_, buffer)).empty();) text += bytes;
  return text;
}

}  // namespace podgc::test
