#include "cli/commands.hpp"
#include "cli/history_directories.hpp"
#include "cli/summary.hpp"
#include "cli/terminal.hpp"

namespace podgc {
namespace {

std::string format_record_owner(const RecordHead& head) {
  if (!head.deployment.empty()) return std::format("Deployment/{}", head.deployment);
  return head.owner.name.empty() ? "" : std::format("{}/{}", head.owner.kind, head.owner.name);
}

// Skips parsing the containers, which are most of a record, if the pod has a message or succeeded.
RecordTail parse_tail_if_needed(const HistoryEntry& entry) {
  const bool is_needed = entry.head.message.empty() && entry.head.cause != to_string(Cause::Succeeded);
  return RecordTail(is_needed ? entry.evidence_line : "");
}

TerminatedPod make_terminated_pod(const RecordHead& head, const RecordTail& tail) {
  return {head.ns,
          head.node,
          head.owner,
          head.deployment,
          head.cause,
          head.finished,
          parse_termination_details(head.reason, head.message, tail.exits)};
}

void print_coverage(const HistoryCoverage& coverage, std::span<const Path> directories) {
  std::vector<std::string> paths(directories.begin(), directories.end());
  const std::string location =
      paths.empty() ? "any default directory; specify one with --history-dir" : join(paths, ", ");
  if (!coverage.first) {
    print_message("No history in " + location + ".");
  } else {
    print_message(std::format("Found {} in records from {} to {} in {}.",
                              format_count(coverage.matches, "pod"), format_rfc3339(*coverage.first),
                              format_rfc3339(coverage.last), location));
  }
  if (coverage.damaged_lines > 0) {
    print_message(
        std::format("Skipped {}.", format_count(coverage.damaged_lines, "truncated or corrupt line")));
  }
}

}  // namespace

Exit history_command(const Arguments& arguments) {
  const Settings settings = load_settings(arguments.overrides);
  print_message("Config:  " + settings.get_config_name());
  const std::vector<Path> directories = find_history_directories(arguments, settings);
  const std::size_t limit = arguments.get_row_limit();
  HistoryQuery query = arguments.query;
  query.ns = arguments.ns;
  query.name = arguments.pod;
  query.limit = arguments.summary ? 0 : limit;

  std::optional<Summary> summary;
  if (arguments.summary) summary.emplace(*arguments.summary);
  Table table({"RECORDED", "NAMESPACE", "NAME", "CAUSE", "OUTCOME", "FINISHED", "OWNER", "NODE", "MESSAGE"},
              {"RECORDED", "OWNER", "NODE"});
  std::size_t corrupt_count = 0;
  HistoryCoverage coverage = search_history(directories, query, [&](const HistoryEntry& entry) {
    const RecordHead& head = entry.head;
    if (summary) return summary->add(make_terminated_pod(head, parse_tail_if_needed(entry)));
    if (arguments.output == Output::Name) return print_line(std::format("{}/{}", head.ns, head.name));
    if (arguments.output == Output::Table) {
      return table.add({format_rfc3339(head.time), std::string(head.ns), std::string(head.name),
                        std::string(head.cause), format_outcome(entry), format_rfc3339(head.finished),
                        format_record_owner(head), std::string(head.node),
                        std::string(make_terminated_pod(head, parse_tail_if_needed(entry)).details.summary)});
    }
    const std::string json = format_entry_json(entry);
    json.empty() ? void(++corrupt_count) : print_line(json);
  });
  table.flush();
  coverage.damaged_lines += corrupt_count;

  if (summary) {
    summary->print(arguments.output, limit);
  } else if (limit != 0 && coverage.matches > limit) {
    print_message(std::format("Showing the newest {}; --limit 0 shows all.", limit));
  }
  print_coverage(coverage, directories);
  return Exit::Ok;
}

}  // namespace podgc
