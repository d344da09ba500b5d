#include "cli/agent_state_client.hpp"
#include "cli/commands.hpp"
#include "config/options.hpp"
#include "config/stored_policy.hpp"

namespace podgc {
namespace {

std::string describe_policy(const std::string& bytes) {
  const Policy policy = deserialize_policy(bytes);
  return std::format("{} ({})", hash_policy(policy), summarize_policy(policy));
}

std::optional<Policy> get_latest_policy(const SharedState& state) {
  const std::string& bytes = state.candidate ? state.candidate->policy : state.accepted;
  return bytes.empty() ? std::nullopt : std::optional(deserialize_policy(bytes));
}

std::string format_status_json(const AgentStateClient& state_client, const SharedState& state, Json lease) {
  JsonWriter json;
  json.text("home", state_client.get_system_namespace())
      .optional_text("leader", lease["spec"]["holderIdentity"].text());
  if (const auto leader_status = state_client.get_leader_status(lease))
    json.text("version", leader_status->version)
        .number("policy", leader_status->policy_hash)
        .number("terminated", leader_status->terminated)
        .number("due", leader_status->due);
  if (!state.accepted.empty()) json.number("accepted", hash_policy(deserialize_policy(state.accepted)));
  if (const auto policy = get_latest_policy(state)) {
    const auto [value, source] = policy->get_built_in_threshold();
    json.number("builtInThreshold", value).text("builtInThresholdSource", to_string(source));
  }
  if (const auto& candidate = state.candidate)
    json.object("candidate", [&] {
      json.number("policy", hash_policy(deserialize_policy(candidate->policy)))
          .number("pods", candidate->pods)
          .number("unprotectedPods", candidate->unprotected_pods)
          .time("until", candidate->until);
    });
  if (const auto* pause = state.find_active_pause(state_client.get_server_time()))
    json.object("pause", [&] { json.time("until", pause->until).optional_text("reason", pause->reason); });
  json.objects("held", state_client.get_active_blocks(lease), [&](const ActiveBlock& block) {
    json.text("reason", block.reason).text("message", block.message);
  });
  return json.finish();
}

}  // namespace

Exit status_command(const Arguments& arguments) {
  AdminSession session(arguments.overrides);
  AgentStateClient& state_client = session.get_state_client();
  if (!state_client.get_permission_error().empty()) throw Error("{}", state_client.get_permission_error());
  const SharedState state = state_client.get_stored_state().state;
  const rapidjson::Document lease = state_client.fetch_lease();

  if (arguments.output == Output::Json) {
    print_line(format_status_json(state_client, state, lease));
    return Exit::Ok;
  }
  Table table;
  const auto leader_status = state_client.get_leader_status(lease);
  const std::string_view holder = Json(lease)["spec"]["holderIdentity"].text();
  table.add({"Home:", state_client.get_system_namespace()});
  table.add({"Leader:", std::string(holder)});
  if (leader_status) {
    table.add({"Version:", leader_status->version});
    table.add({"Its policy:", std::to_string(leader_status->policy_hash)});
    table.add({"Pods:", std::format("{} terminated, {} due", leader_status->terminated, leader_status->due)});
  }
  table.add({"Accepted:", state.accepted.empty() ? "" : describe_policy(state.accepted)});
  if (state.candidate) table.add({"Candidate:", describe_policy(state.candidate->policy)});
  if (const auto policy = get_latest_policy(state))
    table.add({"Built-in:", "threshold " + describe_built_in_threshold(*policy)});
  const std::vector<ActiveBlock> blocks = state_client.get_active_blocks(lease);
  for (const auto& [name, message] : blocks) table.add({"Held:", std::format("{}: {}", name, message)});
  if (blocks.empty()) table.add({"Held:", "by nothing"});
  table.flush();
  return Exit::Ok;
}

}  // namespace podgc
