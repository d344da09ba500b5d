#include "cli/commands.hpp"
#include "cli/plan_report.hpp"
#include "cli/pod_evaluation.hpp"

namespace podgc {

Exit plan_command(const Arguments& arguments) {
  Settings settings = load_settings(arguments.overrides);
  PodEvaluation evaluation(arguments, settings, {.ns = arguments.ns, .policy_use = PolicyUse::Sweep});
  const std::vector<const PodEntry*> plan = evaluation.planner().plan();
  print_plan(evaluation.planner(), plan, arguments);
  if (evaluation.get_state_client() == nullptr)
    print_message(
        "A pod dump has no Namespaces, so podgc/keep and podgc/ttl on Namespaces are ignored, and a pod "
        "whose rule depends on namespaceLabels is retained.");
  const Policy& policy = evaluation.planner().policy();
  const auto depends_on_estimated_age = [&](const PodEntry* pod) {
    return evaluation.lacks_finish_time(*pod) &&
           (pod->due() == Trigger::Ttl || settings.filter.older_than || policy.order == OrderBy::Finished ||
            policy.get_min_age(pod->attributes->rule) > 0s);
  };
  if (const auto pod_count = static_cast<std::size_t>(std::ranges::count_if(plan, depends_on_estimated_age));
      pod_count > 0) {
    print_message(
        std::format("The ages of {} may be overstated, as the dump lacks managed fields; add "
                    "--show-managed-fields to kubectl.",
                    format_count(pod_count, "planned pod")));
  }
  return Exit::Ok;
}

}  // namespace podgc
