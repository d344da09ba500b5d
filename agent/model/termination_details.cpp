#include "model/termination_details.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace podgc {
namespace {

constexpr std::size_t kMaxSummaryBytes = 120;

std::string_view find_word_after(std::string_view text, std::string_view prefix) {
  const std::size_t index = text.find(prefix);
  if (index == std::string_view::npos) return {};
  text.remove_prefix(index + prefix.size());
  text = text.substr(0, text.find_first_of(" ,]"));
  return text.substr(0, text.find_last_not_of('.') + 1);
}

std::string_view parse_eviction_resource(std::string_view message) {
  for (const char* prefix : {"The node was low on resource: ", "Node didn't have enough resource: "}) {
    if (const std::string_view resource = find_word_after(message, prefix); !resource.empty())
      return resource;
  }
  constexpr auto kImplied = std::to_array<KeyValue>({{"[DiskPressure", "ephemeral-storage"},
                                                     {"[MemoryPressure", "memory"},
                                                     {"[PIDPressure", "pids"},
                                                     {"Usage of EmptyDir volume", "ephemeral-storage"},
                                                     {"ephemeral local storage", "ephemeral-storage"},
                                                     {"local ephemeral storage", "ephemeral-storage"}});
  const auto* const found =
      std::ranges::find_if(kImplied, [&](const KeyValue& entry) { return message.contains(entry.key); });
  return found != kImplied.end() ? found->value : "";
}

// When a pod fails, its other containers often exit with Error too, and an evicted pod's status is unknown.
int get_exit_priority(const ExitView& exit) {
  if (exit.code == 0 || exit.reason == "ContainerStatusUnknown") return 0;
  return exit.reason == "Error" ? 1 : 2;
}

}  // namespace

bool has_reason(std::span<const std::string> globs, std::string_view pod_reason,
                std::span<const ExitView> exits, std::span<const std::string_view> waiting_reasons) {
  const auto is_match = [&](std::string_view reason) {
    const std::string lower = to_lower(reason);
    return !reason.empty() &&
           std::ranges::any_of(globs, [&](const std::string& glob) { return glob_matches(glob, lower); });
  };
  return is_match(pod_reason) || std::ranges::any_of(exits, is_match, &ExitView::reason) ||
         std::ranges::any_of(waiting_reasons, is_match);
}

TerminationDetails parse_termination_details(std::string_view reason, std::string_view message,
                                             std::span<const ExitView> exits) {
  TerminationDetails details{
      .reason = reason,
      .summary = trim(message.substr(0, std::min(message.find(". "), kMaxSummaryBytes))),
      .container = find_word_after(message, "Container "),
      .resource = parse_eviction_resource(message),
      .usage = find_word_after(message, " was using "),
      .request = find_word_after(message, ", request is ")};
  // These fields are meaningful only in a kubelet message about a resource.
  if (details.resource.empty()) details.container = details.usage = details.request = {};

  // A pod with a message was stopped externally, so its exit codes are a consequence and not the cause.
  const auto failed_container = std::ranges::max_element(exits, {}, get_exit_priority);
  if (message.empty() && failed_container != exits.end() && get_exit_priority(*failed_container) > 0) {
    details.container = failed_container->container;
    if (details.reason.empty()) details.reason = failed_container->reason;
    details.summary = failed_container->reason;
  }
  if (details.summary.empty()) details.summary = details.reason;
  return details;
}

}  // namespace podgc
