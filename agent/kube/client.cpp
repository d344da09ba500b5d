#include "kube/client.hpp"

namespace podgc {

Task<Response> Client::send(Request request, Options options) {
  constexpr std::size_t kMaxIdleConnections = 32;
  std::unique_ptr<Connection> pooled;
  if (options.connection == nullptr) {
    if (idle_.empty()) idle_.push_back(std::make_unique<Connection>(io_));
    pooled = std::move(idle_.back());
    idle_.pop_back();
  }
  Connection& connection = pooled ? *pooled : *options.connection;

  const Instant started_at = BootClock::now();
  Response response = co_await send_on_connection(connection, request, options);
  connection.set_deadline(kNever);
  if (pooled && idle_.size() < kMaxIdleConnections) idle_.push_back(std::move(pooled));

  if (response.date) credentials_.on_date(*response.date);
  if (response.transport_error != TransportError::Cancelled)
    stats_.add(request.verb, response, BootClock::now() - started_at);
  co_return response;
}

void Client::collect_metrics(MetricList& metrics) const {
  stats_.collect_metrics(metrics);
  Metric& expiry = metrics.add_gauge("podgc_client_certificate_expiry_timestamp_seconds",
                                     "When the client certificate expires.");
  if (const auto time = credentials_.get_certificate_expiry()) expiry.set(time->time_since_epoch().count());
}

Task<Response> Client::send_on_connection(Connection& connection, const Request& request,
                                          const Options& options) {
  std::shared_ptr<const Identity> identity;
  try {
    identity = co_await credentials_.get_identity();
  } catch (const Error& error) {
    co_return Response::make_failure(TransportError::Credentials, error.what());
  }

  bool is_connected = false;
  const auto make_transport_failure = [&](std::string_view cause) {
    if (connection.is_cancelled()) return Response::make_failure(TransportError::Cancelled, "cancelled");
    const bool is_timed_out = connection.is_past_deadline();
    // The kubeconfig may have a renewed certificate or CA.
    if (!is_timed_out) credentials_.on_rejected(*identity, false);
    const std::string url = identity->transport->server.url();
    if (is_timed_out && is_connected) {
      return Response::make_failure(TransportError::Timeout,
                                    std::format("{} {}{}: timeout after {}", to_string(request.method), url,
                                                request.target, format_exact_duration(request.timeout)));
    }
    return Response::make_failure(TransportError::Network,
                                  std::format("{}: {}", url, is_timed_out ? "connection timeout" : cause));
  };
  Response response;
  try {
    connection.set_deadline(BootClock::now() + request.timeout);
    co_await connection.open(identity->transport);
    is_connected = true;
    if (options.may_send && !options.may_send())
      co_return Response::make_failure(TransportError::Cancelled, "not sent");
    response = co_await connection.exchange(request, identity->headers, options.sink);
  } catch (const Error& error) {
    response = Response::make_failure(TransportError::Malformed, error.what());
  } catch (const boost::system::system_error& error) {
    response = make_transport_failure(error.code().message());
  } catch (const CertificateError& error) {
    response = make_transport_failure(error.what());
    if (response.transport_error == TransportError::Network)
      response.transport_error = TransportError::UntrustedCertificate;
  } catch (const std::runtime_error& error) {
    response = make_transport_failure(error.what());
  }
  if (response.has_code(401)) credentials_.on_rejected(*identity, true);
  if (response.transport_error != TransportError::None) connection.close();
  co_return response;
}

}  // namespace podgc
