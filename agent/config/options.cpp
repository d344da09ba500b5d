#include "config/options.hpp"

#include <boost/crc.hpp>

#include "base/listen_address.hpp"
#include "config/rules.hpp"

namespace podgc {
namespace {

double parse_qps(std::string_view text) {
  const double rate = parse_number<double>(trim(text)).value_or(0);
  if (rate == -1 || (rate >= 0.01 && rate <= 1e9)) return rate;
  throw Error("\"{}\" is not a rate: expected pods per second, 0.01 or more, or -1 for no limit", text);
}

std::int64_t parse_burst(std::string_view text) {
  const std::int64_t burst = parse_number<std::int64_t>(trim(text)).value_or(0);
  if (burst < 1 || burst > 10'000'000) throw Error("\"{}\" is not a number of pods from 1 to 10000000", text);
  return burst;
}

std::uint64_t parse_size(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  const std::size_t digits = std::min(lower.find_first_not_of("0123456789"), lower.size());
  const std::string_view unit = trim(std::string_view(lower).substr(digits));
  const std::uint64_t count = parse_number<std::uint32_t>(lower.substr(0, digits)).value_or(0);
  if (count > 0 && (unit == "mi" || unit == "mib")) return count << 20U;
  if (count > 0 && (unit == "gi" || unit == "gib")) return count << 30U;
  throw Error("\"{}\" is not a size like 256Mi or 2Gi", text);
}

std::string validate_listen_address(std::string_view text) {
  std::ignore = parse_listen_address(trim(text));
  return std::string(trim(text));
}

Path read_path(const Yaml& value) {
  if (!value.file || value.text().empty()) return value.text();
  if (value.text().starts_with('~')) value.fail("~ is not expanded here; use an absolute path");
  return Path(*value.file).parent_path() / value.text();
}

constexpr Codec<double> kQps{read_with<parse_qps>, codec::format_plain};
constexpr Codec<std::int64_t> kBurst{read_with<parse_burst>, codec::format_plain};
constexpr Codec<std::uint64_t> kSize{
    read_with<parse_size>, [](const std::uint64_t& bytes) { return std::format("{}Mi", bytes >> 20U); }};
constexpr Codec<std::string> kAddress{read_with<validate_listen_address>, codec::format_quoted};
constexpr Codec<std::string> kNamespace{read_with<parse_namespace>, codec::format_quoted};
constexpr Codec<Path> kPath{read_path, [](const Path& path) { return quote_json(path.native()); }};

std::vector<Option> make_options() {
  using namespace codec;
  using S = Settings;
  using Group = Option::Group;
  constexpr auto kPolicy = Option::ReloadMode::Policy;
  constexpr auto kReload = Option::ReloadMode::OnReload;
  constexpr auto kRestart = Option::ReloadMode::OnRestart;
  // clang-format off: a row for each key
  return {
    {make_field<&S::policy, &Policy::threshold>("threshold", kInteger), kPolicy,
     {"--terminated-pod-gc-threshold", "N"}, "Maximum number of terminated pods; 0 is unlimited (10000, or 80% of the built-in threshold if that is less)"},
    {make_field<&S::policy, &Policy::configured_built_in_threshold>("builtInThreshold", kInteger), kPolicy,
       {}, "kube-controller-manager's threshold; 0 if disabled. Detected if unset"},
    {make_field<&S::policy, &Policy::min_age>("minAge", kDuration), kPolicy,
     {"--min-age", "DURATION"}, "Minimum time between a pod's termination and its deletion"},
    {make_field<&S::policy, &Policy::order>("order", kEnum<OrderBy>), kPolicy,
       {}, "Timestamp that orders deletions: created or finished"},
    {make_field<&S::policy, &Policy::delete_first>("deleteFirst", make_causes_codec()), kPolicy,
       {}, "Causes whose pods are deleted first"},
    {make_field<&S::policy, &Policy::honor_keep>("honorKeep", kBoolean), kPolicy,
       {}, "Let tenants keep pods with podgc/keep and podgc/ttl"},
    {make_field<&S::policy, &Policy::max_keep>("maxKeep", kDuration), kPolicy,
       {}, "Maximum time that podgc/keep, podgc/ttl or being needed retains a terminated pod"},
    {make_field<&S::policy, &Policy::wait_for_siblings>("waitForSiblings", kBoolean), kPolicy,
       {}, "Retain pods that their controller may still need"},
    {make_field<&S::policy, &Policy::controller_grace_period>("controllerGracePeriod", kDuration), kPolicy,
       {}, "Time allowed for a controller to process a terminated pod"},
      {make_field<&S::policy, &Policy::save_logs>("saveLogs", make_log_lines_codec()), kPolicy,
       {}, "Number of log lines to save per container of a failed pod"},
    {make_field<&S::policy, &Policy::rules>("rules", make_rules_codec()), kPolicy,
       {}, "Retention rules: which pods to keep, and for how long"},
    {make_field<&S::policy, &Policy::node_rules>("nodeRules", kBoolean), kPolicy,
     {"--node-rules"}, "Also delete orphaned, out-of-service and unscheduled pods"},
    {make_field<&S::rollout_delay>("brake", kDuration), kReload,
     {"--brake", "DURATION", Group::Serving}, "Delay before applying a policy that deletes many more pods; 0 disables it"},
      {make_field<&S::events>("events", kBoolean), kReload,
       {}, "Create Events that report the deletions in each namespace"},
    {make_field<&S::rate, &Rate::per_second>("kubeApiQps", kQps), kReload,
     {"--kube-api-qps", "RATE", Group::Deleting}, "Pods deleted per second; -1 is unlimited"},
    {make_field<&S::rate, &Rate::burst>("kubeApiBurst", kBurst), kReload,
     {"--kube-api-burst", "N", Group::Deleting}, "Maximum burst of deletions above --kube-api-qps"},
    {make_field<&S::kubeconfig, &KubeconfigOptions::file>("kubeconfig", kPath), kRestart,
     {"--kubeconfig", "FILE", Group::Cluster}, "Kubeconfig file (default: $KUBECONFIG, ~/.kube/config, in-cluster)"},
    {make_field<&S::kubeconfig, &KubeconfigOptions::context>("context", kText), kRestart,
     {"--context", "NAME", Group::Cluster}, "Kubeconfig context to use"},
    {make_field<&S::system_namespace>("homeNamespace", kNamespace), kRestart,
     {"--home-namespace", "NAME", Group::Cluster}, "Namespace of the Lease and the ConfigMap podgc-state"},
    {make_field<&S::leader_elect>("leaderElect", kBoolean), kRestart,
     {"--leader-elect", "", Group::Serving}, "Delete only while holding the Lease"},
    {make_field<&S::server, &ServerOptions::listen>("listen", kAddress), kRestart,
     {"--listen", "ADDRESS", Group::Serving}, "Listen address for /metrics, /healthz and /readyz"},
    {make_field<&S::server, &ServerOptions::certificate_file>("tlsCertFile", kPath), kRestart,
     {"--tls-cert-file", "FILE", Group::Serving}, "Serve TLS with this certificate"},
    {make_field<&S::server, &ServerOptions::key_file>("tlsPrivateKeyFile", kPath), kRestart,
     {"--tls-private-key-file", "FILE", Group::Serving}, "Private key of the TLS certificate"},
    {make_field<&S::server, &ServerOptions::token_file>("bearerTokenFile", kPath), kRestart,
     {"--bearer-token-file", "FILE", Group::Serving}, "Require the bearer token in this file for /metrics"},
      {make_field<&S::log_format>("logFormat", kEnum<LogFormat>), kRestart,
       {"--log-format", "text|json", Group::Serving}, "Format of the log on stderr"},
      {make_field<&S::history_to_stdout>("historyToStdout", kBoolean), kRestart,
       {"--history-to-stdout", "", Group::Serving}, "Also print history records, except saved logs, to stdout"},
    {make_field<&S::history_enabled>("history", kBoolean), kRestart,
     {"--history,!--no-history", "", Group::Deleting}, "Record abnormal terminations, and each pod before deleting it"},
    {make_field<&S::history, &HistoryOptions::directory>("historyDir", kPath), kRestart,
     {"--history-dir", "DIR", Group::Deleting}, "History directory (default: $STATE_DIRECTORY, $XDG_STATE_HOME/podgc)"},
    {make_field<&S::history, &HistoryOptions::max_bytes>("historyMaxSize", kSize), kRestart,
     {"--history-max-size", "SIZE", Group::Deleting}, "Maximum disk usage of the history"},
  };
  // clang-format on
}

}  // namespace

std::string parse_namespace(std::string_view text) {
  if (text.empty() || text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos)
    throw Error("\"{}\" is not a valid namespace name", text);
  return std::string(text);
}

std::string Option::format_default() const {
  std::string text = write(Settings{});
  std::erase(text, '"');
  return text;
}

std::span<const Option> get_options() {
  static const std::vector<Option> all = make_options();
  return all;
}

Settings parse_config(std::string_view text, const Path& file) {
  Settings settings{.file = file};
  read_fields(parse_yaml(text, file.string()), get_options(), settings);
  return settings;
}

std::optional<std::string_view> find_restart_key(const Settings& running, const Settings& desired) {
  for (const Option& option : get_options()) {
    if (option.reload_mode == Option::ReloadMode::OnRestart && option.write(running) != option.write(desired))
      return option.key;
  }
  return std::nullopt;
}

std::string format_policy(const Policy& policy) {
  const Settings settings{.policy = policy};
  std::string text;
  for (const Option& option : get_options()) {
    const std::string value = option.reload_mode == Option::ReloadMode::Policy ? option.write(settings) : "";
    if (!value.empty()) text += std::format("{}: {}\n", option.key, value);
  }
  return text;
}

std::string summarize_policy(const Policy& policy) {
  return std::format("threshold {}, minAge {}, {}", policy.get_threshold(), format_duration(policy.min_age),
                     format_count(policy.rules.size(), "rule"));
}

std::string describe_built_in_threshold(const Policy& policy) {
  // In the order of BuiltInThreshold::Source.
  constexpr auto kSources =
      make_string_array("assumed: the upstream default", "observed from its deletions",
                        "from kube-controller-manager's flags", "from builtInThreshold");
  const auto [value, source] = policy.get_built_in_threshold();
  return std::format("{} ({})", value > 0 ? std::to_string(value) : "off",
                     kSources[std::to_underlying(source)]);
}

std::uint32_t hash_policy(const Policy& policy) {
  const std::string text = format_policy(policy);
  boost::crc_32_type crc;
  crc.process_bytes(text.data(), text.size());
  return crc.checksum();
}

}  // namespace podgc
