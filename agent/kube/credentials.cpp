#include "kube/credentials.hpp"

#include <unistd.h>

namespace podgc {
namespace {

constexpr Duration kKubeconfigReloadInterval = 1min;
// Limits how often failing requests can run the plugin.
constexpr Duration kMinCredentialRefreshInterval = 1s;
// Prevents a credential from expiring while a request is in flight.
constexpr Duration kExpiryMargin = 5s;

constexpr Duration kKubeconfigReadTimeout = 1s;

}  // namespace

Credentials::Credentials(asio::io_context& io, KubeconfigOptions options, Health& health,
                         Duration plugin_timeout)
    : io_(io),
      options_(std::move(options)),
      health_(health),
      plugin_timeout_(plugin_timeout),
      config_(load_kubeconfig(options_)),
      is_pipe_(std::filesystem::is_other(config_.source)),
      refreshed_at_(config_.exec ? Instant{} : BootClock::now()),
      refresh_done_(io, kNever) {
  identity_ = make_identity(config_);
  // Pins the context, so that `kubectl config use-context` cannot switch a running agent to another cluster.
  options_.context = config_.context;
}

Duration Credentials::get_default_plugin_timeout() {
  return isatty(STDIN_FILENO) != 0 || isatty(STDERR_FILENO) != 0 ? Duration(1h) : 30s;
}

Task<std::shared_ptr<const Identity>> Credentials::get_identity() {
  const Duration age = BootClock::now() - refreshed_at_;
  const bool is_unusable = is_rejected_ || should_run_plugin();
  const Duration max_age = is_unusable ? kMinCredentialRefreshInterval : kKubeconfigReloadInterval;
  if (age >= max_age && !std::exchange(is_refreshing_, true)) spawn(io_, refresh());
  // A periodic reload blocks no request, so a stalled disk cannot cause the loss of the lease.
  if (is_unusable && is_refreshing_ && (should_run_plugin() || !is_disk_stalled_))
    co_await refresh_done_.async_wait(kReturning);
  if (should_run_plugin() && !plugin_error_.empty()) throw Error("{}", plugin_error_);
  co_return identity_;
}

void Credentials::on_rejected(const Identity& identity, bool is_unauthorized) {
  if (&identity != identity_.get()) return;
  is_rejected_ = true;
  is_plugin_rejected_ = is_plugin_rejected_ || is_unauthorized;
}

bool Credentials::should_run_plugin() const {
  if (!config_.exec) return false;
  if (is_plugin_rejected_) return true;
  if (!plugin_credential_.expiry || !server_date_) return false;
  const auto [date, seen_at] = *server_date_;
  return date + (BootClock::now() - seen_at) + kExpiryMargin >= *plugin_credential_.expiry;
}

Task<> Credentials::refresh() {
  std::string error_message;
  try {
    RestConfig new_config = co_await reload_kubeconfig();
    is_plugin_rejected_ = is_plugin_rejected_ || new_config.exec != config_.exec;
    identity_ = make_identity(new_config);
    config_ = std::move(new_config);
  } catch (const Error& error) {
    error_message = std::format("keeping the old credentials: {}", error.what());
  }
  plugin_error_.clear();
  try {
    if (should_run_plugin()) {
      plugin_credential_ = co_await run_exec_plugin(config_, plugin_timeout_);
      identity_ = make_identity(config_);
      is_plugin_rejected_ = false;
    }
  } catch (const Error& error) {
    plugin_credential_ = {};
    is_plugin_rejected_ = true;
    error_message = plugin_error_ = error.what();
  }
  error_message.empty() ? health_.set_healthy(condition::kCredentials)
                        : health_.set_degraded(condition::kCredentials, error_message);
  refreshed_at_ = BootClock::now();
  is_refreshing_ = is_rejected_ = false;
  refresh_done_.cancel();
}

Task<RestConfig> Credentials::reload_kubeconfig() {
  // A pipe, as from --kubeconfig <(...), can be read only once.
  if (is_pipe_) co_return config_;
  // Reads on a detached thread: requests wait for the result, and a stalled disk may block forever.
  if (!pending_load_.valid()) {
    std::packaged_task<RestConfig()> load([options = options_] { return load_kubeconfig(options); });
    pending_load_ = load.get_future();
    std::thread(std::move(load)).detach();
  }
  for (const Instant deadline = BootClock::now() + kKubeconfigReadTimeout;
       pending_load_.wait_for(0s) != std::future_status::ready;) {
    is_disk_stalled_ = BootClock::now() >= deadline;
    if (is_disk_stalled_)
      throw Error("{}: read timed out after {}", config_.source, format_duration(kKubeconfigReadTimeout));
    co_await Timer(io_, 5ms).async_wait(kThrowing);
  }
  is_disk_stalled_ = false;
  RestConfig new_config = std::exchange(pending_load_, {}).get();
  if (new_config.server != config_.server) {
    throw Error("{} now names another server, {}; restart to use it", new_config.source,
                new_config.server.url());
  }
  co_return new_config;
}

std::shared_ptr<const Identity> Credentials::make_identity(const RestConfig& config) const {
  Identity identity{.transport = identity_ ? identity_->transport : nullptr, .headers = config.impersonation};
  const std::string& token = config.exec ? plugin_credential_.token : config.token;
  if (!token.empty()) identity.headers.emplace_back("Authorization", "Bearer " + token);

  TransportConfig transport{config.server, config.tls_server_name, config.proxy, config.tls};
  if (config.exec) {
    transport.settings.certificate = plugin_credential_.certificate;
    transport.settings.key = plugin_credential_.key;
  }
  const TransportConfig* old = identity.transport.get();
  if (old == nullptr || std::tie(old->tls_server_name, old->proxy, old->settings) !=
                            std::tie(transport.tls_server_name, transport.proxy, transport.settings)) {
    try {
      if (transport.server.tls) transport.tls = make_client_tls(transport.settings);
    } catch (const Error& error) {
      throw Error("{}: {}", config.source, error.what());
    }
    identity.transport = std::make_shared<const TransportConfig>(std::move(transport));
  }
  return std::make_shared<const Identity>(std::move(identity));
}

}  // namespace podgc
