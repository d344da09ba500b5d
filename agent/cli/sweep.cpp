#include "controller/sweep.hpp"

#include <csignal>
#include <future>
#include <iostream>
#include <print>

#include <boost/asio/signal_set.hpp>

#include "cli/commands.hpp"
#include "cli/plan_report.hpp"
#include "cli/pod_evaluation.hpp"
#include "cli/terminal.hpp"

namespace podgc {
namespace {

constexpr Duration kPollInterval = 10ms;

// Keeps the watches running during the prompt, so that the cache is current when the user confirms.
bool prompt_for_confirmation(Session& session, std::size_t pod_count) {
  std::print(stderr, "Delete {}? [y/N] ", format_count(pod_count, "pod"));
  auto pending_input = std::async(std::launch::async, [] {
    std::string line;
    std::getline(std::cin, line);
    return to_lower(trim(line));
  });
  while (pending_input.wait_for(0s) != std::future_status::ready)
    session.get_io_context().run_for(kPollInterval);
  const std::string input = pending_input.get();
  return input == "y" || input == "yes";
}

void print_result(const AttemptResult& result, Output output, Progress& progress) {
  const bool deleted = result.status.has_value();
  const ApiError error = result.status.error_or(ApiError());
  const std::string_view failure = error.kind == ApiError::Kind::Denied ? "refused" : "failed";
  const std::string_view outcome = deleted ? "deleted" : failure;
  const std::string name = std::format("{}/{}", result.target.pod.ns, result.target.pod.name);
  if (deleted && output == Output::Table && progress.is_bar() && is_terminal(stdout)) return;
  if (!deleted || is_terminal(stdout)) progress.clear();

  if (output == Output::Json) {
    JsonWriter json;
    write_target(json, result.target);
    print_line(json.text("outcome", outcome)
                   .optional_text("blocker", error.denied_by)
                   .optional_text("error", error.message)
                   .finish());
  } else if (!deleted) {
    print_message(std::format("{} {}: {}", outcome, name, error.message));
  } else {
    print_line(output == Output::Name ? name : format_log_event("deleted", get_log_fields(result.target)));
  }
}

void delete_planned_pods(Session& session, AsioDriver& driver, Sweep& sweep, Progress& progress) {
  asio::signal_set signals(session.get_io_context(), SIGINT, SIGTERM, SIGHUP);
  // If stdout's reader exits, as `head` does, the results of in-flight requests must still be recorded.
  signals.add(SIGPIPE);
  signals.async_wait([&](ErrorCode cancelled, int signal) {
    if (!cancelled) sweep.stop(signal == SIGPIPE ? "the output was closed" : "interrupted", BootClock::now());
  });

  Controller& controller = driver.get_controller();
  controller.approve_plan();
  while (controller.get_status().phase != ControllerPhase::Stopped) {
    sweep.advance(BootClock::now());
    driver.get_event_loop().wake();
    session.get_io_context().run_for(controller.get_status().phase == ControllerPhase::Working ? kPollInterval
                                                                                               : 1ms);
    progress.show(sweep.get_deleted_count() + sweep.get_abandoned_count());
  }
  progress.clear();
  signals.clear();
  std::signal(SIGPIPE, SIG_IGN);
}

Exit print_sweep_summary(const Sweep& sweep, Duration elapsed) {
  const std::size_t remaining =
      sweep.get_planned_count() -
      std::min(sweep.get_planned_count(), sweep.get_deleted_count() + sweep.get_abandoned_count());
  const bool stopped_early = !sweep.get_stop_reason().empty();
  std::string text = std::format("Deleted {} of {} in {:.1f}s.", sweep.get_deleted_count(),
                                 format_count(sweep.get_planned_count(), "pod"), to_seconds(elapsed));
  if (remaining > 0 && !stopped_early)
    text += std::format(" {} already deleted or no longer due.", remaining);
  if (sweep.get_abandoned_count() > 0)
    text += std::format(" {} could not be deleted.", sweep.get_abandoned_count());
  if (stopped_early) text += " Stopped early: " + sweep.get_stop_reason();
  print_message(text);
  return sweep.get_abandoned_count() > 0 || (stopped_early && remaining > 0) ? Exit::Unfinished : Exit::Ok;
}

Exit run_sweep(Session& session, AsioDriver& driver, const Arguments& arguments) {
  const Planner& planner = driver.get_controller().get_planner();
  const std::vector<const PodEntry*> plan = planner.plan();
  std::optional<Progress> progress;
  Sweep sweep(driver.get_controller(), session.get_health(),
              [&](const AttemptResult& result) { print_result(result, arguments.output, progress.value()); });

  if (plan.empty() || (!arguments.yes && is_terminal(stdin))) {
    print_plan(planner, plan, arguments);
  } else {
    print_watch_notice(planner, plan);
  }
  if (plan.empty()) return Exit::Ok;
  if (!arguments.yes && !is_terminal(stdin)) {
    print_message(
        std::format("Nothing was deleted: standard input is not a terminal. Pass --yes to delete {}.",
                    format_count(plan.size(), "pod")));
    return Exit::Unfinished;
  }
  if (!arguments.yes && !prompt_for_confirmation(session, plan.size())) {
    print_message("Nothing was deleted.");
    return Exit::Unfinished;
  }
  delete_planned_pods(session, driver, sweep, progress.emplace(plan.size()));
  return print_sweep_summary(sweep, progress->get_elapsed());
}

}  // namespace

Exit sweep_command(const Arguments& arguments) {
  if (arguments.dry_run) return plan_command(arguments);
  const Overrides& flags = arguments.overrides;
  Settings settings = load_settings(flags);
  Session session(settings);
  const AgentStateClient state_client(session.get_client(), settings, flags);
  print_sources(adopt_policy(settings, flags, state_client, PolicyUse::Sweep), session.get_cluster_name());

  const bool is_state_readable = state_client.get_permission_error().empty();
  if (!is_state_readable && arguments.yes && flags.config.empty())
    throw Error(
        "with --yes, a sweep that cannot read the agents' policy needs --config. Nothing was deleted");
  if (!is_state_readable)
    print_message("Whether deletions are paused is unknown, as this user may not read podgc-state.");
  const bool honors_pause = is_state_readable && !arguments.ignore_pause;
  if (honors_pause) state_client.require_not_lost();
  for (const ActiveBlock& block :
       honors_pause ? state_client.get_cluster_wide_blocks() : std::vector<ActiveBlock>()) {
    if (block.reason != block_reason::kPaused) continue;
    print_message(
        std::format("Nothing was deleted: {}. Pass --ignore-pause to sweep anyway.", block.message));
    return Exit::Unfinished;
  }

  AsioDriver& driver =
      session.sync({{.mode = Mode::Sweep,
                     .policy = settings.policy,
                     .filter = settings.filter,
                     .ns = arguments.ns,
                     .uses_stored_threshold = settings.uses_stored_threshold,
                     .rate = settings.rate,
                     .system_namespace = honors_pause ? state_client.get_system_namespace() : ""},
                    settings.get_history_options()});
  exit_now(run_sweep(session, driver, arguments));
}

}  // namespace podgc
