#pragma once

#include <string>
#include <string_view>

#include "model/views.hpp"

namespace podgc {

// Includes `ns`, so that a forged owner reference cannot use up the retention limit of another tenant.
[[nodiscard]] std::string make_owner_key(std::string_view ns, const OwnerView& owner);
[[nodiscard]] std::string_view strip_owner_uid(std::string_view key);

struct OwnerName {
  std::string_view ns;
  std::string_view kind;
  std::string_view name;
};
// Parses a key from make_owner_key, with or without its uid.
[[nodiscard]] OwnerName parse_owner_key(std::string_view key);

// The name of the Deployment that owns the pod's ReplicaSet, or empty.
[[nodiscard]] std::string_view find_deployment(const PodView& pod);

// A pod's Deployment or CronJob, else its controlling owner. `time` is any time in the pod's lifetime.
[[nodiscard]] OwnerView get_workload(const OwnerView& owner, std::string_view deployment, Timestamp time);

[[nodiscard]] OwnerView get_workload(const PodView& pod);
// Equal for the owner_keys of one Deployment's ReplicaSets, or of one CronJob's Jobs.
[[nodiscard]] std::string_view get_workload_key(std::string_view owner_key);

// The kind for a kubectl short name or plural; empty if `alias` is neither.
[[nodiscard]] std::string_view expand_kind_alias(std::string_view alias);
// `pattern` is KIND or KIND.GROUP. A bare KIND matches every group.
[[nodiscard]] bool is_of_kind(const OwnerView& owner, std::string_view pattern);
// Expands the kind alias in a pattern such as "deploy/web".
[[nodiscard]] std::string normalize_owner_pattern(std::string_view pattern);
// True if `pattern` (NAME or KIND/NAME) matches `owner` or `workload`. NAME may be a glob.
[[nodiscard]] bool matches_owner(std::string_view pattern, const OwnerView& owner, const OwnerView& workload);

}  // namespace podgc
