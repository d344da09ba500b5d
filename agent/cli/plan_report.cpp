#include "cli/plan_report.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include <boost/algorithm/string/replace.hpp>

#include "cli/terminal.hpp"
#include "model/owner.hpp"

namespace podgc {
namespace {

std::string format_trigger(const DeletionDecision& decision) {
  return decision.rule.empty() ? std::string(to_string(decision.trigger))
                               : std::format("{} (rule {})", to_string(decision.trigger), decision.rule);
}

// Pod counts by column values.
using GroupCounts = std::map<std::vector<std::string>, std::size_t>;

void print_largest_groups(const GroupCounts& counts, std::vector<std::string> heading) {
  constexpr std::size_t kMaxRows = 15;
  std::vector<std::pair<std::vector<std::string>, std::size_t>> rows(counts.begin(), counts.end());
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second; });
  heading.emplace_back("PODS");
  Table table(std::move(heading));
  for (auto& [columns, count] : rows | std::views::take(kMaxRows)) {
    columns.push_back(std::to_string(count));
    table.add(std::move(columns));
  }
  table.flush();
  if (rows.size() <= kMaxRows) return;
  std::size_t other_pods = 0;
  for (const auto& row : rows | std::views::drop(kMaxRows)) other_pods += row.second;
  print_line(std::format("... and {} in {}", format_count(other_pods, "pod"),
                         format_count(rows.size() - kMaxRows, "more row")));
}

// Counts of the terminated pods that the plan does not delete.
struct RemainingPods {
  std::size_t total = 0;
  std::size_t exempt = 0;
  std::size_t below_min_age = 0;
  std::size_t by_dry_run_rule = 0;
  EnumArray<Cause, std::size_t> deletable;
};

RemainingPods count_remaining_pods(const Planner& planner) {
  RemainingPods remaining;
  for (const PodEntry& pod : planner.index().pods()) {
    if (!pod.attributes->terminated || !pod.attributes->in_scope ||
        planner.get_planned_trigger(pod) != Trigger::None)
      continue;
    ++remaining.total;
    if (pod.attributes->get_reported_exemption() != Exemption::None) {
      ++remaining.exempt;
    } else if (pod.attributes->selected) {
      ++(pod.retention_state->trigger != Trigger::None ? remaining.below_min_age
                                                       : remaining.deletable[pod.attributes->cause]);
    }
    if (pod.dry_run_state->due && pod.attributes->selected) ++remaining.by_dry_run_rule;
  }
  return remaining;
}

std::string quote_for_shell(const std::string& text) {
  constexpr std::string_view kSafeCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-_./=:@,";
  const bool is_safe = to_lower(text).find_first_not_of(kSafeCharacters) == std::string::npos;
  return is_safe ? text : "'" + boost::algorithm::replace_all_copy(text, "'", R"('\'')") + "'";
}

// Repeats the flags that select the cluster, the config and the pods, so that the command is safe to paste.
std::string format_sweep_hint(const RemainingPods& remaining, const Arguments& arguments) {
  const auto* cause =
      std::ranges::find_if(kAll<Cause>, [&](Cause candidate) { return remaining.deletable[candidate] > 0; });
  if (cause == kAll<Cause>.end()) return {};
  const Overrides& flags = arguments.overrides;
  const auto get_flag_value = [&](std::string_view key) {
    return flags.values.contains(key) ? flags.values.at(key) : "";
  };
  std::string command = std::format("podgc sweep --causes {}", to_string(*cause));
  for (const auto& [flag, value] : std::initializer_list<std::pair<const char*, std::string>>{
           {"--config", flags.config},
           {"--kubeconfig", get_flag_value("kubeconfig")},
           {"--context", get_flag_value("context")},
           {"--home-namespace", get_flag_value("homeNamespace")},
           {"--min-age", get_flag_value("minAge")},
           {"--older-than", flags.filter.older_than ? format_exact_duration(*flags.filter.older_than) : ""},
           {"-n", arguments.ns},
           {"-l", arguments.selector},
           {"--owner", flags.filter.owner},
           {"--node", flags.filter.node}}) {
    if (!value.empty()) command += std::format(" {} {}", flag, quote_for_shell(value));
  }
  return std::format(
      "To delete the {} pods now, regardless of the threshold and of each rule's ttl and max: {}",
      to_string(*cause), command);
}

void print_terminated_counts(const Planner& planner) {
  GroupCounts counts;
  for (const PodEntry& pod : planner.index().pods()) {
    if (pod.attributes->terminated && pod.attributes->in_scope)
      ++counts[{std::string(pod.ns.text()), std::string(to_string(pod.attributes->cause))}];
  }
  print_largest_groups(counts, {"NAMESPACE", "CAUSE"});
}

void print_summary(const Planner& planner, std::span<const PodEntry* const> plan) {
  GroupCounts counts;
  for (const PodEntry* pod : plan) {
    DeletionTarget target = make_deletion_target(*pod, planner);
    ++counts[{std::move(target.pod.ns), std::string(to_string(target.decision.cause)),
              format_trigger(target.decision)}];
  }
  print_largest_groups(counts, {"NAMESPACE", "CAUSE", "WHY"});
}

void print_list(const Planner& planner, std::span<const PodEntry* const> plan, Output output) {
  Table table({"NAMESPACE", "NAME", "CAUSE", "WHY", "FINISHED", "OWNER", "NODE"}, {"OWNER"});
  for (const PodEntry* pod : plan) {
    const DeletionTarget target = make_deletion_target(*pod, planner);
    const OwnerName owner = parse_owner_key(pod->attributes->owner.text());
    const std::string owner_name = owner.name.empty() ? "" : std::format("{}/{}", owner.kind, owner.name);
    if (output == Output::Name) {
      print_line(std::format("{}/{}", target.pod.ns, target.pod.name));
    } else if (output == Output::Json) {
      JsonWriter json;
      write_target(json, target);
      print_line(json.optional_text("owner", owner_name)
                     .optional_text("node", pod->attributes->node.text())
                     .finish());
    } else {
      const std::string age = format_duration(planner.now().server - pod->attributes->finished) + " ago";
      table.add({target.pod.ns, target.pod.name, std::string(to_string(target.decision.cause)),
                 format_trigger(target.decision), pod->attributes->terminated ? age : "", owner_name,
                 std::string(pod->attributes->node.text())});
    }
  }
  table.flush();
}

std::string describe_remaining_pods(const RemainingPods& remaining, const Planner& planner) {
  const Policy& policy = planner.policy();
  std::string text = std::format("{} would remain", format_count(remaining.total, "terminated pod"));
  if (!planner.filter().replaces_limits()) {
    text += policy.get_threshold() > 0 ? std::format(" (the threshold is {})", policy.get_threshold())
                                       : " (the threshold is disabled)";
  }
  if (remaining.exempt > 0) text += std::format(", {} exempt", remaining.exempt);
  if (remaining.below_min_age > 0) text += std::format(", {} younger than minAge", remaining.below_min_age);
  if (remaining.by_dry_run_rule > 0)
    text += std::format(", {} that a dryRun rule would delete", remaining.by_dry_run_rule);
  return text + ".";
}

}  // namespace

void write_target(JsonWriter& json, const DeletionTarget& target) {
  const DeletionDecision& decision = target.decision;
  json.text("namespace", target.pod.ns).text("name", target.pod.name).text("uid", target.pod.uid);
  json.text("cause", to_string(decision.cause)).time("finished", decision.finished);
  if (decision.trigger != Trigger::None) json.text("trigger", to_string(decision.trigger));
  json.optional_text("rule", decision.rule);
}

void warn_about_unknown_owner(const Planner& planner) {
  const PodFilter& filter = planner.filter();
  if (filter.owner.empty() || std::ranges::any_of(planner.index().pods(), [](const PodEntry& pod) {
        return pod.attributes->in_scope;
      }))
    return;
  const bool is_only_filter = filter.node.empty() && filter.match.labels == Selector();
  print_message(std::format("No pod matches --owner {}{}. `podgc top --by workload` lists workload names.",
                            filter.owner, is_only_filter ? "" : " and the other flags"));
}

void print_watch_notice(const Planner& planner, std::span<const PodEntry* const> plan) {
  std::size_t pod_count = 0;
  Duration max_wait{};
  for (const PodEntry* pod : plan) {
    if (planner.get_sibling_watch_end(*pod) <= planner.now().local) continue;
    ++pod_count;
    max_wait = std::max(max_wait, planner.policy().get_min_age(pod->attributes->rule));
  }
  if (pod_count > 0) {
    print_message(
        std::format("A sweep deletes {} last, after watching for {} (minAge): their controller may be about "
                    "to recreate a sibling pod, and would then still need them.",
                    format_count(pod_count, "pod"), format_duration(max_wait)));
  }
}

void print_plan(const Planner& planner, std::span<const PodEntry* const> plan, const Arguments& arguments) {
  const RemainingPods remaining = count_remaining_pods(planner);
  const std::string remaining_text = describe_remaining_pods(remaining, planner);
  const bool as_list = arguments.list || arguments.output != Output::Table;
  warn_about_unknown_owner(planner);
  if (plan.empty()) {
    print_message("Nothing to delete. " + remaining_text);
    if (!as_list) print_terminated_counts(planner);
    if (const std::string hint = format_sweep_hint(remaining, arguments); !hint.empty()) print_message(hint);
    return;
  }
  as_list ? print_list(planner, plan, arguments.output) : print_summary(planner, plan);
  print_message(std::format("{} would be deleted. {}{}", format_count(plan.size(), "pod"), remaining_text,
                            as_list ? "" : " Add --list to see each pod."));
  print_watch_notice(planner, plan);
}

}  // namespace podgc
