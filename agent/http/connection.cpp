#include "http/connection.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>
#include <poll.h>

#include "base/abseil.hpp"
#include "base/beast.hpp"
#include "base/gzip.hpp"
#include "base/text.hpp"
#include "http/dialer.hpp"

namespace podgc {
namespace {

namespace http = boost::beast::http;
using asio::ip::tcp;
using HttpRequest = http::request<http::string_body>;
// Unlike string_body, this body does not preallocate Content-Length bytes.
using HttpParser = http::response_parser<http::basic_dynamic_body<boost::beast::flat_buffer>>;

constexpr Duration kConnectTimeout = 10s;
// The server closes an idle connection after 90 s, and a request must not race with that.
constexpr Duration kIdleTimeout = 60s;
constexpr Duration kMaxRetryAfter = 60s;
// A LIST response arrives in thousands of small writes; a wakeup for each would cost as much as decoding.
constexpr Duration kListCoalesceDelay = 4ms;
// Slightly more than one TLS record. Beast reads at most its buffer's capacity.
constexpr std::size_t kReadBytes = 17 << 10;
// Each object is its own TLS record; one event loop iteration per record would cost more than decoding.
constexpr std::size_t kBatchBytes = 48 << 10;
constexpr std::size_t kMaxBodyBytes = 16 << 20;
constexpr std::uint32_t kMaxHeaderBytes = 64 << 10;

Response parse_response_header(const http::response_header<>& header, Instant sent_at) {
  const std::string_view location = header[http::field::location];
  const auto retry_after = parse_number<std::uint32_t>(header[http::field::retry_after]);
  return {.code = static_cast<int>(header.result_int()),
          .date = parse_http_date(header[http::field::date]),
          .sent_at = sent_at,
          .retry_after = std::min<Duration>(std::chrono::seconds(retry_after.value_or(0)), kMaxRetryAfter),
          .location = std::string(location.substr(0, location.find_first_of("?#")))};
}

}  // namespace

class Connection::State : public std::enable_shared_from_this<State> {
 public:
  explicit State(asio::io_context& io) : io_(io), socket_(io), deadline_timer_(io) {}

  Task<> open(std::shared_ptr<const TransportConfig> transport) {
    if (transport == transport_ && is_reusable()) co_return;
    close();
    tls_.reset();
    buffer_.clear();
    buffer_.reserve(kReadBytes);
    transport_ = std::move(transport);

    const Instant request_deadline = deadline_;
    set_deadline(std::min(request_deadline, BootClock::now() + kConnectTimeout));
    const Url& peer = transport_->proxy ? *transport_->proxy : transport_->server;
    const auto dialer = std::make_shared<Dialer>(io_);
    dialer_ = dialer;
    socket_ = co_await dialer->connect(peer);
    socket_.non_blocking(true);
    if (transport_->proxy) co_await open_tunnel(*transport_->proxy);
    if (transport_->server.tls) co_await perform_handshake();
    idle_since_ = BootClock::now();
    set_deadline(request_deadline);
  }

  Task<Response> exchange(const Request& request, const StringPairs& headers, BodySink* sink) {
    const HttpRequest message = build_request(request, headers);
    if (tls_) co_return co_await round_trip(*tls_, message, request.verb, sink);
    co_return co_await round_trip(socket_, message, request.verb, sink);
  }

  void set_deadline(Instant deadline) {
    deadline_ = deadline;
    deadline_timer_.expires_at(deadline);
    if (deadline == kNever) return;
    deadline_timer_.async_wait([weak = weak_from_this()](ErrorCode /*cancelled*/) {
      if (const auto self = weak.lock(); self && self->is_past_deadline()) self->close();
    });
  }

  [[nodiscard]] bool is_past_deadline() const { return BootClock::now() >= deadline_; }

  void close() {
    close_socket(socket_);
    if (const auto dialer = dialer_.lock()) dialer->cancel();
  }

 private:
  bool is_reusable() {
    pollfd hangup{.fd = socket_.native_handle(), .events = POLLRDHUP};
    return socket_.is_open() && BootClock::now() - idle_since_ < kIdleTimeout && poll(&hangup, 1, 0) == 0;
  }

  Task<> open_tunnel(const Url& proxy) {
    HttpRequest request(http::verb::connect, transport_->server.authority(), 11);
    request.set(http::field::host, transport_->server.authority());
    if (!proxy.user_and_password.empty()) {
      request.set(http::field::proxy_authorization, "Basic " + absl::Base64Escape(proxy.user_and_password));
    }
    co_await http::async_write(socket_, request, kThrowing);
    HttpParser parser;
    parser.skip(true);
    co_await http::async_read_header(socket_, buffer_, parser, kThrowing);
    if (parser.get().result_int() != 200) {
      throw std::runtime_error(
          std::format("proxy {} returned HTTP {}", proxy.authority(), parser.get().result_int()));
    }
  }

  Task<> perform_handshake() {
    auto& tls = tls_.emplace(socket_, *transport_->tls.context);
    SSL* const ssl = tls.native_handle();
    const std::string& name =
        transport_->tls_server_name.empty() ? transport_->server.host : transport_->tls_server_name;
    // An IP address is checked against IP SANs, and is not sent as SNI.
    X509_VERIFY_PARAM* const verify_params = SSL_get0_param(ssl);
    X509_VERIFY_PARAM_set_hostflags(
        verify_params, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (X509_VERIFY_PARAM_set1_ip_asc(verify_params, name.c_str()) != 1 &&
        (SSL_set1_host(ssl, name.c_str()) != 1 || SSL_set_tlsext_host_name(ssl, name.c_str()) != 1)) {
      throw std::runtime_error(std::format("\"{}\" cannot be a TLS server name", name));
    }
    const auto [error] = co_await tls.async_handshake(asio::ssl::stream_base::client, kReturning);
    if (const long verify_result = SSL_get_verify_result(ssl);
        error && transport_->settings.verify && verify_result != X509_V_OK) {
      throw CertificateError(std::format("server certificate is not trusted for {}: {}", name,
                                         X509_verify_cert_error_string(verify_result)));
    }
    if (error) throw boost::system::system_error(error);
  }

  [[nodiscard]] HttpRequest build_request(const Request& request, const StringPairs& headers) const {
    HttpRequest message(http::string_to_verb(to_string(request.method)),
                        transport_->server.path_prefix + request.target, 11, request.body);
    message.set(http::field::host, transport_->server.authority());
    message.set(http::field::user_agent, "podgc/" PODGC_VERSION);
    message.set(http::field::accept, request.accept);
    if (request.compressed) message.set(http::field::accept_encoding, "gzip");
    if (!request.body.empty()) message.set(http::field::content_type, request.content_type);
    for (const auto& [name, value] : headers) message.insert(name, value);
    message.prepare_payload();
    return message;
  }

  template <class Stream>
  Task<Response> round_trip(Stream& stream, const HttpRequest& request, Verb verb, BodySink* sink) {
    const Instant sent_at = BootClock::now();
    co_await http::async_write(stream, request, kThrowing);

    Response response;
    HttpParser parser;
    parser.header_limit(kMaxHeaderBytes);
    parser.body_limit(UINT64_MAX);
    const auto on_body_bytes = [&](std::string_view bytes) {
      if (sink != nullptr && response.ok()) return sink->on_body(bytes);
      if (response.body.size() > kMaxBodyBytes) throw Error("the response body is larger than 16 MiB");
      response.body += bytes;
    };
    co_await http::async_read_header(stream, buffer_, parser, kThrowing);
    response = parse_response_header(parser.get().base(), sent_at);
    std::optional<Gunzip> gunzip;
    if (parser.get()[http::field::content_encoding] == "gzip") gunzip.emplace();
    if (sink != nullptr && response.ok()) sink->on_head(response);

    // Feeds the parser directly, as async_read would delay watch events.
    parser.eager(true);
    ErrorCode read_error;
    const auto has_read_failed = [&] { return read_error && read_error != asio::error::would_block; };
    while (!parser.is_done()) {
      parse_buffer(parser, [&](std::string_view bytes) {
        gunzip ? gunzip->feed(bytes, on_body_bytes) : on_body_bytes(bytes);
      });
      if (parser.is_done()) break;
      if (has_read_failed()) throw boost::system::system_error(read_error);
      if (read_error && verb == Verb::List) co_await Timer(io_, kListCoalesceDelay).async_wait(kThrowing);
      buffer_.commit(co_await stream.async_read_some(buffer_.prepare(kReadBytes), kThrowing));
      if (sink != nullptr) read_error = read_available(stream);
    }
    idle_since_ = BootClock::now();
    if (!parser.keep_alive() || buffer_.size() > 0 || has_read_failed()) close();
    co_return response;
  }

  void parse_buffer(HttpParser& parser, const auto& on_body_bytes) {
    ErrorCode error;
    if (buffer_.size() > 0) buffer_.consume(parser.put(buffer_.data(), error));
    auto& body = parser.get().body();
    if (body.size() > 0) on_body_bytes({static_cast<const char*>(body.data().data()), body.size()});
    body.clear();
    if (error && error != http::error::need_more) throw boost::system::system_error(error);
    if (buffer_.size() > kMaxHeaderBytes) throw Error("a chunk header is larger than 64 KiB");
  }

  // Returns would_block if the socket was drained.
  ErrorCode read_available(auto& stream) {
    ErrorCode error;
    while (!error && buffer_.size() < kBatchBytes)
      buffer_.commit(stream.read_some(buffer_.prepare(kBatchBytes - buffer_.size()), error));
    return error;
  }

  asio::io_context& io_;
  std::shared_ptr<const TransportConfig> transport_;
  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  boost::beast::flat_buffer buffer_;
  std::weak_ptr<Dialer> dialer_;
  Timer deadline_timer_;
  Instant deadline_ = kNever;
  Instant idle_since_;
};

Connection::Connection(asio::io_context& io) : state_(std::make_shared<State>(io)) {}
Connection::~Connection() = default;

Task<> Connection::open(std::shared_ptr<const TransportConfig> transport) {
  is_cancelled_ = false;
  return state_->open(std::move(transport));
}

Task<Response> Connection::exchange(const Request& request, const StringPairs& headers, BodySink* sink) {
  return state_->exchange(request, headers, sink);
}

void Connection::set_deadline(Instant deadline) {
  state_->set_deadline(deadline);
}

bool Connection::is_past_deadline() const {
  return state_->is_past_deadline();
}

void Connection::close() {
  state_->close();
}

}  // namespace podgc
