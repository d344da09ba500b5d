#include "cli/agent_state_client.hpp"

#include "config/options.hpp"
#include "config/stored_policy.hpp"

namespace podgc {
namespace {

constexpr std::string_view kSystemNamespaceAnnotation = "podgc/home-namespace";

StoredState read_state_or_throw(std::string_view system_namespace, const Response& response) {
  auto stored = read_state(system_namespace, response);
  if (!stored) throw Error("{}", stored.error().message);
  return std::move(*stored);
}

// Ignores errors: a command with --config must work without a valid podgc-state.
BuiltInThreshold get_stored_threshold(const AgentStateClient& state_client) {
  try {
    const std::string accepted = state_client.get_stored_state().state.accepted;
    return accepted.empty() ? BuiltInThreshold{} : deserialize_policy(accepted).detected_threshold;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

AgentStateClient::AgentStateClient(Client& client, const Settings& settings, const Overrides& flags)
    : client_(client), system_namespace_(settings.system_namespace) {
  // Only an administrator can write the ClusterRole; a search could find a tenant's fake podgc-state.
  Response role;
  if (!flags.values.contains("homeNamespace") && system_namespace_ == Settings{}.system_namespace) {
    role = client.send_and_wait(
        {.target = "/apis/rbac.authorization.k8s.io/v1/clusterroles/podgc", .accept = kJsonType});
    if (!role.ok() && !role.has_code(403) && !role.has_code(404))
      throw Error("cannot read the cluster: {}", describe_response(role));
    const rapidjson::Document document = parse_json(role.body);
    if (const Json annotation = Json(document)["metadata"]["annotations"][kSystemNamespaceAnnotation];
        annotation.is_present())
      system_namespace_ = parse_namespace(annotation.text());
  }
  response_ = client.send_and_wait(get_state(system_namespace_));
  // If the ClusterRole is unreadable, a 404 may mean that podgc-state is in another namespace.
  if (response_.has_code(403) || (response_.has_code(404) && role.has_code(403))) {
    permission_error_ = std::format(
        "This user may not read {}; kubernetes/rbac-read-policy.yaml grants read access to all users",
        response_.has_code(403) ? std::format("the ConfigMap {}/{}", system_namespace_, kStateName)
                                : "the ClusterRole podgc");
  }
  if (permission_error_.empty()) detect_lost_state();
}

void AgentStateClient::detect_lost_state() {
  try {
    if (!get_stored_state().state.accepted.empty()) return;
  } catch (const Error&) {
    return;  // get_stored_state() throws this error to each caller
  }
  const Response lease = client_.send_and_wait(get_lease(system_namespace_));
  if (lease.has_code(403)) {
    permission_error_ = std::format(
        "This user may not read the Lease {}/{}, which shows whether an empty {} has lost a policy; "
        "kubernetes/rbac-read-policy.yaml grants read access to all users",
        system_namespace_, kLeaseName, kStateName);
  } else if (lease.ok()) {
    if (!has_had_holder(parse_json(lease.body))) return;
    loss_message_ = std::format(
        "ConfigMap {0}/{1} is missing or has no accepted policy, although an agent has held the Lease. A "
        "running agent restores it: see podgc status. If podgc was uninstalled, delete the Lease {0}/{2}",
        system_namespace_, kStateName, kLeaseName);
  } else if (!lease.has_code(404)) {
    throw Error("cannot read the Lease: {}", describe_response(lease));
  }
}

void AgentStateClient::require_not_lost() const {
  if (!loss_message_.empty()) throw Error("{}", loss_message_);
}

StoredState AgentStateClient::get_stored_state() const {
  return permission_error_.empty() ? read_state_or_throw(system_namespace_, response_) : StoredState{};
}

std::vector<ActiveBlock> AgentStateClient::get_cluster_wide_blocks() const {
  const SharedState state = get_stored_state().state;
  return podgc::get_cluster_wide_blocks({.pause = state.find_active_pause(get_server_time()),
                                         .candidate = state.candidate ? &*state.candidate : nullptr});
}

void AgentStateClient::update_state(const std::function<void(SharedState&)>& edit) {
  constexpr int kMaxUpdateAttempts = 10;
  for (int attempt = 1;; ++attempt) {
    StoredState desired = read_state_or_throw(system_namespace_, response_);
    if (desired.metadata.empty())
      throw Error("there is no ConfigMap {}/{}; apply kubernetes/rbac.yaml, or pass --home-namespace",
                  system_namespace_, kStateName);
    const SharedState before = desired.state;
    edit(desired.state);
    if (desired.state == before) return;
    response_ = client_.send_and_wait(put_state(system_namespace_, desired));
    if (!response_.has_code(409) || attempt == kMaxUpdateAttempts) break;
    response_ = client_.send_and_wait(get_state(system_namespace_));
  }
  if (!response_.ok())
    throw Error("cannot write {}/{}: {}", system_namespace_, kStateName, describe_response(response_));
}

rapidjson::Document AgentStateClient::fetch_lease() {
  const Response response = client_.send_and_wait(get_lease(system_namespace_));
  if (!response.ok() && !response.has_code(404))
    throw Error("cannot read the Lease: {}",
                describe_error(make_api_error(response), "rbac-read-policy.yaml"));
  return parse_json(response.ok() ? response.body : "");
}

std::optional<LeaderStatus> AgentStateClient::get_leader_status(Json lease) const {
  const Timestamp renewed = parse_rfc3339(lease["spec"]["renewTime"].text()).value_or(Timestamp{});
  return renewed + LeaderElector::kLeaseDuration > get_server_time() ? LeaderStatus::parse_from_lease(lease)
                                                                     : std::nullopt;
}

std::vector<ActiveBlock> AgentStateClient::get_active_blocks(Json lease) const {
  std::vector<ActiveBlock> blocks = get_cluster_wide_blocks();
  if (!loss_message_.empty()) blocks.push_back({"lost_state", loss_message_});
  const auto leader_status = get_leader_status(lease);
  if (!leader_status) blocks.push_back({"no_leader", "no agent of this release is renewing the Lease"});
  for (const ActiveBlock& block : leader_status ? leader_status->active_blocks : std::vector<ActiveBlock>()) {
    // Cluster-wide blocks come from podgc-state, which is newer than the leader's status.
    if (!is_cluster_wide(block)) blocks.push_back(block);
  }
  return blocks;
}

std::string adopt_policy(Settings& settings, const Overrides& flags, const AgentStateClient& state_client,
                         PolicyUse use) {
  if (!flags.config.empty()) {
    settings.policy.detected_threshold = get_stored_threshold(state_client);
    return settings.get_config_name();
  }
  state_client.require_not_lost();
  if (!state_client.get_permission_error().empty())
    return std::format("{}. The agents' policy may keep more. {}", settings.get_config_name(),
                       state_client.get_permission_error());
  const SharedState state = state_client.get_stored_state().state;
  if (state.accepted.empty()) return settings.get_config_name();
  settings.policy = deserialize_policy(state.accepted);
  const std::uint32_t hash = hash_policy(settings.policy);
  if (use == PolicyUse::Sweep) settings.policy.node_rules = false;
  apply_overrides(settings, flags);
  settings.uses_stored_threshold = !settings.policy.threshold;
  return std::format("the agents' accepted policy {}, from {}/{}", hash, state_client.get_system_namespace(),
                     kStateName);
}

void print_sources(std::string_view policy, std::string_view cluster) {
  print_message(std::format("Config:  {}", policy));
  print_message(std::format("Cluster: {}", cluster));
}

}  // namespace podgc
