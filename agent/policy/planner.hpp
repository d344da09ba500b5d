#pragma once

#include <memory>
#include <vector>

#include "policy/evaluate_pod.hpp"
#include "policy/exemptions.hpp"
#include "policy/node_rules.hpp"
#include "policy/pod_index.hpp"
#include "policy/retention.hpp"

namespace podgc {

// A pod is new, has a new version, or was re-evaluated.
struct PodChange {
  const PodEntry& pod;
  const PodAttributes& before;
  const PodView* view;  // null unless the version is new
  EventSource source;
};

// A client has started to delete `pod`, which still has its previous attributes.
struct PodDeletionEvent {
  const PodEntry& pod;
  const PodView* view;  // null if the final state is unknown
};

struct RetentionStatus {
  enum class State : std::uint8_t { Live, Exempt, Kept, Waiting, Due };

  State state = State::Kept;
  Trigger trigger = Trigger::None;
  ExemptionStatus exemption;
  std::optional<ServerTime> delete_at;
  std::optional<RetentionLimit::Rank> max_rank;
  std::optional<RetentionLimit::Rank> threshold_rank;
};
constexpr auto get_enum_names(RetentionStatus::State /*tag*/) {
  return make_string_array("live", "exempt", "kept", "waiting", "due");
}

// The one decision path of every command: pods and nodes in, PodEntry::due() out.
class Planner {
 public:
  // None of these may change the planner.
  class Listener {
   public:
    virtual ~Listener() = default;
    // PodEntry::due() or the pod's dry_run_state may have changed.
    virtual void requeue(PodEntry& /*pod*/) {}
    // The pod's attributes are about to change, so it must leave any set that is sorted by them.
    virtual void dequeue(PodEntry& /*pod*/) {}
    virtual void on_pod_changed(PodEntry& /*pod*/, const PodChange& /*change*/) {}
    virtual void on_deletion_started(const PodDeletionEvent& /*event*/) {}
    // The entry is about to be destroyed.
    virtual void on_pod_removed(PodEntry& /*pod*/) {}
  };

  explicit Planner(Policy policy, PodFilter filter = {}, Listener* listener = nullptr);
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  // The index stores no labels. So if the rules have changed, a terminated pod is not due until `observe` or
  // `reevaluate` has been called for it.
  void set_policy(Policy policy);
  // Applies the rules to `pod` unless it is evaluated already. `view` must be the version in the index.
  void reevaluate(PodEntry& pod, const PodView& view);
  [[nodiscard]] bool is_evaluated() const { return unevaluated_count_ == 0; }
  // Needs no re-evaluation of the pods.
  void set_detected_threshold(BuiltInThreshold threshold);
  // The lowest value in the mirror pods of kube-controller-manager; else `fallback`.
  [[nodiscard]] BuiltInThreshold detect_threshold(BuiltInThreshold fallback) const;

  // Sets the time for the calls that follow.
  void advance(Now now);

  void begin_list();
  void observe(const PodView& view, EventSource source) { observe(view, source, nullptr); }
  // `last_state` is the object in the DELETED event, if there was one.
  void erase(std::string_view ns, std::string_view name, const PodView* last_state = nullptr);
  void end_list();

  // Call process_dirty_pods after changing the cache.
  [[nodiscard]] NamespaceCache& namespaces() { return exemptions_.get_rule_resolver().namespaces(); }
  [[nodiscard]] const NamespaceCache& namespaces() const {
    return exemptions_.get_rule_resolver().namespaces();
  }
  void process_dirty_pods();
  [[nodiscard]] RetentionOverrides get_overrides(const PodEntry& pod) const {
    return exemptions_.get_rule_resolver().get_overrides(pod).overrides;
  }

  // To copy another planner's pods, call begin_list, observe_copy for each pod, and finish_copy.
  void observe_copy(const PodEntry& original, const PodView& view) {
    observe(view, EventSource::List, &original);
  }
  void finish_copy(const Planner& original);

  // From now on, only the pods that are in plan() can be due.
  void freeze();
  void deselect(PodEntry& pod);

  // The pods that are due, or will be when their node's quarantine ends, in deletion order.
  [[nodiscard]] std::vector<const PodEntry*> plan() const;
  [[nodiscard]] Trigger get_planned_trigger(const PodEntry& pod) const;
  [[nodiscard]] RetentionStatus get_retention_status(const PodEntry& pod) const;
  // Whether the pod is due, or may be due on an agent with an earlier finish time or another clock estimate.
  [[nodiscard]] bool is_about_due(const PodEntry& pod) const;
  // When a due pod may be deleted. A sibling may have been deleted just before the first list, to be
  // recreated, so a pod that waits for its siblings is deleted only after they have been watched for minAge.
  [[nodiscard]] Instant get_sibling_watch_end(const PodEntry& pod) const;
  // Whether a change to another pod could make `pod` no longer due.
  [[nodiscard]] bool depends_on_other_pods(const PodEntry& pod) const;
  [[nodiscard]] Instant get_next_deadline() const;

  [[nodiscard]] const Now& now() const { return now_; }
  // The time at which all pods are evaluated. It ignores small backward steps of the server time estimate.
  [[nodiscard]] ServerTime get_evaluation_time() const { return evaluation_time_; }
  [[nodiscard]] const Policy& policy() const { return engine_->policy; }
  [[nodiscard]] const PodFilter& filter() const { return filter_; }
  [[nodiscard]] const PodIndex& index() const { return index_; }
  [[nodiscard]] const Retention& retention() const { return engine_->retention; }
  [[nodiscard]] NodeRules& nodes() { return nodes_; }
  [[nodiscard]] const NodeRules& nodes() const { return nodes_; }
  [[nodiscard]] std::size_t get_terminated_count() const { return terminated_count_; }

 private:
  struct Engine {
    Engine(Policy new_policy, Planner& planner);

    Policy policy;
    Retention retention;
    Retention dry_run;
  };

  void apply(PodEntry& pod, PodAttributes attributes, const PodView* view, EventSource source,
             bool is_forced);
  [[nodiscard]] Timestamp get_dependents_expiry(const PodEntry& owner) const;
  void requeue(PodEntry& pod);
  void add_to_limits(PodEntry& pod);
  void remove_from_limits(PodEntry& pod);
  void remove_pod(PodEntry& pod, const PodView* last_state = nullptr);
  void observe(const PodView& view, EventSource source, const PodEntry* original);
  void set_evaluated(PodEntry& pod, bool is_evaluated);

  Listener null_listener_;
  Listener& listener_;
  Now now_;
  ServerTime evaluation_time_;
  PodIndex index_;
  PodFilter filter_;
  Exemptions exemptions_{index_, !filter_.without_namespaces};
  NodeRules nodes_;
  std::size_t unevaluated_count_ = 0;
  std::size_t terminated_count_ = 0;
  std::unique_ptr<Engine> engine_;
  bool is_frozen_ = false;
  std::optional<Instant> first_list_end_;
  boost::unordered_flat_map<const PodEntry*, std::int64_t> threshold_flags_;  // by mirror pod
};

// The pod with the decision that makes it due now, or that a dryRun rule would make.
[[nodiscard]] DeletionTarget make_deletion_target(const PodEntry& pod, const Planner& planner);

}  // namespace podgc
