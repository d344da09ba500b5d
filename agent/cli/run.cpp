#include <csignal>

#include <boost/asio/ip/host_name.hpp>
#include <boost/asio/signal_set.hpp>
#include <unistd.h>

#include "cli/asio_driver.hpp"
#include "cli/commands.hpp"
#include "config/options.hpp"
#include "host/stream_log.hpp"
#include "host/systemd.hpp"
#include "metrics/counters.hpp"
#include "server/routes.hpp"

namespace podgc {
namespace {

constexpr Duration kPublishInterval = 100ms;

DriverOptions make_driver_options(const Settings& settings, bool dry_run) {
  DriverOptions options{.controller = {.mode = dry_run ? Mode::DryRun : Mode::Service,
                                       .policy = settings.policy,
                                       .rate = settings.rate}};
  if (dry_run) return options;
  options.controller.system_namespace = settings.system_namespace;
  options.controller.rollout.delay = settings.rollout_delay;
  options.history = settings.get_history_options();
  // The random suffix keeps a restarted agent from treating its predecessor's Lease as its own.
  if (settings.leader_elect) {
    options.controller.lease_identity =
        std::format("{}_{:08x}", asio::ip::host_name(), std::random_device()());
  }
  return options;
}

Task<Settings> reload_settings(Overrides flags) {
  std::error_code ignored;
  if (is_other(flags.config, ignored))
    throw Error("{}: cannot be reloaded because it is not a regular file", flags.config.string());
  co_return load_settings(flags);
}

// Runs the agent with signal handling, config reload, metrics and systemd notification.
class Daemon {
 public:
  Daemon(Overrides flags, bool dry_run)
      : flags_(std::move(flags)),
        dry_run_(dry_run),
        settings_(load_settings(flags_)),
        driver_(io_, client_, make_driver_options(settings_, dry_run_), log_, health_) {
    // If the default config file is deleted, a reload must fail instead of using the built-in defaults.
    flags_.config = settings_.file;
    controller_.add_observer(counters_);
    if (settings_.history_to_stdout && driver_.get_history_writer() != nullptr) print_records();
    controller_.set_events_enabled(settings_.events);
    publish();
    http_server_.emplace(settings_.server, make_routes(snapshots_));
  }

  void run() {
    const RestConfig& access = client_.credentials().get_rest_config();
    log_.info("podgc {}{}: config {}, cluster {}, serving {}", PODGC_VERSION, dry_run_ ? " (dry run)" : "",
              settings_.get_config_name(), format_cluster_name(access), http_server_->get_url());
    if (!access.tls.verify)
      log_.warning("insecure-skip-tls-verify is set: the API server's certificate is not checked");
    driver_.get_event_loop().on_idle = [this] {
      if (controller_.get_status().phase == ControllerPhase::Stopped) io_.stop();
      schedule_publish();
    };
    spawn(io_, reload_on_sighup());
    spawn(io_, stop_on_signal());
    spawn(io_, run_heartbeat());
    systemd_.notify("READY=1");
    io_.run();
    log_.flush();
    if (record_writer_) record_writer_->flush();
  }

 private:
  void print_records() {
    // Large enough for the records of one pod LIST.
    constexpr std::size_t kBufferBytes = 6 << 20;
    driver_.get_history_writer()->on_record =
        [&writer = record_writer_.emplace(STDOUT_FILENO, kBufferBytes)](std::string_view line) {
          writer.write(escape_control_characters(trim(line)) + '\n');
        };
  }

  Task<> stop_on_signal() {
    co_await stop_signals_.async_wait(kThrowing);
    log_.info("stopping");
    systemd_.notify("STOPPING=1");
    controller_.stop(BootClock::now());
    driver_.get_event_loop().wake();
  }

  Task<> run_heartbeat() {
    for (Timer timer(io_);; schedule_publish()) {
      timer.expires_after(kHeartbeat);
      co_await timer.async_wait(kThrowing);
    }
  }

  Task<> reload_on_sighup() {
    while (true) {
      co_await reload_signals_.async_wait(kThrowing);
      try {
        Task<Settings> reload_task = reload_settings(flags_);
        apply_settings(co_await asio::co_spawn(reload_pool_, std::move(reload_task), kThrowing));
      } catch (const Error& error) {
        ++failed_reload_count_;
        const std::string cause =
            std::format("reload failed; the previous config remains in effect: {}", error.what());
        // Log every failed reload; set_degraded logs only the first.
        if (health_.is_degraded(condition::kConfig)) log_.warning("{}", cause);
        health_.set_degraded(condition::kConfig, cause);
      }
      driver_.get_event_loop().wake();
    }
  }

  void apply_settings(Settings desired) {
    if (const auto key = find_restart_key(settings_, desired)) {
      throw Error("{}: changing {} requires a restart", desired.get_config_name(), *key);
    }
    settings_ = std::move(desired);
    ++reload_count_;
    controller_.reconfigure(settings_.policy, settings_.rate, settings_.rollout_delay, BootClock::now());
    controller_.set_events_enabled(settings_.events);
    health_.set_healthy(condition::kConfig);
    log_.info("reloaded {}", settings_.get_config_name());
  }

  void schedule_publish() {
    if (std::exchange(is_publish_pending_, true)) return;
    publish_timer_.expires_at(published_at_ + kPublishInterval);
    publish_timer_.async_wait([this](ErrorCode /*never_cancelled*/) { publish(); });
  }

  void publish() {
    is_publish_pending_ = false;
    published_at_ = BootClock::now();
    Snapshot& snapshot = snapshots_.get_write_slot();
    snapshot.taken_at = published_at_;
    snapshot.is_synced = controller_.is_healthy();
    snapshot.metrics = collect_metrics();
    counters_.get_pod_counts().expire(published_at_);
    counters_.get_pod_counts().copy_to(snapshot.namespaces);
    snapshots_.publish();
    if (std::string status = format_status(); status != status_) {
      status_ = std::move(status);
      systemd_.notify("STATUS=" + status_);
    }
  }

  [[nodiscard]] std::vector<prometheus::MetricFamily> collect_metrics() {
    MetricList metrics;
    counters_.collect_metrics(metrics);
    controller_.collect_metrics(metrics);
    health_.collect_metrics(metrics);
    client_.collect_metrics(metrics);
    if (driver_.get_history_writer() != nullptr) driver_.get_history_writer()->collect_metrics(metrics);
    Metric& reloads =
        metrics.add_counter("podgc_config_reloads_total", "Reloads of the config file, by result.");
    reloads.add({{"result", "success"}}, reload_count_);
    reloads.add({{"result", "failure"}}, failed_reload_count_);
    metrics.add_counter("podgc_log_dropped_lines_total", "Log lines dropped because the log was stalled.")
        .set(log_.get_dropped_count() + (record_writer_ ? record_writer_->get_dropped_count() : 0));
    metrics.add_gauge("podgc_build_info", "Always 1.").add({{"version", PODGC_VERSION}}, 1);
    return metrics.take_families();
  }

  [[nodiscard]] std::string format_status() {
    std::string_view role = controller_.get_status().is_leader ? "Leading" : "Standing by";
    if (dry_run_) role = "Dry run";
    std::string line =
        !controller_.is_healthy()
            ? "Syncing"
            : std::format("{}: {}, {} deleted", role,
                          format_count(controller_.get_planner().get_terminated_count(), "terminated pod"),
                          counters_.get_deleted_count());
    for (const auto& [reason, message] : controller_.get_gate().get_policy_blocks())
      line += std::format("; {}: {}", reason, message);
    for (const Health::State& state : health_.states()) {
      if (state.active) line += std::format("; {}: {}", state.name, state.latest_cause);
    }
    return escape_control_characters(line);
  }

  Overrides flags_;
  bool dry_run_;
  Settings settings_;
  asio::io_context io_{1};
  asio::signal_set stop_signals_{io_, SIGTERM, SIGINT};
  asio::signal_set reload_signals_{io_, SIGHUP};
  StreamLog log_{STDERR_FILENO, settings_.log_format};
  std::optional<LineWriter> record_writer_;
  Health health_{log_};
  Client client_{io_, settings_.kubeconfig, health_};
  AsioDriver driver_;
  Controller& controller_ = driver_.get_controller();
  Counters counters_{controller_.get_planner().now()};
  Systemd systemd_{io_};
  TripleBuffer<Snapshot> snapshots_;
  std::optional<HttpServer> http_server_;
  Timer publish_timer_{io_};
  Instant published_at_;
  bool is_publish_pending_ = false;
  std::string status_;
  std::uint64_t reload_count_ = 0;
  std::uint64_t failed_reload_count_ = 0;
  asio::thread_pool reload_pool_{1};
};

}  // namespace

Exit run_command(const Arguments& arguments) {
  std::signal(SIGPIPE, SIG_IGN);
  Daemon daemon(arguments.overrides, arguments.dry_run);
  daemon.run();
  exit_now(Exit::Ok);
}

}  // namespace podgc
