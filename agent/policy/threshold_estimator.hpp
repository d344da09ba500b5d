#pragma once

#include <optional>
#include <vector>

#include <boost/unordered/unordered_flat_set.hpp>

#include "policy/planner.hpp"

namespace podgc {

// Infers the built-in collector's threshold from other clients' deletions, where no mirror pod shows its
// flag.
//
// Every 20 s that collector deletes the first terminated pods in its order, until `threshold` are left. A
// round is such a burst. Two rounds that leave the same count give an estimate, unless a tenant, a Job's TTL
// or another podgc could have made them.
class ThresholdEstimator {
 public:
  // An estimate is dropped when the cluster has exceeded it for this long.
  static constexpr Duration kMaxExceededTime = 2min;

  explicit ThresholdEstimator(const Planner& planner) : planner_(planner) {}

  // Another client has started to delete `pod`, which is terminated and still has its previous attributes.
  void on_deletion(const PodEntry& pod);
  // `is_observing`: on_deletion is being called for every such pod.
  void advance(bool is_observing);
  [[nodiscard]] Instant get_next_deadline() const;

  [[nodiscard]] BuiltInThreshold get_threshold() const;
  // Continues from what another agent has stored.
  void set_threshold(BuiltInThreshold threshold);

 private:
  // The built-in collector's order, except for ties.
  using SortKey = std::pair<bool, Timestamp>;

  struct ObservedDeletion {
    Instant time;
    SortKey sort_key;
    InternedString ns;
    std::int64_t terminated_count = 0;  // just before the deletion
    bool has_other_explanation = false;
  };

  struct Estimate {
    [[nodiscard]] bool matches(std::int64_t count) const;

    std::int64_t value = 0;
    Instant drop_at = kNever;  // set while the cluster exceeds `value`
  };

  // The rounds that have left the same count so far.
  struct Hypothesis : Estimate {
    Instant first_round_start;
    boost::unordered_flat_set<InternedString> namespaces;
    bool has_other_explanation = true;
  };

  [[nodiscard]] static SortKey get_sort_key(const PodAttributes& attributes) {
    return {!attributes.has_evicted_reason, attributes.created};
  }
  [[nodiscard]] Instant get_time() const { return planner_.now().local; }
  void find_round();
  void add_round(std::span<const ObservedDeletion> round);
  [[nodiscard]] bool is_beyond_one_tenant(const boost::unordered_flat_set<InternedString>& namespaces) const;
  template <class T>
  void drop_if_exceeded(std::optional<T>& estimate, bool is_observing) const;

  const Planner& planner_;
  std::vector<ObservedDeletion> deletions_;
  Instant next_search_ = kNever;
  std::optional<Hypothesis> hypothesis_;
  std::optional<Estimate> estimate_;
};

}  // namespace podgc
