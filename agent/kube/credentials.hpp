#pragma once

#include <future>
#include <memory>
#include <optional>

#include "base/async.hpp"
#include "base/health.hpp"
#include "http/connection.hpp"
#include "kube/exec_plugin.hpp"
#include "kube/kubeconfig.hpp"

namespace podgc {

struct Identity {
  std::shared_ptr<const TransportConfig> transport;
  StringPairs headers;
};

// Refreshes the Identity. Reloads the kubeconfig and its files every minute and after a rejection, and runs
// the exec plugin when its credential expires. Rejects a kubeconfig whose server has changed.
class Credentials {
 public:
  // Longer on a terminal, where the user may be logging in with a browser.
  [[nodiscard]] static Duration get_default_plugin_timeout();

  // Throws if the kubeconfig is invalid.
  Credentials(asio::io_context& io, KubeconfigOptions options, Health& health, Duration plugin_timeout);

  // Throws Error if the exec plugin provides no credential.
  [[nodiscard]] Task<std::shared_ptr<const Identity>> get_identity();
  // Call when a request with `get_identity` got HTTP 401 or a connection error.
  void on_rejected(const Identity& identity, bool is_unauthorized);
  // Expiry is checked against the server's clock, as the local clock may be wrong.
  void on_date(Timestamp date) { server_date_ = {date, BootClock::now()}; }

  [[nodiscard]] const RestConfig& get_rest_config() const { return config_; }
  // Returns nullopt with an exec plugin, which renews its own certificate.
  [[nodiscard]] std::optional<Timestamp> get_certificate_expiry() const {
    return config_.exec ? std::nullopt : identity_->transport->tls.certificate_expiry;
  }

 private:
  [[nodiscard]] bool should_run_plugin() const;
  [[nodiscard]] std::shared_ptr<const Identity> make_identity(const RestConfig& config) const;
  Task<> refresh();
  Task<RestConfig> reload_kubeconfig();

  asio::io_context& io_;
  KubeconfigOptions options_;
  Health& health_;
  Duration plugin_timeout_;
  RestConfig config_;
  ExecCredential plugin_credential_;
  std::shared_ptr<const Identity> identity_;
  std::optional<std::pair<Timestamp, Instant>> server_date_;
  std::string plugin_error_;
  bool is_pipe_;
  bool is_rejected_ = false;
  bool is_plugin_rejected_ = true;
  bool is_refreshing_ = false;
  Instant refreshed_at_;
  Timer refresh_done_;
  std::future<RestConfig> pending_load_;
  bool is_disk_stalled_ = false;
};

}  // namespace podgc
