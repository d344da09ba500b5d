#pragma once

#include "config/fields.hpp"
#include "config/settings.hpp"

namespace podgc {

// A config key. The parser, the flags, their help, the reload check and format_policy are all derived from
// get_options(). The default is the value in Settings{}.
struct Option : ConfigField<Settings> {
  enum class ReloadMode : std::uint8_t { Policy, OnReload, OnRestart };
  // Each command accepts the flags of a subset of these groups.
  enum class Group : std::uint8_t { Cluster, Policy, Deleting, Serving };

  struct Flag {
    std::string_view names;  // empty: the option has no flag
    std::string_view value;  // placeholder; empty for a boolean flag
    Group group = Group::Policy;
  };

  ReloadMode reload_mode;
  Flag flag;
  std::string_view help;

  // In config syntax; empty if there is no default.
  [[nodiscard]] std::string format_default() const;
  // Throws Error.
  void set(Settings& settings, const std::string& flag_value) const {
    read({.kind = Yaml::Kind::Scalar, .scalar = flag_value}, settings);
  }
};

[[nodiscard]] std::span<const Option> get_options();

// Throws an Error that starts with "FILE:LINE:". Relative paths are resolved against the directory of `file`.
[[nodiscard]] Settings parse_config(std::string_view text, const Path& file);
// Returns the first key that differs and requires a restart, or nullopt.
[[nodiscard]] std::optional<std::string_view> find_restart_key(const Settings& running,
                                                               const Settings& desired);
// Canonical YAML for `policy`, and its hash. Neither depends on the formatting of the config file.
[[nodiscard]] std::string format_policy(const Policy& policy);
[[nodiscard]] std::uint32_t hash_policy(const Policy& policy);
// "threshold 10000, minAge 1m, 2 rules"
[[nodiscard]] std::string summarize_policy(const Policy& policy);

// "1000 (from kube-controller-manager's flags)"
[[nodiscard]] std::string describe_built_in_threshold(const Policy& policy);

// Throws Error.
[[nodiscard]] std::string parse_namespace(std::string_view text);
}  // namespace podgc
