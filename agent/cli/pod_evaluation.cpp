#include "cli/pod_evaluation.hpp"

#include "cli/dump_files.hpp"
#include "cli/terminal.hpp"

namespace podgc {
namespace {

bool has_finish_time(const PodView& pod) {
  // If status.reason is set, as by an eviction, the container exits may all be from earlier restarts.
  const bool has_exit = pod.reason.empty() && std::ranges::any_of(pod.exits, [](const ExitView& exit) {
                          return exit.finished != Timestamp{};
                        });
  return pod.written != Timestamp{} || has_exit || find_disruption(pod) != nullptr;
}

}  // namespace

PodEvaluation::PodEvaluation(const Arguments& arguments, Settings& settings, Options options) {
  if (!arguments.dumps.empty()) {
    print_sources(
        settings.get_config_name(),
        std::format("none; pods from {}, with ages from the local clock",
                    arguments.dumps == std::vector<std::string>{"-"} ? "standard input"
                                                                     : join(arguments.dumps, ", ")));
    read_dumps(arguments.dumps, settings, options);
    return;
  }
  session_.emplace(settings);
  state_client_.emplace(session_->get_client(), settings, arguments.overrides);
  print_sources(adopt_policy(settings, arguments.overrides, *state_client_, options.policy_use),
                session_->get_cluster_name());
  const auto is_forbidden = [&](Request request) {
    return session_->get_client().send_and_wait(std::move(request)).has_code(403);
  };
  is_single_namespace_ =
      !options.fallback_ns.empty() &&
      (is_forbidden(ListWatch::pods("").make_list_request("", {.limit = 1})) ||
       is_forbidden(ListWatch{"Namespace", "namespaces"}.make_list_request("", {.limit = 1})));
  if (is_single_namespace_) {
    options.ns = options.fallback_ns;
    settings.policy.node_rules = false;
    settings.filter.without_namespaces = is_forbidden(make_get_namespace_request(options.ns));
  }
  planner_ = &session_->list_pods(settings, std::move(options.ns), std::move(options.on_pod));
}

void PodEvaluation::read_dumps(std::span<const std::string> names, Settings settings,
                               const Options& options) {
  settings.filter.without_namespaces = true;
  if (std::exchange(settings.policy.node_rules, false))
    print_message("Node rules are skipped: a pod dump has no Nodes.");
  Planner& planner = dump_planner_.emplace(std::move(settings.policy), std::move(settings.filter));
  planner_ = &planner;
  planner.begin_list();
  planner.advance({BootClock::now(), std::chrono::system_clock::now()});

  read_dump_files(names, [&](const PodView& pod) {
    if (!options.ns.empty() && pod.ns != options.ns) return;
    // A must-gather has each pod twice.
    const PodEntry* const existing = planner.index().find(pod.ns, pod.name);
    if (existing != nullptr && *existing->version > pod.version) return;
    const bool is_duplicate =
        existing != nullptr && existing->has_uid(pod.uid) && existing->attributes->terminated;
    pods_without_finish_time_.erase(existing);
    planner.observe(pod, EventSource::List);
    const PodEntry& entry = *planner.index().find(pod.ns, pod.name);
    if (pod.is_terminated() && !has_finish_time(pod)) pods_without_finish_time_.insert(&entry);
    if (options.on_pod && !is_duplicate) options.on_pod(pod, *entry.attributes);
  });
  planner.end_list();
  planner.set_detected_threshold(planner.detect_threshold({}));
}

}  // namespace podgc
