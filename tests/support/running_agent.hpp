#pragma once

#include <functional>
#include <string>

#include "support/http_client.hpp"
#include "support/process.hpp"

namespace podgc::test {

// The built program, or $PODGC_PROGRAM.
[[nodiscard]] std::string get_program_path();

// The sum of a metric's samples whose labels contain `labels`, as in `cause="evicted"`. Throws if the
// scrape does not declare the metric.
[[nodiscard]] double sum_metric(std::string_view scrape, std::string_view name, std::string_view labels = {});

// `podgc run` with a config, a history directory and a port of its own. It has responded to /healthz when the
// constructor returns.
class RunningAgent {
 public:
  RunningAgent(const Path& kubeconfig, std::string_view config, const StringList& flags = {},
               const ProcessOptions& options = {});

  void wait_until_synced();
  void wait_for_log(std::string_view text, Duration timeout = 90s);
  void reload(std::string_view config);

  [[nodiscard]] std::string log() const { return process_.err(); }
  [[nodiscard]] std::string scrape() { return http_.call_or_throw(Method::Get, "/metrics"); }
  [[nodiscard]] double get_metric(std::string_view name, std::string_view labels = {}) {
    return sum_metric(scrape(), name, labels);
  }
  // Polls, because the metrics snapshot lags behind the state.
  [[nodiscard]] bool wait_for_metric(std::string_view name, std::string_view labels, double value);
  [[nodiscard]] bool wait_for_degraded_state(std::string_view state, bool degraded = true);
  // Waits until the only due pods are in the states too_young and refused.
  void wait_until_settled();

  [[nodiscard]] Process& process() { return process_; }
  [[nodiscard]] HttpClient& http() { return http_; }
  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] Path history_directory() const { return files_ / "history"; }
  [[nodiscard]] Path get_config_file() const { return files_ / "podgc.yaml"; }

 private:
  void wait_for(const std::function<bool()>& predicate, std::string_view description, Duration timeout = 90s);

  TempDirectory files_;
  std::uint16_t port_ = reserve_port();
  HttpClient http_;
  Process process_;
};

}  // namespace podgc::test
