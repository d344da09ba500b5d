#include "policy/match.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/owner.hpp"
#include "model/termination_details.hpp"

namespace podgc {
namespace {

bool is_empty_or_any_of(const auto& options, const auto& predicate) {
  return options.empty() || std::ranges::any_of(options, predicate);
}

bool has_owner_kind(const PodView& pod, std::string_view kind) {
  if (pod.owner.name.empty()) return kind == "none";
  return is_of_kind(pod.owner, kind) || ((kind.starts_with("deployment") || kind.starts_with("cronjob")) &&
                                         is_of_kind(get_workload(pod), kind));
}

}  // namespace

NameSet::NameSet(std::vector<std::string> patterns) : patterns_(std::move(patterns)) {
  std::ranges::sort(patterns_);
  patterns_.erase(std::ranges::unique(patterns_).begin(), patterns_.end());
  const auto names = std::ranges::stable_partition(patterns_, [](const std::string& pattern) {
    return pattern.find_first_of("*?[") != std::string::npos;
  });
  glob_count_ = patterns_.size() - names.size();
}

bool NameSet::matches(std::string_view name) const {
  const std::span all(patterns_);
  return std::ranges::binary_search(all.subspan(glob_count_), name, std::less<>()) ||
         std::ranges::any_of(all.first(glob_count_),
                             [&](const std::string& glob) { return glob_matches(glob, name); });
}

bool Match::matches(const PodView& pod, Cause cause) const {
  return is_empty_or_any_of(causes, [&](Cause expected) { return expected == cause; }) &&
         is_empty_or_any_of(owner_kinds,
                            [&](const std::string& kind) { return has_owner_kind(pod, kind); }) &&
         (namespaces.empty() || namespaces.matches(pod.ns)) && labels.matches(pod.labels) &&
         is_empty_or_any_of(
             exit_codes,
             [&](std::int32_t code) { return std::ranges::contains(pod.exits, code, &ExitView::code); }) &&
         (reasons.empty() ||
          has_reason(reasons, get_reason_and_message(pod).first, pod.exits, pod.waiting_reasons));
}

}  // namespace podgc
