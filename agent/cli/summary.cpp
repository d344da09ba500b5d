#include "cli/summary.hpp"

#include "base/abseil.hpp"
#include "cli/terminal.hpp"
#include "model/owner.hpp"

namespace podgc {
namespace {

// Bounds the row count when messages contain pod names and are therefore all distinct.
constexpr std::size_t kMaxDetailedRows = 20'000;
constexpr std::size_t kTimelineSteps = 8;

std::string format_qualified_owner(std::string_view ns, const OwnerView& owner) {
  return owner.name.empty() ? "" : std::format("{}/{}/{}", ns, owner.kind, owner.name);
}

}  // namespace

std::string Summary::get_group(const TerminatedPod& pod) const {
  switch (group_by_) {
    case GroupBy::Cause: break;
    case GroupBy::Node: return std::string(pod.node);
    case GroupBy::Namespace: return std::string(pod.ns);
    case GroupBy::Owner:
      return format_qualified_owner(
          pod.ns, pod.deployment.empty() ? pod.owner : OwnerView{"Deployment", pod.deployment});
    case GroupBy::Workload:
      return format_qualified_owner(pod.ns, get_workload(pod.owner, pod.deployment, pod.finished));
    case GroupBy::Reason: return truncate_with_hash(pod.details.reason, kMaxNameBytes);
    case GroupBy::Container: return std::string(pod.details.container);
  }
  return {};
}

void Summary::add(const TerminatedPod& pod) {
  const TerminationDetails& details = pod.details;
  Key key{get_group(pod), std::string(pod.cause), truncate_with_hash(details.summary, kMaxNameBytes)};
  if (rows_.size() >= kMaxDetailedRows && !rows_.contains(key)) key.summary.clear();
  Row& row = rows_[std::move(key)];
  row.finish_times.push_back(pod.finished);
  row.first = std::min(row.first, pod.finished);
  first_ = std::min(first_, pod.finished);
  last_ = std::max(last_, pod.finished);
  if (pod.finished < row.last) return;
  row.last = pod.finished;
  row.container = details.container;
  row.resource = details.resource;
  row.usage = details.usage;
  row.request = details.request;
}

// All timelines cover the same time range; each is scaled to its row's maximum.
std::string Summary::format_timeline(const Row& row) const {
  constexpr auto kBars = make_string_array("·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█");
  std::array<std::size_t, kTimelineSteps> counts{};
  const std::size_t span = std::size_t{(last_ - first_).count()} + 1;
  for (const Timestamp end : row.finish_times) ++counts[(end - first_).count() * kTimelineSteps / span];
  const std::size_t peak = std::ranges::max(counts);
  std::string text;
  for (const std::size_t count : counts) text += kBars[((count * (kBars.size() - 1)) + peak - 1) / peak];
  return text;
}

void Summary::print_json(const Key& key, const Row& row) const {
  JsonWriter json;
  if (group_by_ != GroupBy::Cause) json.text(to_string(group_by_), key.group);
  json.text("cause", key.cause)
      .number("pods", std::ssize(row.finish_times))
      .time("first", row.first)
      .time("last", row.last);
  json.text("message", key.summary).optional_text("resource", row.resource);
  if (group_by_ != GroupBy::Container) json.optional_text("container", row.container);
  print_line(json.optional_text("use", row.usage).optional_text("request", row.request).finish());
}

void Summary::print(Output output, std::size_t limit) const {
  std::vector<const std::pair<const Key, Row>*> rows;
  for (const auto& row : rows_) rows.push_back(&row);
  std::ranges::stable_sort(rows, std::greater(),
                           [](const auto* row) { return row->second.finish_times.size(); });
  if (limit != 0 && rows.size() > limit) rows.resize(limit);

  const auto select_columns = [&](std::vector<std::string> cells) {
    if (group_by_ == GroupBy::Cause) cells.erase(cells.begin());
    return cells;
  };
  Table table(select_columns({absl::AsciiStrToUpper(std::string(to_string(group_by_))), "CAUSE", "PODS",
                              "FIRST", "LAST", "TIMELINE", "CULPRIT", "MESSAGE"}),
              {"FIRST", "LAST"});
  for (const auto* entry : rows) {
    const auto& [key, row] = *entry;
    if (output == Output::Json) {
      print_json(key, row);
      continue;
    }
    const std::string failed_container =
        row.usage.empty()
            ? row.container
            : std::format("{} {}/{}", row.container, row.usage, row.request.empty() ? "?" : row.request);
    table.add(select_columns({key.group, key.cause, std::to_string(row.finish_times.size()),
                              format_rfc3339(row.first), format_rfc3339(row.last), format_timeline(row),
                              failed_container, key.summary}));
  }
  table.flush();
  if (rows.size() < rows_.size())
    print_message(std::format("Omitted {}; --limit 0 shows all.",
                              format_count(rows_.size() - rows.size(), "smaller group")));
}

}  // namespace podgc
