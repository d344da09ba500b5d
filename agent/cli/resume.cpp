#include "cli/agent_state_client.hpp"
#include "cli/commands.hpp"

namespace podgc {

Exit resume_command(const Arguments& arguments) {
  AdminSession session(arguments.overrides);
  AgentStateClient& state_client = session.get_state_client();
  SharedState before;
  state_client.update_state([&](SharedState& state) {
    before = state;
    state = {.accepted = state.candidate ? state.candidate->policy : state.accepted};
  });

  const bool was_paused = before.find_active_pause(state_client.get_server_time()) != nullptr;
  if (was_paused) print_line("The pause has ended.");
  if (before.candidate)
    print_line(std::format("Accepted the policy that the brake was delaying: {}.",
                           describe_candidate(*before.candidate)));
  if (!was_paused && !before.candidate)
    print_line("Nothing was paused, and the brake was not delaying a policy.");
  return Exit::Ok;
}

}  // namespace podgc
