#include "config/settings.hpp"

#include "base/text.hpp"
#include "config/options.hpp"
#include "config/stored_policy.hpp"

namespace podgc {
namespace {

constexpr std::string_view kDefaultConfig = "/etc/podgc/podgc.yaml";

// Rejects an empty file: a full disk or a failed template would otherwise silently remove every keep rule.
Settings read_config(const Path& file) {
  const std::string text = read_small_file(file);
  if (trim(text).empty() && file != "/dev/null") {
    throw Error("{}: the file is empty; write {{}} to use the defaults", file.string());
  }
  Settings settings = parse_config(text, file);
  try {
    // A smaller file cannot exceed kMaxStoredPolicyBytes.
    if (text.size() > kMaxStoredPolicyBytes / 8)
      std::ignore = deserialize_policy(serialize_policy(settings.policy));
  } catch (const Error& error) {
    throw Error("{}: {}", file.string(), error.what());
  }
  return settings;
}

}  // namespace

void apply_overrides(Settings& settings, const Overrides& flags) {
  for (const Option& option : get_options()) {
    if (const auto flag = flags.values.find(option.key); flag != flags.values.end())
      option.set(settings, flag->second);
  }
  if (flags.values.contains("minAge")) settings.policy.controller_grace_period = settings.policy.min_age;
  settings.filter = flags.filter;
  if (flags.filter.replaces_limits()) settings.policy.node_rules = false;
}

Settings load_settings(const Overrides& flags) {
  Path file = flags.config;
  if (file.empty() && !is_absent(kDefaultConfig)) file = kDefaultConfig;
  Settings settings = file.empty() ? Settings{} : read_config(file);

  apply_overrides(settings, flags);
  if (settings.server.certificate_file.empty() != settings.server.key_file.empty()) {
    throw Error(
        "{}: tlsCertFile (--tls-cert-file) and tlsPrivateKeyFile (--tls-private-key-file) must be set "
        "together",
        settings.get_config_name());
  }
  if (settings.history_to_stdout && !settings.history_enabled &&
      (!flags.values.contains("history") || flags.values.contains("historyToStdout")))
    throw Error("{}: historyToStdout (--history-to-stdout) requires history: true",
                settings.get_config_name());
  return settings;
}

Path get_default_history_directory() {
  const std::string from_systemd = get_environment_variable("STATE_DIRECTORY");
  if (const auto directories = split(from_systemd, ':'); !directories.empty()) return directories.front();
  if (const Path state = get_environment_variable("XDG_STATE_HOME"); !state.empty()) return state / "podgc";
  const Path home = get_environment_variable("HOME");
  return home.empty() ? home : home / ".local/state/podgc";
}

std::optional<HistoryOptions> Settings::get_history_options() const {
  if (!history_enabled) return std::nullopt;
  HistoryOptions options = history;
  if (options.directory.empty()) options.directory = get_default_history_directory();
  if (options.directory.empty())
    throw Error("cannot determine the history directory: pass --history-dir or --no-history");
  return options;
}

}  // namespace podgc
