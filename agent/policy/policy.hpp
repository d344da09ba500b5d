#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/enum.hpp"
#include "base/time.hpp"
#include "policy/built_in_threshold.hpp"
#include "policy/match.hpp"
#include "policy/pod_entry.hpp"

namespace podgc {

enum class OrderBy : std::uint8_t { Created, Finished };
constexpr auto get_enum_names(OrderBy /*tag*/) {
  return make_string_array("created", "finished");
}

enum class Keep : std::uint8_t { Always, UnlessEvicted };
constexpr auto get_enum_names(Keep /*tag*/) {
  return make_string_array("always", "unlessEvicted");
}

enum class Per : std::uint8_t { Cluster, Namespace, Owner, Workload };
constexpr auto get_enum_names(Per /*tag*/) {
  return make_string_array("cluster", "namespace", "owner", "workload");
}

struct Rule {
  std::string name;
  Match match;
  std::optional<Match> exclude;
  std::optional<Keep> keep;
  std::optional<Duration> ttl;
  std::optional<std::size_t> max;
  Per per = Per::Cluster;
  std::optional<Duration> min_age;
  std::optional<bool> wait_for_siblings;
  std::optional<std::size_t> save_logs;
  bool dry_run = false;

  bool operator==(const Rule&) const = default;
};

struct Policy {
  std::optional<std::int64_t> threshold;  // see get_threshold
  Duration min_age = 1min;
  OrderBy order = OrderBy::Created;
  std::vector<Cause> delete_first{Cause::Evicted};
  bool node_rules = false;
  bool honor_keep = true;
  std::optional<Duration> max_keep;
  bool wait_for_siblings = true;
  Duration controller_grace_period = 1h;
  std::size_t save_logs = 0;
  std::vector<Rule> rules;
  std::optional<std::int64_t> configured_built_in_threshold;
  BuiltInThreshold detected_threshold;  // from the cluster, and not from the config

  [[nodiscard]] BuiltInThreshold get_built_in_threshold() const;
  // If `threshold` is unset: 10,000, or 80% of the built-in threshold if that is less.
  [[nodiscard]] std::int64_t get_threshold() const;

  [[nodiscard]] const Rule* find_rule(RuleId id) const { return id == kNoRule ? nullptr : &rules[id]; }
  [[nodiscard]] std::string_view get_rule_name(RuleId id) const {
    return id == kNoRule ? std::string_view() : rules[id].name;
  }
  [[nodiscard]] Duration get_min_age(RuleId id) const {
    return id == kNoRule ? min_age : rules[id].min_age.value_or(min_age);
  }
  // How long a pod with PodAttributes::owner_reads_result stays needed after it or its last sibling ended.
  [[nodiscard]] Duration get_grace_period(RuleId id) const {
    const Duration global = std::max(controller_grace_period, min_age);
    return id == kNoRule ? global : rules[id].min_age.value_or(global);
  }
  [[nodiscard]] Duration get_max_grace_period() const;
  [[nodiscard]] bool protects_needed_pods(RuleId id) const {
    return id == kNoRule ? wait_for_siblings : rules[id].wait_for_siblings.value_or(wait_for_siblings);
  }
  struct Expiry {
    ServerTime time;
    bool by_override = false;
  };
  [[nodiscard]] std::optional<Expiry> get_expiry(const PodAttributes& attributes, RuleId id) const;
  // The number of log lines to save for each container of a terminated pod.
  [[nodiscard]] std::size_t get_log_line_count(const PodAttributes& attributes) const {
    const std::size_t default_count = attributes.cause == Cause::Succeeded ? 0 : save_logs;
    return attributes.rule == kNoRule ? default_count
                                      : rules[attributes.rule].save_logs.value_or(default_count);
  }
  [[nodiscard]] bool saves_logs() const {
    return save_logs > 0 ||
           std::ranges::any_of(rules, [](const Rule& item) { return item.save_logs.value_or(0) > 0; });
  }

  bool operator==(const Policy&) const = default;
};

// A strict total order over the pods of one index. Lesser pods are deleted first.
class DeletionOrder {
 public:
  explicit DeletionOrder(const Policy& policy);

  bool operator()(const PodEntry* a, const PodEntry* b) const noexcept {
    if (const auto by_key = get_sort_key(*a->attributes) <=> get_sort_key(*b->attributes);
        std::is_neq(by_key))
      return std::is_lt(by_key);
    return std::pair(a->name(), a->ns.text()) < std::pair(b->name(), b->ns.text());
  }

 private:
  [[nodiscard]] std::tuple<bool, std::uint8_t, Timestamp> get_sort_key(
      const PodAttributes& attributes) const {
    // Pods past their rule's ttl sort first, so that a long podgc/ttl cannot make another tenant's pod due.
    return {!attributes.exceeds_rule_ttl, cause_rank_[attributes.cause],
            is_by_finish_time_ ? attributes.finished : attributes.created};
  }

  EnumArray<Cause, std::uint8_t> cause_rank_;
  bool is_by_finish_time_;
};

}  // namespace podgc
