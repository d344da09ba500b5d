#include <thread>

#include "cli/agent_state_client.hpp"
#include "cli/commands.hpp"

namespace podgc {

Exit pause_command(const Arguments& arguments) {
  constexpr Duration kAcknowledgeTimeout = 30s;
  AdminSession session(arguments.overrides);
  AgentStateClient& state_client = session.get_state_client();
  std::random_device random;
  const SharedState::Pause pause{std::format("{:08x}{:08x}", random(), random()),
                                 escape_control_characters(arguments.reason),
                                 add_to_timestamp(state_client.get_server_time(), arguments.pause_for + 1s)};
  state_client.update_state([&](SharedState& state) { state.pause = pause; });

  const Instant stored_at = BootClock::now();
  // After kMaxStaleness, no sweep or new leader can delete based on an earlier read of podgc-state.
  std::this_thread::sleep_for(kMaxStaleness);
  const std::string until = format_rfc3339(pause.until);
  for (; BootClock::now() < stored_at + kAcknowledgeTimeout; std::this_thread::sleep_for(250ms)) {
    const rapidjson::Document lease = state_client.fetch_lease();
    if (const auto leader_status = LeaderStatus::parse_from_lease(lease);
        leader_status && leader_status->pause_id == pause.id) {
      print_line(std::format("Paused until {}; {} has acknowledged it. The node rules are not paused.", until,
                             leader_status->holder));
      return Exit::Ok;
    }
  }
  throw Error(
      "the pause until {} is stored, but no holder of the Lease has acknowledged it within 30s. An agent "
      "with leaderElect: false honors the pause but cannot acknowledge it; release 0.1.0 ignores it. See "
      "podgc status",
      until);
}

}  // namespace podgc
