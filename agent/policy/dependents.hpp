#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <boost/unordered/unordered_map.hpp>

#include "policy/pod_index.hpp"

namespace podgc {

// The graph of pods that own other pods. Kubernetes deletes a dependent with its owner.
//
// An owner's result is computed from the state of each pod that it reaches, never from another owner's
// result. So it does not depend on the order of events, also where pods own each other.
class Dependents {
 public:
  // An owner with more nested owners among its dependents is DependentWait::Protected.
  static constexpr std::size_t kMaxNestedOwners = 16;

  // `on_change` is called for each owner whose result may have changed.
  Dependents(const PodIndex& index, std::function<void(PodEntry&)> on_change)
      : index_(index), on_change_(std::move(on_change)) {}

  void set_owners(PodEntry& pod, std::string_view uid, std::span<const OwnerView> owners);
  void remove(const PodEntry& pod);
  // Call after the pod's attributes or triggers have changed.
  void update_state(const PodEntry& pod);

  [[nodiscard]] bool has_dependents(const PodEntry& pod) const {
    const Node* const node = find_node(pod);
    return node != nullptr && node->dependent_count > 0;
  }
  // The highest state among the direct and indirect dependents of `owner`.
  [[nodiscard]] DependentWait evaluate(const PodEntry& owner) const;
  // Takes O(N).
  [[nodiscard]] std::vector<const PodEntry*> find_direct_dependents(const PodEntry& owner) const;

 private:
  struct Node {
    std::string_view key;                       // see make_owner_key
    PodEntry* pod = nullptr;                    // null if only a reference to it exists
    DependentWait state = DependentWait::None;  // of this pod, excluding its dependents
    std::vector<Node*> owners;
    std::size_t dependent_count = 0;
    // Dependents that own no pod are only counted, by state, so that a large fan-out costs nothing.
    std::array<std::int32_t, 4> leaf_counts{};
    boost::unordered_flat_set<Node*> nested_owners;
  };

  [[nodiscard]] Node* find_node(const PodEntry& pod) const;
  Node& get_or_create_node(std::string_view ns, const OwnerView& reference);
  void erase_if_unused(Node& node);
  void replace_owners(Node& node, std::vector<Node*> owners);
  static void set_linked(Node& node, bool is_linked);
  void notify_owners(const Node& node) const;

  const PodIndex& index_;
  std::function<void(PodEntry&)> on_change_;
  boost::unordered_map<std::string, Node> nodes_;
  boost::unordered_flat_map<const PodEntry*, Node*> nodes_by_pod_;
};

}  // namespace podgc
