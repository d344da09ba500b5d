#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "http/connection.hpp"
#include "kube/credentials.hpp"
#include "kube/request_stats.hpp"

namespace podgc {

// Sends requests to one cluster. Failures are returned in the Response, never thrown.
class Client {
 public:
  struct Options {
    // A dedicated connection, for a request that must not queue or may be cancelled. Null: use the pool.
    Connection* connection = nullptr;
    BodySink* sink = nullptr;
    // Called after connecting, immediately before the write. Returning false cancels the request.
    std::function<bool()> may_send;
  };

  // Throws if the kubeconfig is invalid.
  Client(asio::io_context& io, KubeconfigOptions options, Health& health,
         Duration plugin_timeout = Credentials::get_default_plugin_timeout())
      : io_(io), credentials_(io, std::move(options), health, plugin_timeout) {}

  // The pool is unbounded: callers limit their in-flight requests.
  [[nodiscard]] Task<Response> send(Request request, Options options);
  [[nodiscard]] Response send_and_wait(Request request) {
    return run_until_complete(io_, send(std::move(request), {}));
  }

  [[nodiscard]] const Credentials& credentials() const { return credentials_; }
  void collect_metrics(MetricList& metrics) const;

 private:
  [[nodiscard]] Task<Response> send_on_connection(Connection& connection, const Request& request,
                                                  const Options& options);

  asio::io_context& io_;
  Credentials credentials_;
  std::vector<std::unique_ptr<Connection>> idle_;
  RequestStats stats_;
};

}  // namespace podgc
