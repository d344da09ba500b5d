#pragma once

#include "cli/session.hpp"
#include "cli/terminal.hpp"

namespace podgc {

// A command's client for the ConfigMap podgc-state and the Lease.
class AgentStateClient {
 public:
  // Reads podgc-state. Throws Error if the API server does not respond.
  AgentStateClient(Client& client, const Settings& settings, const Overrides& flags);

  [[nodiscard]] const std::string& get_system_namespace() const { return system_namespace_; }
  // Non-empty if this user lacks permission to read podgc-state.
  [[nodiscard]] const std::string& get_permission_error() const { return permission_error_; }
  // Empty after a permission error. Throws Error if podgc-state is corrupt.
  [[nodiscard]] StoredState get_stored_state() const;
  // Non-empty if podgc-state has no accepted policy although an agent has held the Lease.
  [[nodiscard]] const std::string& get_loss_message() const { return loss_message_; }
  // Throws Error if get_loss_message() is non-empty.
  void require_not_lost() const;
  // The Date header of the last podgc-state response.
  [[nodiscard]] Timestamp get_server_time() const { return response_.date.value_or(Timestamp{}); }
  [[nodiscard]] std::vector<ActiveBlock> get_cluster_wide_blocks() const;

  // Read-modify-write of podgc-state, retried on conflict. Throws Error.
  void update_state(const std::function<void(SharedState&)>& edit);
  // Null if the Lease does not exist. Throws Error.
  [[nodiscard]] rapidjson::Document fetch_lease();
  // Returns nullopt if the Lease has expired.
  [[nodiscard]] std::optional<LeaderStatus> get_leader_status(Json lease) const;
  // All conditions that block the agents' deletions.
  [[nodiscard]] std::vector<ActiveBlock> get_active_blocks(Json lease) const;

 private:
  void detect_lost_state();

  Client& client_;
  std::string system_namespace_;
  std::string permission_error_;
  std::string loss_message_;
  Response response_;
};

// Common setup of pause, resume and status. The constructor throws Error.
class AdminSession {
 public:
  explicit AdminSession(const Overrides& flags) : settings_(load_settings(flags)) {
    print_message("Cluster: " + session_.get_cluster_name());
    state_client_.emplace(session_.get_client(), settings_, flags);
  }

  [[nodiscard]] AgentStateClient& get_state_client() { return state_client_.value(); }

 private:
  Settings settings_;
  Session session_{settings_};
  std::optional<AgentStateClient> state_client_;
};

// Sweep disables the node rules of the agents' policy, for a sweep and for its plan.
enum class PolicyUse : std::uint8_t { Inspect, Sweep };

// Sets settings.policy to the cluster's accepted policy, overridden by flags, unless --config is given.
// Returns a description of the policy's source.
[[nodiscard]] std::string adopt_policy(Settings& settings, const Overrides& flags,
                                       const AgentStateClient& state_client, PolicyUse use);
void print_sources(std::string_view policy, std::string_view cluster);

}  // namespace podgc
