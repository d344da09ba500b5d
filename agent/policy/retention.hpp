#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <tuple>

#include <boost/unordered/unordered_flat_map.hpp>

#include "policy/deadlines.hpp"
#include "policy/retention_limit.hpp"

namespace podgc {

// The maximum time between the two writes of a DELETE, after which podgc completes the deletion.
inline constexpr Duration kIncompleteDeletionTimeout = 5s;

// Checks terminated pods against their rule's ttl, their rule's max and the threshold. A pod that exceeds one
// becomes due at minAge. The result is stored in the pod's RetentionState.
class Retention {
 public:
  // The dryRun rules have a Retention of their own, so that they cannot affect a real deletion.
  // In Mode::Requested a PodFilter replaces the limits.
  enum class Mode : std::uint8_t { Real, DryRun, Requested };

  // `on_change` is called for each pod that becomes or stops being due.
  Retention(const Policy& policy, Mode mode, std::function<void(PodEntry&)> on_change);

  void add(PodEntry& pod);
  void remove(PodEntry& pod);
  // For a pod whose Retentions are about to be discarded.
  static void reset(PodEntry& pod) {
    pod.retention_state.value_ = pod.dry_run_state.value_ = RetentionState();
  }
  // Call after the policy's detected_threshold has changed, which cannot turn the threshold on or off.
  void update_threshold();

  void advance(ServerTime now);

  [[nodiscard]] ServerTime get_next_deadline() const {
    return std::min(expiring_.get_next_deadline(), too_young_.get_next_deadline());
  }
  [[nodiscard]] std::size_t get_too_young_count() const { return too_young_.size(); }
  [[nodiscard]] std::size_t get_threshold_pod_count() const { return threshold_ ? threshold_->size() : 0; }

  [[nodiscard]] ServerTime get_min_age_end(const PodEntry& pod) const;
  [[nodiscard]] std::optional<ServerTime> get_expiry_time(const PodEntry& pod) const;
  // Both take O(N), and return nullopt if the pod does not count against that limit.
  [[nodiscard]] std::optional<RetentionLimit::Rank> get_max_rank(const PodEntry& pod) const;
  [[nodiscard]] std::optional<RetentionLimit::Rank> get_threshold_rank(const PodEntry& pod) const {
    return threshold_ ? threshold_->find_rank(pod) : std::nullopt;
  }

 private:
  // Pods with equal groups share a rule's max.
  using Group = std::tuple<RuleId, InternedString, const PodEntry*, std::string>;

  [[nodiscard]] std::optional<Group> get_group(const PodEntry& pod) const;
  [[nodiscard]] RetentionState& get_mutable_state(PodEntry& pod) const {
    return (mode_ != Mode::DryRun ? pod.retention_state : pod.dry_run_state).value_;
  }
  [[nodiscard]] RuleId get_rule_id(const PodEntry& pod) const {
    return mode_ != Mode::DryRun ? pod.attributes->rule : pod.attributes->dry_run_rule;
  }

  void add_to_limits(PodEntry& pod);
  void remove_from_limits(PodEntry& pod);
  void add_to_threshold(PodEntry& pod);
  void remove_from_threshold(PodEntry& pod);
  void set_trigger(PodEntry& pod, Trigger trigger);

  const Policy& policy_;
  Mode mode_;
  std::function<void(PodEntry&)> on_change_;
  ServerTime now_;
  Deadlines<ServerTime, PodEntry> expiring_;
  Deadlines<ServerTime, PodEntry> too_young_;
  boost::unordered_flat_map<Group, RetentionLimit> group_limits_;
  std::optional<RetentionLimit> threshold_;
};

}  // namespace podgc
