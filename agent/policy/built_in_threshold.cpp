#include "policy/built_in_threshold.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"

namespace podgc {
namespace {

// Matches the fields that a kubelet sets. A tenant can forge all of them except the namespace.
bool is_controller_manager_mirror(const PodView& pod) {
  return pod.is_named_like_controller_manager() && !pod.node.empty() && pod.name.ends_with(pod.node) &&
         pod.owner.kind == "Node" && pod.owner.name == pod.node && pod.is_mirror();
}

// The values of every "--name=value" and "--name value". An argument may be a whole shell command.
std::vector<std::string_view> find_flag_values(std::span<const std::string_view> command_line,
                                               std::string_view name) {
  std::vector<std::string_view> values;
  bool is_value_next = false;
  for (std::string_view remaining : command_line) {
    while (!remaining.empty()) {
      const std::string_view token = remaining.substr(0, remaining.find_first_of(" \t\n\"'="));
      remaining.remove_prefix(std::min(token.size() + 1, remaining.size()));
      if (token.empty()) continue;
      if (is_value_next) values.push_back(token);
      // Kubernetes' flag parser accepts underscores for dashes.
      is_value_next = std::ranges::equal(token, name, {}, [](char c) { return c == '_' ? '-' : c; });
    }
  }
  return values;
}

bool is_collector_enabled(std::span<const std::string_view> command_line) {
  const auto lists = find_flag_values(command_line, "--controllers");
  bool is_enabled = lists.empty();
  for (const std::string_view list : lists) {
    for (const std::string_view entry : split(list, ',')) {
      const std::string_view name = entry.substr(entry.starts_with('-') ? 1 : 0);
      if (name == "pod-garbage-collector-controller" || name == "podgc") return name == entry;
      is_enabled = is_enabled || entry == "*";
    }
  }
  return is_enabled;
}

}  // namespace

std::optional<std::int64_t> read_threshold_flag(const PodView& pod) {
  if (!is_controller_manager_mirror(pod)) return std::nullopt;
  if (!is_collector_enabled(pod.command_line)) return 0;
  const auto values = find_flag_values(pod.command_line, "--terminated-pod-gc-threshold");
  if (values.empty()) return BuiltInThreshold::kUpstreamDefault;
  // Go reads a leading 0 as octal.
  if (values.back().size() > 1 && values.back().starts_with('0')) return std::nullopt;
  return parse_number<std::int32_t>(values.back()).transform([](std::int64_t value) {
    return std::max<std::int64_t>(value, 0);
  });
}

}  // namespace podgc
