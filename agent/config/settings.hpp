#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/log.hpp"
#include "base/options.hpp"
#include "policy/match.hpp"
#include "policy/policy.hpp"

namespace podgc {

// The config file's values, overridden by the flags.
struct Settings {
  Path file;  // empty: none was read
  Policy policy;
  PodFilter filter;                    // from a command's flags
  bool uses_stored_threshold = false;  // a command takes Policy::detected_threshold from podgc-state
  Duration rollout_delay = 30min;
  bool events = false;
  Rate rate;
  KubeconfigOptions kubeconfig;
  ServerOptions server;
  std::string system_namespace = "kube-system";
  bool leader_elect = true;
  bool history_enabled = true;
  bool history_to_stdout = false;
  LogFormat log_format = LogFormat::Text;
  HistoryOptions history;  // if directory is empty, get_default_history_directory() is used

  bool operator==(const Settings&) const = default;

  [[nodiscard]] std::string get_config_name() const {
    return file.empty() ? "built-in defaults" : file.string();
  }
  // Returns nullopt if the history is disabled. Throws Error if no directory can be determined.
  [[nodiscard]] std::optional<HistoryOptions> get_history_options() const;
};

// The flags that override the config file.
struct Overrides {
  Path config;
  std::map<std::string_view, std::string> values;  // by config key
  PodFilter filter;
};

// Without --config, reads /etc/podgc/podgc.yaml if it exists, so that the service's keep rules apply to a
// sweep on the same host. Throws Error.
[[nodiscard]] Settings load_settings(const Overrides& flags);
void apply_overrides(Settings& settings, const Overrides& flags);

// $STATE_DIRECTORY, else $XDG_STATE_HOME/podgc, else ~/.local/state/podgc; empty if none is set.
[[nodiscard]] Path get_default_history_directory();

}  // namespace podgc
