#pragma once

#include "base/log.hpp"
#include "cli/asio_driver.hpp"
#include "config/settings.hpp"

namespace podgc {

using PodCallback = std::function<void(const PodView&, const PodAttributes&)>;

// Discards log output; commands report errors themselves.
class SilentLog final : public Log {
 public:
  void write(Severity /*severity*/, std::string_view /*message*/) override {}
};

// A command's connection to the cluster. Unlike the daemon, it fails if the cache cannot sync.
class Session final : private Observer {
 public:
  // Throws Error if the kubeconfig is invalid.
  explicit Session(const Settings& settings) : client_(io_, settings.kubeconfig, health_) {}

  // Starts a Controller and blocks until it has synced. Throws Error.
  AsioDriver& sync(const DriverOptions& options);
  // Calls sync() in Mode::ReadOnly, and `on_pod`, if it is set, for each listed pod.
  const Planner& list_pods(const Settings& settings, std::string ns, PodCallback on_pod) {
    on_pod_ = std::move(on_pod);
    return sync({{.policy = settings.policy,
                  .filter = settings.filter,
                  .ns = std::move(ns),
                  .uses_stored_threshold = settings.uses_stored_threshold}})
        .get_controller()
        .get_planner();
  }

  [[nodiscard]] asio::io_context& get_io_context() { return io_; }
  [[nodiscard]] Client& get_client() { return client_; }
  [[nodiscard]] const Health& get_health() const { return health_; }
  [[nodiscard]] std::string get_cluster_name() const {
    return format_cluster_name(client_.credentials().get_rest_config());
  }

 private:
  void on_pod_changed(const PodChange& change) override {
    if (change.view != nullptr) on_pod_(*change.view, *change.pod.attributes);
  }

  PodCallback on_pod_;
  asio::io_context io_{1};
  SilentLog log_;
  Health health_{log_};
  Client client_;
  std::optional<AsioDriver> driver_;
};

}  // namespace podgc
