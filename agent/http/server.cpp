#include "http/server.hpp"

#include <list>
#include <thread>

#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>

#include "base/async.hpp"
#include "base/beast.hpp"
#include "base/error.hpp"
#include "base/listen_address.hpp"
#include "base/text.hpp"
#include "http/tls.hpp"
#include "http/url.hpp"

namespace podgc {
namespace {

namespace http = boost::beast::http;
namespace ssl = asio::ssl;
using asio::ip::tcp;
using BeastResponse = http::response<http::string_body>;

constexpr std::size_t kMaxConnections = 32;
constexpr std::uint32_t kMaxRequestBytes = 8 << 10;
constexpr Duration kReadTimeout = 5s;
constexpr Duration kWriteTimeout = 10s;
constexpr Duration kSecretsReloadInterval = 5s;

// The address [::] listens dual-stack, or on IPv4 if the kernel has no IPv6.
tcp::acceptor open_acceptor(asio::io_context& io, const tcp::endpoint& endpoint) {
  if (endpoint.address() != asio::ip::address_v6::any()) return {io, endpoint};
  tcp::acceptor acceptor(io);
  if (ErrorCode error; acceptor.open(tcp::v6(), error)) return {io, {tcp::v4(), endpoint.port()}};
  acceptor.set_option(asio::ip::v6_only(false));
  acceptor.set_option(tcp::acceptor::reuse_address(true));
  acceptor.bind(endpoint);
  acceptor.listen();
  return acceptor;
}

struct Secrets {
  std::shared_ptr<ssl::context> tls;
  std::string token;
};

Secrets read_secrets(const ServerOptions& options) {
  Secrets secrets;
  if (!options.token_file.empty()) secrets.token = read_token_file(options.token_file);
  if (!options.certificate_file.empty())
    secrets.tls = make_server_tls(options.certificate_file, options.key_file);
  return secrets;
}

bool has_bearer_token(std::string_view header, std::string_view token) {
  constexpr std::string_view kScheme = "Bearer ";
  return header.size() == kScheme.size() + token.size() &&
         equal_ignoring_case(header.substr(0, kScheme.size()), kScheme) &&
         CRYPTO_memcmp(&header[kScheme.size()], token.data(), token.size()) == 0;
}

BeastResponse make_text_response(http::status status, std::string body = {}) {
  if (body.empty()) body = std::format("{}\n", std::string_view(http::obsolete_reason(status)));
  BeastResponse response(status, 11, std::move(body));
  response.set(http::field::content_type, "text/plain; version=0.0.4; charset=utf-8");
  if (status == http::status::unauthorized) response.set(http::field::www_authenticate, "Bearer");
  if (status == http::status::method_not_allowed) response.set(http::field::allow, "GET, HEAD");
  // One request per connection: scrapes are seconds apart, and idle clients would use up kMaxConnections.
  response.keep_alive(false);
  response.prepare_payload();
  return response;
}

}  // namespace

class HttpServer::Server {
 public:
  Server(ServerOptions options, std::vector<HttpRoute> routes)
      : options_(std::move(options)), routes_(std::move(routes)), secrets_(read_secrets(options_)) {
    try {
      acceptor_ = open_acceptor(io_, parse_listen_address(options_.listen));
    } catch (const boost::system::system_error& error) {
      throw Error("cannot listen on {}: {}", options_.listen, error.code().message());
    }
    const tcp::endpoint bound = acceptor_.local_endpoint();
    url_ = Url{.tls = secrets_.tls != nullptr,
               .host = bound.address().to_string(),
               .port = std::to_string(bound.port())}
               .url();
    spawn(io_, accept_connections());
    thread_ = std::jthread([this] { io_.run(); });
  }
  ~Server() { io_.stop(); }

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  struct ClientConnection {
    tcp::socket socket;
    Timer deadline;
    bool has_response = false;
  };

  Task<> accept_connections() {
    while (true) {
      tcp::socket socket(io_);
      const auto [error] = co_await acceptor_.async_accept(socket, kReturning);
      if (error) {  // Probably out of file descriptors, so back off.
        co_await Timer(io_, 100ms).async_wait(kThrowing);
        continue;
      }
      evict_connection_if_full();
      const auto connection =
          std::make_shared<ClientConnection>(ClientConnection{std::move(socket), Timer(io_)});
      connections_.push_back(connection);
      asio::co_spawn(io_, serve_connection(connection), asio::detached);
    }
  }

  // Evicts the oldest idle connection. Rejecting the new one would let idle clients lock Prometheus out.
  void evict_connection_if_full() {
    connections_.remove_if([](const auto& connection) { return connection.expired(); });
    if (connections_.size() < kMaxConnections) return;
    auto victim = std::ranges::find_if(
        connections_, [](const auto& connection) { return !connection.lock()->has_response; });
    if (victim == connections_.end()) victim = connections_.begin();
    close_socket(victim->lock()->socket);
    connections_.erase(victim);
  }

  static void set_timeout(const std::shared_ptr<ClientConnection>& connection, Duration timeout) {
    connection->deadline.expires_after(timeout);
    connection->deadline.async_wait([weak = std::weak_ptr(connection)](ErrorCode cancelled) {
      if (const auto expired_connection = weak.lock(); expired_connection && !cancelled)
        close_socket(expired_connection->socket);
    });
  }

  Task<> serve_connection(std::shared_ptr<ClientConnection> connection) {
    refresh_secrets();
    set_timeout(connection, kReadTimeout);
    if (const auto context = secrets_.tls) {
      ssl::stream<tcp::socket&> stream(connection->socket, *context);
      co_await stream.async_handshake(ssl::stream_base::server, kThrowing);
      co_await handle_request(stream, connection);
      co_await stream.async_shutdown(kThrowing);
    } else {
      co_await handle_request(connection->socket, connection);
    }
  }

  template <class Stream>
  Task<> handle_request(Stream& stream, const std::shared_ptr<ClientConnection>& connection) {
    boost::beast::flat_buffer buffer(std::size_t{2} * kMaxRequestBytes);
    http::request_parser<http::empty_body> parser;
    parser.header_limit(kMaxRequestBytes);
    const auto [error, size] = co_await http::async_read_header(stream, buffer, parser, kReturning);
    BeastResponse response = make_text_response(http::status::bad_request);
    if (error == http::error::header_limit)
      response = make_text_response(http::status::request_header_fields_too_large);
    if (!error)
      response = parser.is_done() ? route_request(parser.get())
                                  : make_text_response(http::status::payload_too_large);
    if (!error && parser.get().method() == http::verb::head) response.body().clear();
    connection->has_response = true;
    set_timeout(connection, kWriteTimeout);
    co_await http::async_write(stream, response, kThrowing);
  }

  BeastResponse route_request(const http::request_header<>& request) {
    using enum http::status;
    if (request.method() != http::verb::get && request.method() != http::verb::head)
      return make_text_response(method_not_allowed);
    const std::string_view path = request.target().substr(0, request.target().find('?'));
    const auto route = std::ranges::find(routes_, path, &HttpRoute::path);
    if (route == routes_.end()) return make_text_response(not_found);
    if (route->requires_token && !secrets_.token.empty() &&
        !has_bearer_token(request[http::field::authorization], secrets_.token))
      return make_text_response(unauthorized);
    auto [status, body] = route->handle();
    return make_text_response(http::int_to_status(status), std::move(body));
  }

  void refresh_secrets() {
    if (BootClock::now() - secrets_read_at_ < kSecretsReloadInterval) return;
    secrets_read_at_ = BootClock::now();
    try {
      secrets_ = read_secrets(options_);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): keep the old secrets during a rotation
    }
  }

  ServerOptions options_;
  std::vector<HttpRoute> routes_;
  Secrets secrets_;
  Instant secrets_read_at_ = BootClock::now();
  std::string url_;
  asio::io_context io_{1};
  tcp::acceptor acceptor_{io_};
  std::list<std::weak_ptr<ClientConnection>> connections_;  // oldest first
  std::jthread thread_;
};

void check_server_files(const ServerOptions& options) {
  read_secrets(options);
}

HttpServer::HttpServer(ServerOptions options, std::vector<HttpRoute> routes)
    : server_(std::make_unique<Server>(std::move(options), std::move(routes))) {}

HttpServer::~HttpServer() = default;

const std::string& HttpServer::get_url() const {
  return server_->url();
}

}  // namespace podgc
