#pragma once

#include <memory>

#include "base/async.hpp"
#include "http/message.hpp"
#include "http/tls.hpp"
#include "http/url.hpp"

namespace podgc {

// Connection parameters. A connection is reused only with the same TransportConfig instance.
struct TransportConfig {
  Url server;
  std::string tls_server_name;
  std::optional<Url> proxy;
  TlsSettings settings;
  ClientTls tls;
};

// The server's certificate failed verification.
class CertificateError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// One keep-alive HTTP/1.1 connection to the API server, for one request at a time.
class Connection {
 public:
  explicit Connection(asio::io_context& io);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Connects, unless already connected with `transport`. Throws on failure.
  [[nodiscard]] Task<> open(std::shared_ptr<const TransportConfig> transport);
  // If `sink` is not null, it receives a 2xx response's body instead of Response::body. Throws on failure.
  [[nodiscard]] Task<Response> exchange(const Request& request, const StringPairs& headers, BodySink* sink);

  // Aborts the operation in progress at `deadline`.
  void set_deadline(Instant deadline);
  [[nodiscard]] bool is_past_deadline() const;
  void close();
  // Aborts the operation in progress and sets is_cancelled().
  void cancel() {
    is_cancelled_ = true;
    close();
  }
  [[nodiscard]] bool is_cancelled() const { return is_cancelled_; }

 private:
  class State;  // pimpl, as Beast's headers are slow to compile
  std::shared_ptr<State> state_;
  bool is_cancelled_ = false;
};

}  // namespace podgc
