#pragma once

#include <functional>
#include <string_view>

#include <boost/unordered/unordered_map.hpp>

#include "policy/deadlines.hpp"
#include "policy/pod_index.hpp"

namespace podgc {

// How long a node must be missing before its pods count as orphans.
inline constexpr Duration kQuarantine = 40s;

// Sets each pod's node_rule_state from the pod and its node. A node stores only a pod count, as sets of pods
// would add a tenth to the index. Finding a node's pods is rare, and scans the index.
class NodeRules {
 public:
  // `on_change` is called for each pod whose trigger changes because its node changed.
  NodeRules(const PodIndex& index, std::function<void(PodEntry&)> on_change)
      : index_(index), on_change_(std::move(on_change)) {}

  void update(PodEntry& pod, const InternedString& previous_node);
  void remove(PodEntry& pod) { unbind(pod, pod.attributes->node); }
  // Removes every node and resets every pod's state, without calling `on_change`.
  void clear();

  void begin_list();
  void observe(const NodeView& view);
  void erase(std::string_view name);
  void end_list();

  void advance(Instant now);
  [[nodiscard]] Instant get_next_deadline() const { return quarantines_.get_next_deadline(); }
  // When the pod becomes an orphan if its node stays missing. kNever if the node is not in quarantine.
  [[nodiscard]] Instant get_quarantine_end(const PodEntry& pod) const;

 private:
  struct Node {
    // The trigger for a pod on this node that is being deleted.
    [[nodiscard]] Trigger get_trigger() const {
      if (is_quarantine_expired) return Trigger::Orphaned;
      return exists && out_of_service ? Trigger::OutOfService : Trigger::None;
    }
    [[nodiscard]] Trigger get_pod_trigger(const PodEntry& pod) const {
      const bool is_deleting = pod.attributes->deletion != DeletionState::None;
      return is_quarantine_expired || is_deleting ? get_trigger() : Trigger::None;
    }

    bool exists = false;
    bool is_listed = false;
    bool out_of_service = false;
    bool is_quarantine_expired = false;
    std::uint32_t pod_count = 0;
    Instant quarantine_end = kNever;
  };
  using Nodes = boost::unordered_map<InternedString, Node>;

  void unbind(PodEntry& pod, const InternedString& node_name);
  void set_state(Node& node, bool exists, bool out_of_service);
  void end_quarantine(Node& node);
  void update_quarantine(Nodes::iterator node);
  void update_triggers();

  const PodIndex& index_;
  std::function<void(PodEntry&)> on_change_;
  Instant now_;
  bool is_listing_ = false;
  bool has_stale_triggers_ = false;
  Nodes nodes_;
  Deadlines<Instant, Node> quarantines_;
};

}  // namespace podgc
