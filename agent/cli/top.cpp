#include "cli/commands.hpp"
#include "cli/plan_report.hpp"
#include "cli/pod_evaluation.hpp"
#include "cli/summary.hpp"
#include "model/owner.hpp"

namespace podgc {

Exit top_command(const Arguments& arguments) {
  Settings settings = load_settings(arguments.overrides);
  const bool selects_all_abnormal = settings.filter.match.causes.empty();
  Summary summary(arguments.summary.value_or(GroupBy::Node));
  std::size_t pod_count = 0;
  const auto add = [&](const PodView& view, const PodAttributes& attributes) {
    if (!attributes.terminated || !attributes.selected ||
        (selects_all_abnormal && attributes.cause == Cause::Succeeded))
      return;
    const auto [reason, message] = get_reason_and_message(view);
    summary.add({view.ns, view.node, view.owner, find_deployment(view), to_string(attributes.cause),
                 attributes.finished, parse_termination_details(reason, message, view.exits)});
    ++pod_count;
  };
  const PodEvaluation evaluation(arguments, settings,
                                 {.ns = arguments.ns, .policy_use = PolicyUse::Sweep, .on_pod = add});
  warn_about_unknown_owner(evaluation.planner());
  summary.print(arguments.output, arguments.get_row_limit());
  print_message(std::format("Found {} that {}.", format_count(pod_count, "pod"),
                            selects_all_abnormal ? "terminated abnormally" : "matched --causes"));
  return Exit::Ok;
}

}  // namespace podgc
