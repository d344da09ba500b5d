#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/explanation.hpp"
#include "cli/history_directories.hpp"
#include "cli/pod_evaluation.hpp"

namespace podgc {
namespace {

// The fields of the requested pod that PodIndex does not store.
struct PodDetails {
  explicit PodDetails(const PodView& pod)
      : uid(pod.uid),
        phase(pod.phase),
        reason(pod.reason),
        message(pod.message),
        finalizers(join(pod.finalizers, ", ")),
        owning_pod(pod.owning_pods.empty() ? "" : pod.owning_pods.front().name) {}

  std::string uid;
  std::string phase;
  std::string reason;
  std::string message;
  std::string finalizers;
  std::string owning_pod;
};

// Collects fields for both table and JSON output.
class Report {
 public:
  void add_field(std::string_view title, std::string_view key, std::string_view value) {
    json.optional_text(key, value);
    add_row(title, value);
  }
  void add_row(std::string_view title, std::string_view value) {
    if (!value.empty()) table_.add({std::format("{}:", title), std::string(value)});
  }
  void print(Output output) { output == Output::Json ? print_line(json.finish()) : table_.flush(); }

  JsonWriter json;

 private:
  Table table_;
};

void add_rank(Report& report, std::string_view title, std::string_view key,
              const std::optional<RetentionLimit::Rank>& rank) {
  if (!rank) return;
  report.add_row(title, std::format("position {} of {} in deletion order; the last {} are retained",
                                    rank->index, rank->total, rank->limit));
  report.json.object(key, [&] {
    report.json.number("place", static_cast<std::int64_t>(rank->index))
        .number("of", static_cast<std::int64_t>(rank->total))
        .number("limit", static_cast<std::int64_t>(rank->limit));
  });
}

// "ttl 1h, max 3 per owner"
std::string describe_actions(const Rule& rule) {
  std::vector<std::string> actions;
  if (rule.keep) actions.push_back(std::format("keep {}", to_string(*rule.keep)));
  if (rule.ttl) actions.push_back("ttl " + format_duration(*rule.ttl));
  if (rule.max) actions.push_back(std::format("max {} per {}", *rule.max, to_string(rule.per)));
  if (rule.min_age) actions.push_back("minAge " + format_duration(*rule.min_age));
  if (rule.wait_for_siblings) actions.push_back(std::format("waitForSiblings {}", *rule.wait_for_siblings));
  if (rule.save_logs) actions.push_back(std::format("saveLogs {}", *rule.save_logs));
  return join(actions, ", ");
}

void add_retention_fields(Report& report, const PodEntry& pod, const RetentionStatus& status,
                          const Planner& planner) {
  const Policy& policy = planner.policy();
  report.add_field("Cause", "cause", to_string(pod.attributes->cause));
  report.json.time("finished", pod.attributes->finished);
  report.add_row("Finished", std::format("{} ({} ago)", format_rfc3339(pod.attributes->finished),
                                         format_duration(planner.now().server - pod.attributes->finished)));
  const Rule* rule = policy.find_rule(pod.attributes->rule);
  report.json.optional_text("rule", policy.get_rule_name(pod.attributes->rule));
  report.add_row(
      "Rule", rule != nullptr ? std::format("{} ({})", rule->name, describe_actions(*rule)) : "none matches");
  add_rank(report, "Rule's max", "max", status.max_rank);
  add_rank(report, "Threshold", "threshold", status.threshold_rank);
  if (pod.dry_run_state->due) {
    report.add_field(
        "Dry run", "trial",
        std::format("rule {} would delete it", policy.get_rule_name(pod.attributes->dry_run_rule)));
  }
}

std::string describe_scope_limits(const PodFilter& filter) {
  return std::format(
      "this user can read only one namespace. The threshold, a max per cluster or a node rule may delete the "
      "pod sooner{}",
      !filter.without_namespaces
          ? ""
          : ", and podgc/keep or podgc/ttl on its Namespace may change the deletion time");
}

// Returns a setting that lets podgc delete an owner regardless of its dependents' retention, or "" if none.
std::string_view find_owner_override(const Policy& policy) {
  if (!policy.wait_for_siblings ||
      std::ranges::contains(policy.rules, std::optional(false), &Rule::wait_for_siblings))
    return "waitForSiblings: false";
  if (policy.max_keep) return "maxKeep";
  return policy.node_rules ? "a node rule" : "";
}

void explain_existing_pod(const PodDetails& details, const PodEvaluation& evaluation,
                          std::span<const ActiveBlock> blocks, std::string_view last_attempt,
                          const Arguments& arguments) {
  const Planner& planner = evaluation.planner();
  Report report;
  report.add_field("Namespace", "namespace", arguments.ns);
  report.add_field("Name", "name", arguments.pod);
  report.add_field("Phase", "phase", details.phase);
  report.add_field("Reason", "reason", details.reason);
  report.add_field("Message", "message", details.message);
  report.add_field("Finalizers", "finalizers", details.finalizers);

  const PodEntry* pod = planner.index().find(arguments.ns, arguments.pod);
  RetentionStatus status = planner.get_retention_status(*pod);
  if (evaluation.is_single_namespace()) {
    status.threshold_rank.reset();
    if (const Rule* rule = planner.policy().find_rule(pod->attributes->rule);
        rule != nullptr && rule->per == Per::Cluster)
      status.max_rank.reset();
  }
  if (pod->attributes->terminated) add_retention_fields(report, *pod, status, planner);
  if (status.trigger != Trigger::None) report.json.text("trigger", to_string(status.trigger));
  report.json.text("state", to_string(status.state));
  const bool is_undecided = evaluation.is_single_namespace() &&
                            status.state == RetentionStatus::State::Kept && !status.delete_at &&
                            !status.max_rank;
  report.add_field("Verdict", "verdict",
                   is_undecided ? "Retained, unless a cluster-wide limit is exceeded."
                                : describe_verdict(status, *pod, planner));
  if (status.delete_at)
    report.add_field("Delete at", "goesAt",
                     format_rfc3339(std::chrono::ceil<Timestamp::duration>(*status.delete_at)));
  if (status.exemption.until != Timestamp::max()) report.json.time("exemptUntil", status.exemption.until);
  if (pod->attributes->terminated && planner.policy().honor_keep && planner.get_overrides(*pod).is_invalid())
    report.add_field("Warning", "warning", std::format("the pod or its Namespace has {}", kInvalidOverride));
  if (const auto setting = find_owner_override(planner.policy());
      !setting.empty() && !details.owning_pod.empty()) {
    report.add_field(
        "Owner", "ownerWarning",
        std::format(
            "Kubernetes deletes this pod with its owner, pod {}, which podgc may delete sooner because of {}",
            details.owning_pod, setting));
  }
  if (evaluation.is_single_namespace())
    report.add_field("Unknown", "unknown", describe_scope_limits(planner.filter()));
  if (status.state == RetentionStatus::State::Due || status.state == RetentionStatus::State::Waiting)
    report.add_field("Held", "held", join(blocks | std::views::transform(&ActiveBlock::message), "; "));
  report.add_field("Last attempt", "lastAttempt", last_attempt);
  report.print(arguments.output);
}

std::string describe_container(Json container) {
  std::string text = std::format("{} ({})", container["name"].text(), container["image"].text());
  if (container["exitCode"].is_present()) {
    text += std::format(", exit code {} {}", container["exitCode"].text(), container["reason"].text());
  }
  if (container["restartCount"].is_present())
    text += std::format(", {} restarts", container["restartCount"].text());
  if (const Json last = container["lastState"]; last.is_present())
    text += std::format(", previous exit code {} {}", last["exitCode"].text(), last["reason"].text());
  for (const char* kind : {"requests", "limits"}) {
    if (!container[kind].members().empty()) text += std::format(", {}", kind);
    for (const auto& pair : container[kind].members()) {
      text += std::format(" {}={}", Json(pair.name).text(), Json(pair.value).text());
    }
  }
  return text;
}

std::string describe_past_deletion(const HistoryEntry& entry) {
  const std::string time = format_rfc3339(entry.outcome_time);
  if (entry.outcome == Outcome::Deleted) return std::format("Deleted by podgc at {}.", time);
  if (entry.outcome == Outcome::Gone)
    return std::format("Deleted by another client, or by the agent on another host, no later than {}.", time);
  return std::format("The pod no longer exists. Its last recorded outcome is {}, at {}.",
                     format_outcome(entry), time);
}

void explain_deleted_pod(const std::string& record, std::string_view verdict, Output output) {
  if (output == Output::Json) return print_line(record);
  const rapidjson::Document document = parse_json(record);
  const Json json = document;
  Report report;
  for (const auto& [title, key] : std::initializer_list<KeyValue>{{"Namespace", "namespace"},
                                                                  {"Name", "name"},
                                                                  {"Node", "node"},
                                                                  {"Cause", "cause"},
                                                                  {"Reason", "reason"},
                                                                  {"Message", "message"},
                                                                  {"Finished", "finished"},
                                                                  {"Trigger", "trigger"},
                                                                  {"Rule", "rule"}}) {
    report.add_row(title, json[key].text());
  }
  if (const Json owner = json["owner"]; owner.is_present()) {
    report.add_row("Owner", std::format("{}/{}", owner["kind"].text(), owner["name"].text()));
  }
  for (const Json container : json["containers"].items())
    report.add_row("Container", describe_container(container));
  report.add_row("Verdict", verdict);
  report.print(output);
}

// A read error is returned as a block with reason "unknown".
std::vector<ActiveBlock> fetch_active_blocks(AgentStateClient* state_client) {
  try {
    if (state_client == nullptr || state_client->get_stored_state().state == SharedState{}) return {};
    return state_client->get_active_blocks(state_client->fetch_lease());
  } catch (const Error& error) {
    return {{"unknown", error.what()}};
  }
}

}  // namespace

Exit explain_command(const Arguments& arguments) {
  Settings settings = load_settings(arguments.overrides);
  std::optional<PodDetails> details;
  // Lists all namespaces, because the threshold is cluster-wide.
  PodEvaluation evaluation(
      arguments, settings,
      {.fallback_ns = arguments.ns, .on_pod = [&](const PodView& pod, const PodAttributes& /*attributes*/) {
         if (pod.ns == arguments.ns && pod.name == arguments.pod) details.emplace(pod);
       }});
  if (evaluation.planner().index().find(arguments.ns, arguments.pod) == nullptr) details.reset();

  std::string record;
  std::string verdict;
  std::string last_attempt;
  const std::vector<Path> directories = find_history_directories(arguments, settings);
  search_history(
      directories, {.ns = arguments.ns, .name = arguments.pod, .limit = 1}, [&](const HistoryEntry& entry) {
        record = format_entry_json(entry);
        verdict = describe_past_deletion(entry);
        const bool has_attempt = entry.outcome != Outcome::Present && entry.outcome != Outcome::Gone;
        if (details && entry.head.uid == details->uid && has_attempt)
          last_attempt = std::format("{} at {}", format_outcome(entry), format_rfc3339(entry.outcome_time));
      });

  if (details) {
    explain_existing_pod(*details, evaluation, fetch_active_blocks(evaluation.get_state_client()),
                         last_attempt, arguments);
  } else if (!record.empty()) {
    explain_deleted_pod(record, verdict, arguments.output);
  } else {
    throw Error("there is no pod {}/{}, and the history on this host has no record of it", arguments.ns,
                arguments.pod);
  }
  return Exit::Ok;
}

}  // namespace podgc
