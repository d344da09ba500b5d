#include "policy/dependents.hpp"

#include <boost/container/small_vector.hpp>

#include "model/owner.hpp"

namespace podgc {
namespace {

DependentWait get_own_state(const PodEntry& pod) {
  const PodAttributes& attributes = *pod.attributes;
  if (!attributes.terminated || attributes.is_kept() ||
      (attributes.exemption == Exemption::Needed && attributes.dependent_wait != DependentWait::Protected))
    return DependentWait::Protected;
  if (attributes.deletion != DeletionState::None) return DependentWait::None;
  const bool is_due =
      attributes.selected && (pod.retention_state->due || pod.node_rule_state->trigger != Trigger::None);
  return is_due ? DependentWait::Due : DependentWait::Retained;
}

}  // namespace

Dependents::Node* Dependents::find_node(const PodEntry& pod) const {
  const auto found = nodes_by_pod_.find(&pod);
  return found == nodes_by_pod_.end() ? nullptr : found->second;
}

Dependents::Node& Dependents::get_or_create_node(std::string_view ns, const OwnerView& reference) {
  auto& [key, node] = *nodes_.try_emplace(make_owner_key(ns, reference)).first;
  node.key = key;
  if (node.pod != nullptr) return node;
  if (PodEntry* pod = index_.find(ns, reference.name, reference.uid))
    nodes_by_pod_.emplace(node.pod = pod, &node);
  return node;
}

void Dependents::erase_if_unused(Node& node) {
  if (!node.owners.empty() || node.dependent_count > 0) return;
  nodes_by_pod_.erase(node.pod);
  nodes_.erase(std::string(node.key));
}

void Dependents::set_owners(PodEntry& pod, std::string_view uid, std::span<const OwnerView> owners) {
  const std::string_view ns = pod.ns.text();
  const OwnerView self{"Pod", pod.name(), uid};
  if (owners.empty() && (nodes_.empty() || !nodes_.contains(make_owner_key(ns, self)))) return;

  Node& node = get_or_create_node(ns, self);
  std::vector<Node*> owner_nodes;
  for (const OwnerView& reference : owners) {
    Node* const owner = &get_or_create_node(ns, reference);
    if (owner != &node && !std::ranges::contains(owner_nodes, owner)) owner_nodes.push_back(owner);
  }
  if (owner_nodes != node.owners) replace_owners(node, std::move(owner_nodes));
  erase_if_unused(node);
}

void Dependents::remove(const PodEntry& pod) {
  Node* const node = find_node(pod);
  if (node == nullptr) return;
  nodes_by_pod_.erase(std::exchange(node->pod, nullptr));
  replace_owners(*node, {});
  erase_if_unused(*node);
}

void Dependents::replace_owners(Node& node, std::vector<Node*> owners) {
  const auto add_to_counts = [&](std::ptrdiff_t delta) {
    for (Node* owner : node.owners) {
      // An owner's first dependent makes it a nested owner of its own owners.
      set_linked(*owner, false);
      owner->dependent_count += static_cast<std::size_t>(delta);
      set_linked(*owner, true);
    }
    set_linked(node, delta > 0);
    notify_owners(node);
  };
  add_to_counts(-1);
  node.owners.swap(owners);
  add_to_counts(+1);
  for (Node* previous_owner : owners) erase_if_unused(*previous_owner);
}

void Dependents::update_state(const PodEntry& pod) {
  Node* const node = find_node(pod);
  if (node == nullptr || node->state == get_own_state(pod)) return;
  set_linked(*node, false);
  node->state = get_own_state(pod);
  set_linked(*node, true);
  notify_owners(*node);
}

void Dependents::set_linked(Node& node, bool is_linked) {
  for (Node* owner : node.owners) {
    if (node.dependent_count == 0) {
      owner->leaf_counts[std::to_underlying(node.state)] += is_linked ? 1 : -1;
    } else {
      is_linked ? void(owner->nested_owners.insert(&node)) : void(owner->nested_owners.erase(&node));
    }
  }
}

void Dependents::notify_owners(const Node& node) const {
  boost::unordered_flat_set<const Node*> visited;
  std::vector<const Node*> level{&node};
  // More distant owners are over kMaxNestedOwners with or without this node.
  for (std::size_t distance = 0; distance <= kMaxNestedOwners + 1 && !level.empty(); ++distance) {
    for (const Node* dependent : std::exchange(level, {})) {
      for (const Node* owner : dependent->owners) {
        if (!visited.insert(owner).second) continue;
        level.push_back(owner);
        if (owner->pod != nullptr) on_change_(*owner->pod);
      }
    }
  }
}

DependentWait Dependents::evaluate(const PodEntry& owner) const {
  const Node* const root = find_node(owner);
  if (root == nullptr) return DependentWait::None;
  boost::container::small_vector<const Node*, kMaxNestedOwners + 1> reached{root};
  bool is_in_cycle = false;
  DependentWait leaf_state = DependentWait::None;
  DependentWait nested_state = DependentWait::None;
  for (std::size_t index = 0; index < reached.size(); ++index) {
    const Node& node = *reached[index];
    for (const DependentWait state :
         {DependentWait::Due, DependentWait::Retained, DependentWait::Protected}) {
      if (node.leaf_counts[std::to_underlying(state)] > 0) leaf_state = std::max(leaf_state, state);
    }
    for (const Node* nested : node.nested_owners) {
      is_in_cycle = is_in_cycle || nested == root;
      if (std::ranges::contains(reached, nested)) continue;
      if (reached.size() > kMaxNestedOwners) return DependentWait::Protected;
      reached.push_back(nested);
      nested_state = std::max(nested_state, nested->state);
    }
  }
  // Pods that own each other cannot each be deleted last.
  return is_in_cycle && nested_state == DependentWait::Due ? leaf_state : std::max(leaf_state, nested_state);
}

std::vector<const PodEntry*> Dependents::find_direct_dependents(const PodEntry& owner) const {
  const Node* const owner_node = find_node(owner);
  std::vector<const PodEntry*> dependents;
  for (const auto& [pod, node] : nodes_by_pod_) {
    if (std::ranges::contains(node->owners, owner_node)) dependents.push_back(pod);
  }
  return dependents;
}

}  // namespace podgc
