#include "support/running_agent.hpp"

#include <csignal>

#include "base/text.hpp"
#include "support/wait.hpp"

namespace podgc::test {

std::string get_program_path() {
  const std::string configured_path = get_environment_variable("PODGC_PROGRAM");
  return configured_path.empty() ? PODGC_PROGRAM : configured_path;
}

double sum_metric(std::string_view scrape, std::string_view name, std::string_view labels) {
  if (!scrape.contains(std::format("# TYPE {} ", name))) throw Error("the scrape has no metric {}", name);
  double sum = 0;
  for (const std::string_view line : split(scrape, '\n')) {
    if (line.substr(0, line.find_first_of("{ ")) == name && line.contains(labels)) {
      sum += parse_number<double>(line.substr(line.rfind(' ') + 1)).value();
    }
  }
  return sum;
}

RunningAgent::RunningAgent(const Path& kubeconfig, std::string_view config, const StringList& flags,
                           const ProcessOptions& options)
    : http_(std::format("server: 'http://127.0.0.1:{}'", port_)),
      process_(StringList{get_program_path(), "run", "--config", files_.write("podgc.yaml", config),
                          "--history-dir", history_directory(), std::format("--listen=127.0.0.1:{}", port_)} +
                   (kubeconfig.empty() ? StringList{} : StringList{"--kubeconfig", kubeconfig}) + flags,
               options) {
  wait_for([&] { return http_.get("/healthz").ok(); }, "/healthz");
}

void RunningAgent::wait_for(const std::function<bool()>& predicate, std::string_view description,
                            Duration timeout) {
  const bool is_satisfied = wait_until([&] { return !process_.running() || predicate(); }, timeout);
  if (!is_satisfied || !process_.running())
    throw Error("timeout or agent exit while waiting for {}. The agent's log:\n{}", description, log());
}

void RunningAgent::wait_until_synced() {
  wait_for([&] { return http_.get("/readyz").ok(); }, "/readyz");
}

void RunningAgent::wait_for_log(std::string_view text, Duration timeout) {
  wait_for([&] { return log().contains(text); }, text, timeout);
}

void RunningAgent::reload(std::string_view config) {
  const std::size_t before = count_occurrences(log(), "reload");
  files_.write("podgc.yaml", config);
  process_.signal(SIGHUP);
  wait_for([&] { return count_occurrences(log(), "reload") > before; }, "the reload");
}

bool RunningAgent::wait_for_metric(std::string_view name, std::string_view labels, double value) {
  return wait_until([&] { return get_metric(name, labels) == value; }, 60s);
}

bool RunningAgent::wait_for_degraded_state(std::string_view state, bool degraded) {
  return wait_for_metric("podgc_degraded", std::format("\"{}\"", state), degraded ? 1 : 0);
}

void RunningAgent::wait_until_settled() {
  // Long enough for a snapshot of what happened just before the call.
  sleep_for(300ms);
  wait_for(
      [&] {
        const std::string text = scrape();
        const auto due = [&](std::string_view state) { return sum_metric(text, "podgc_due_pods", state); };
        // After a reload, no pod is due until the new policy has been evaluated and accepted.
        const bool is_evaluating =
            sum_metric(text, "podgc_held", "no_view") + sum_metric(text, "podgc_held", "new_policy") > 0;
        return sum_metric(text, "podgc_synced") == 1 && !is_evaluating &&
               due("") == due("too_young") + due("refused");
      },
      "the queue to empty");
}

}  // namespace podgc::test
