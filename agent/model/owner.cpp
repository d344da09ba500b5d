#include "model/owner.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace podgc {

std::string make_owner_key(std::string_view ns, const OwnerView& owner) {
  if (owner.name.empty()) return {};
  // The fields of an owner reference are arbitrary text and may contain the separator.
  std::string key;
  key.reserve(ns.size() + owner.kind.size() + owner.name.size() + owner.uid.size() + 3);
  key += ns;
  for (const std::string_view part : {owner.kind, owner.name, owner.uid}) {
    key.append(1, '\n').append(part.substr(0, part.find('\n')));
  }
  return key;
}

std::string_view strip_owner_uid(std::string_view key) {
  return key.substr(0, key.rfind('\n'));
}

OwnerName parse_owner_key(std::string_view key) {
  return {.ns = take_field(key, '\n'), .kind = take_field(key, '\n'), .name = take_field(key, '\n')};
}

std::string_view find_deployment(const PodView& pod) {
  // Only this label distinguishes a ReplicaSet of Deployment "web" from a standalone one named "web-canary".
  const auto hash = std::ranges::find(pod.labels, "pod-template-hash", &KeyValue::key);
  const std::size_t dash = pod.owner.name.rfind('-');
  if (!is_of_kind(pod.owner, "ReplicaSet.apps") || hash == pod.labels.end() ||
      dash == std::string_view::npos || pod.owner.name.substr(dash + 1) != hash->value) {
    return {};
  }
  return pod.owner.name.substr(0, dash);
}

OwnerView get_workload(const OwnerView& owner, std::string_view deployment, Timestamp time) {
  if (!deployment.empty()) return {.kind = "Deployment", .name = deployment, .group = "apps"};
  const std::size_t dash = owner.name.rfind('-');
  if (!is_of_kind(owner, "Job.batch") || dash == std::string_view::npos) return owner;
  // A CronJob suffixes each Job with its scheduled time in Unix minutes. A YYYYMMDD suffix is out of range.
  const std::int64_t minute = parse_number<std::uint32_t>(owner.name.substr(dash + 1)).value_or(0);
  const std::int64_t minutes_before = (time.time_since_epoch() / 1min) - minute;
  return minutes_before >= -60 && minutes_before <= 24h * 90 / 1min
             ? OwnerView{.kind = "CronJob", .name = owner.name.substr(0, dash), .group = "batch"}
             : owner;
}

OwnerView get_workload(const PodView& pod) {
  return get_workload(pod.owner, find_deployment(pod), pod.created);
}

std::string_view get_workload_key(std::string_view owner_key) {
  const std::string_view key_without_uid = strip_owner_uid(owner_key);
  return key_without_uid.substr(0, key_without_uid.rfind('-'));
}

std::string_view expand_kind_alias(std::string_view alias) {
  constexpr auto kShortNames = std::to_array<KeyValue>({{"Deployment", "deploy"},
                                                        {"CronJob", "cj"},
                                                        {"ReplicaSet", "rs"},
                                                        {"DaemonSet", "ds"},
                                                        {"StatefulSet", "sts"},
                                                        {"ReplicationController", "rc"},
                                                        {"Pod", "po"},
                                                        {"Job", "jobs"}});
  for (const auto& [kind, short_name] : kShortNames) {
    if (equal_ignoring_case(alias, short_name) || equal_ignoring_case(alias, std::string(kind) + "s"))
      return kind;
  }
  return {};
}

bool is_of_kind(const OwnerView& owner, std::string_view pattern) {
  const std::size_t dot = pattern.find('.');
  // History records do not store the group.
  return equal_ignoring_case(pattern.substr(0, dot), owner.kind) &&
         (dot == std::string_view::npos || owner.group.empty() ||
          equal_ignoring_case(pattern.substr(dot + 1), owner.group));
}

std::string normalize_owner_pattern(std::string_view pattern) {
  const std::size_t end = pattern.contains('/') ? pattern.find_first_of("./") : 0;
  const std::string_view kind = expand_kind_alias(pattern.substr(0, end));
  return kind.empty() ? std::string(pattern) : std::string(kind).append(pattern.substr(end));
}

bool matches_owner(std::string_view pattern, const OwnerView& owner, const OwnerView& workload) {
  const std::size_t slash = pattern.find('/');
  const bool is_any_kind = slash == std::string_view::npos;
  const std::string glob(is_any_kind ? pattern : pattern.substr(slash + 1));
  const auto is_match = [&](const OwnerView& candidate) {
    return !candidate.name.empty() && (is_any_kind || is_of_kind(candidate, pattern.substr(0, slash))) &&
           glob_matches(glob, candidate.name);
  };
  return is_match(owner) || is_match(workload);
}

}  // namespace podgc
