#include <algorithm>
#include <print>

#include <unistd.h>

#include "base/json.hpp"
#include "cli/agent_state_client.hpp"
#include "cli/commands.hpp"
#include "cli/explanation.hpp"
#include "config/options.hpp"
#include "http/server.hpp"

namespace podgc {
namespace {

constexpr Duration kCertificateExpiryWarning = 24h * 30;

class Checklist {
 public:
  explicit Checklist(Output output) : output_(output) {}

  void report_ok(std::string_view text) const { print_check(Style::Green, "ok", text); }
  void report_warning(std::string_view text) const { print_check(Style::Yellow, "warn", text); }
  void report_failure(std::string_view text) {
    print_check(Style::Red, "FAIL", text);
    has_failed_ = true;
  }

  // If `step` throws Error, reports a failure with `advice` and returns false.
  bool run_step(const auto& step, std::string_view advice) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      report_failure(std::format("{}. {}", error.what(), advice));
      return false;
    }
  }

  [[nodiscard]] Exit get_exit_status() const { return has_failed_ ? Exit::Failure : Exit::Ok; }

 private:
  void print_check(Style style, std::string_view label, std::string_view text) const {
    if (output_ == Output::Json)
      return print_line(JsonWriter().text("result", to_lower(label)).text("message", text).finish());
    std::println("{}  {}", apply_style(stdout, style, std::format("{:4}", label)),
                 escape_control_characters(text));
  }

  Output output_;
  bool has_failed_ = false;
};

struct RequiredPermission {
  ResourceAttributes attributes;
  std::string_view manifest;
  std::string_view alternative;
};

std::vector<RequiredPermission> get_required_permissions(const Settings& settings, const std::string& ns) {
  constexpr std::string_view kBaseRbac = "rbac.yaml";
  constexpr std::string_view kNodeRbac = "rbac-node-rules.yaml";
  std::vector<RequiredPermission> required;
  for (const char* verb : {"list", "watch", "delete"})
    required.push_back({{verb, "", "pods", "", ns}, kBaseRbac});
  if (settings.history_enabled || settings.policy.node_rules)
    required.push_back({{"get", "", "pods", "", ns}, kBaseRbac});
  if (settings.history_enabled && settings.policy.saves_logs())
    required.push_back({{"get", "", "pods", "log", ns}, "rbac-logs.yaml", ", or set saveLogs to 0"});
  if (ns.empty()) {
    if (settings.events)
      required.push_back({{"create", "", "events"}, "rbac-events.yaml", ", or set events to false"});
    for (const char* verb : {"list", "watch"}) required.push_back({{verb, "", "namespaces"}, kBaseRbac});
    // Only `run` writes podgc-state and the Lease, and it has no -n flag.
    for (const char* verb : {"get", "update"})
      required.push_back(
          {{verb, "", "configmaps", "", settings.system_namespace, std::string(kStateName)}, kBaseRbac});
  } else {
    required.push_back({{"get", "", "namespaces", "", ns, ns}, kBaseRbac});
  }
  if (settings.leader_elect && ns.empty()) {
    for (const std::string_view verb : {"get", "create", "update"}) {
      const std::string name(verb == "create" ? "" : kLeaseName);
      required.push_back({{verb, "coordination.k8s.io", "leases", "", settings.system_namespace, name},
                          kBaseRbac,
                          ", or pass --leader-elect=false"});
    }
  }
  if (settings.policy.node_rules) {
    constexpr std::string_view kDisableNodeRules = ", or set nodeRules to false";
    for (const char* verb : {"get", "list", "watch"})
      required.push_back({{verb, "", "nodes"}, kNodeRbac, kDisableNodeRules});
    required.push_back({{"patch", "", "pods", "status", ns}, kNodeRbac, kDisableNodeRules});
  }
  return required;
}

std::string format_permission(const ResourceAttributes& attributes) {
  return std::format("{} {}{}{}{}{}", attributes.verb, attributes.resource,
                     attributes.subresource.empty() ? "" : "/", attributes.subresource,
                     attributes.ns.empty() ? "" : " in ", attributes.ns);
}

std::string_view get_advice(const Response& response) {
  if (response.transport_error == TransportError::Credentials)
    return "Run the kubeconfig's exec command manually to see why it fails.";
  if (response.has_code(401))
    return "The server does not accept these credentials: renew the kubeconfig's certificate or token.";
  if (response.transport_error == TransportError::UntrustedCertificate)
    return "Correct certificate-authority, server or tls-server-name in the kubeconfig.";
  return "Check the kubeconfig's server address, and that the API server is up.";
}

// Returns false if an access review request failed.
bool check_permissions(Checklist& checks, Client& client, const std::vector<RequiredPermission>& required) {
  for (const RequiredPermission& permission : required) {
    const Response response = client.send_and_wait(make_access_review(permission.attributes));
    if (!response.ok()) {
      checks.report_failure(std::format("{}. {}", describe_response(response), get_advice(response)));
      return false;
    }
    const rapidjson::Document review = parse_json(response.body);
    if (Json(review)["status"]["allowed"].text() == "true") {
      checks.report_ok("may " + format_permission(permission.attributes));
    } else {
      checks.report_failure(std::format("may not {}. Grant it to this user as kubernetes/{} does{}.",
                                        format_permission(permission.attributes), permission.manifest,
                                        permission.alternative));
    }
  }
  return true;
}

void check_credentials(const Checklist& checks, const Credentials& credentials) {
  if (!credentials.get_rest_config().tls.verify) {
    checks.report_warning(
        "the server's certificate is not verified. Replace insecure-skip-tls-verify with "
        "certificate-authority.");
  }
  const auto expiry = credentials.get_certificate_expiry();
  if (expiry && *expiry < std::chrono::system_clock::now() + kCertificateExpiryWarning) {
    checks.report_warning(
        std::format("the client certificate is valid only until {}. Renew it.", format_rfc3339(*expiry)));
  }
}

void check_history(const Checklist& checks, const Settings& settings) {
  const auto history = settings.get_history_options();
  if (!history) return checks.report_warning("the history is disabled, so deleted pods are not recorded");
  Path existing = absolute(history->directory);
  while (is_absent(existing)) existing = existing.parent_path();
  if (access((existing / ".").c_str(), W_OK | X_OK) != 0) throw_file_error(existing);
  checks.report_ok("history directory: " + history->directory.string());
}

// The built-in collector ignores podgc's exemptions and counts every terminated pod.
void check_headroom(const Checklist& checks, const Policy& policy, std::int64_t exempt,
                    std::int64_t terminated) {
  const std::int64_t threshold = policy.get_threshold();
  const std::int64_t built_in = policy.get_built_in_threshold().value;
  const std::int64_t allowed = threshold > 0 ? threshold : terminated - exempt;
  if (built_in == 0 || allowed < built_in - exempt) return;
  checks.report_warning(
      std::format("{} and {} exempt pods reach the built-in collector's threshold of {}, above which it "
                  "deletes the oldest pods, including those that podgc retains. Lower podgc's threshold, or "
                  "run kube-controller-manager with --terminated-pod-gc-threshold=0.",
                  threshold > 0 ? std::format("the threshold of {}", allowed)
                                : std::format("{} terminated pods", allowed),
                  exempt, built_in));
}

void warn_about_invalid_overrides(const Checklist& checks, std::string_view noun, const auto& names) {
  if (!names.empty())
    checks.report_warning(std::format("{}, such as {}, with {}", format_count(names.size(), noun),
                                      names.front(), kInvalidOverride));
}

void check_pods(const Checklist& checks, Session& session, const Settings& settings, const std::string& ns) {
  std::vector<std::string> invalid_pods;
  const auto collect_invalid_pod = [&](const PodView& pod, const PodAttributes& /*attributes*/) {
    if (parse_overrides(pod.labels, pod.annotations).is_invalid())
      invalid_pods.push_back(std::format("{}/{}", pod.ns, pod.name));
  };
  const Planner& planner = session.list_pods(settings, ns, collect_invalid_pod);
  if (settings.policy.honor_keep) {
    warn_about_invalid_overrides(checks, "pod", invalid_pods);
    warn_about_invalid_overrides(checks, "Namespace", planner.namespaces().find_invalid_overrides());
  }
  const auto exempt = std::ranges::count_if(planner.index().pods(), [](const PodEntry& pod) {
    return pod.attributes->get_reported_exemption() != Exemption::None;
  });
  checks.report_ok(std::format("{}: {} exempt, {} due",
                               format_count(planner.get_terminated_count(), "terminated pod"), exempt,
                               planner.plan().size()));
  checks.report_ok("the built-in collector's threshold: " + describe_built_in_threshold(planner.policy()));
  check_headroom(checks, planner.policy(), exempt, static_cast<std::int64_t>(planner.get_terminated_count()));
}

void check_state(const Checklist& checks, Client& client, Settings& settings, const Arguments& arguments) {
  const AgentStateClient state_client(client, settings, arguments.overrides);
  settings.system_namespace = state_client.get_system_namespace();
  if (!state_client.get_permission_error().empty())
    return checks.report_warning(state_client.get_permission_error());
  if (state_client.get_stored_state().metadata.empty() && arguments.ns.empty())
    checks.report_warning(
        std::format("there is no ConfigMap {}/{}, which `run` needs. Apply kubernetes/rbac.yaml.",
                    settings.system_namespace, kStateName));
  if (!state_client.get_loss_message().empty()) return checks.report_warning(state_client.get_loss_message());
  const std::string source = adopt_policy(settings, arguments.overrides, state_client, PolicyUse::Inspect);
  if (source != settings.get_config_name())
    checks.report_ok(
        std::format("the remaining checks use {} ({})", source, summarize_policy(settings.policy)));
  for (const ActiveBlock& block : state_client.get_cluster_wide_blocks())
    checks.report_warning(block.message);
}

void check_cluster(Checklist& checks, Settings settings, const Arguments& arguments) {
  std::optional<Session> session;
  if (!checks.run_step([&] { session.emplace(settings); },
                       "Fix the kubeconfig, or pass another with --kubeconfig."))
    return;
  checks.report_ok("kubeconfig: " + session->get_cluster_name());
  Client& client = session->get_client();
  const Response response = client.send_and_wait(make_access_review({"list", "", "pods"}));
  check_credentials(checks, client.credentials());
  if (!response.ok())
    return checks.report_failure(std::format("{}. {}", describe_response(response), get_advice(response)));

  checks.run_step([&] { check_state(checks, client, settings, arguments); },
                  "The agents delete no pods until this is fixed.");
  if (check_permissions(checks, client, get_required_permissions(settings, arguments.ns)))
    checks.run_step([&] { check_pods(checks, *session, settings, arguments.ns); },
                    "Fix the RBAC permissions above first.");
}

}  // namespace

Exit check_command(const Arguments& arguments) {
  // An invalid config throws, so that check and run print the same error.
  const Settings settings = load_settings(arguments.overrides);
  const Policy& policy = settings.policy;
  Checklist checks(arguments.output);
  checks.report_ok(std::format("config: {} ({})", settings.get_config_name(), summarize_policy(policy)));
  if (arguments.offline) {
    check_headroom(checks, policy, 0, 0);
    return Exit::Ok;
  }
  checks.run_step([&] { check_server_files(settings.server); },
                  "Correct tlsCertFile, tlsPrivateKeyFile or bearerTokenFile.");
  checks.run_step([&] { check_history(checks, settings); }, "Pass a writable directory with --history-dir.");
  check_cluster(checks, settings, arguments);
  return checks.get_exit_status();
}

}  // namespace podgc
