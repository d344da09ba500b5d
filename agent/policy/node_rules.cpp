#include "policy/node_rules.hpp"

#include <utility>

namespace podgc {

void NodeRules::clear() {
  for (PodEntry& pod : index_.pods()) pod.node_rule_state.value_ = NodeRuleState();
  quarantines_ = {};
  nodes_.clear();
}

void NodeRules::update(PodEntry& pod, const InternedString& previous_node) {
  const InternedString& node_name = pod.attributes->node;
  // Blocked by a finalizer: another DELETE would have no effect.
  const bool is_blocked = pod.attributes->terminated && pod.attributes->deletion == DeletionState::Finalizer;
  // A pod that keeps its node stays bound. Otherwise updating a node's only pod would restart the quarantine.
  if (is_blocked || previous_node != node_name) unbind(pod, previous_node);
  if (is_blocked) return;
  NodeRuleState& state = pod.node_rule_state.value_;
  if (node_name.empty()) {
    state.trigger = pod.attributes->deletion == DeletionState::None ? Trigger::None : Trigger::Unscheduled;
    return;
  }
  const auto node = nodes_.try_emplace(node_name).first;
  node->second.pod_count += state.is_bound ? 0 : 1;
  state = NodeRuleState{node->second.get_pod_trigger(pod), true};
  update_quarantine(node);
}

void NodeRules::unbind(PodEntry& pod, const InternedString& node_name) {
  if (!std::exchange(pod.node_rule_state.value_, NodeRuleState()).is_bound) return;
  const auto node = nodes_.find(node_name);
  --node->second.pod_count;
  update_quarantine(node);
}

void NodeRules::begin_list() {
  is_listing_ = true;
  for (auto& [name, node] : nodes_) node.is_listed = false;
}

void NodeRules::observe(const NodeView& view) {
  Node& node = nodes_[InternedString(view.name)];
  node.is_listed = true;
  if (node.exists && node.out_of_service == view.is_out_of_service()) return;
  set_state(node, true, view.is_out_of_service());
  if (!is_listing_) update_triggers();
}

void NodeRules::erase(std::string_view name) {
  const auto node = nodes_.find(InternedString(name));
  if (node == nodes_.end()) return;
  set_state(node->second, false, false);
  update_quarantine(node);
  if (!is_listing_) update_triggers();
}

void NodeRules::end_list() {
  // This also restarts running quarantines: their nodes may have existed briefly while no watch was open.
  for (auto next = nodes_.begin(); next != nodes_.end();) {
    const auto& [name, node] = *next++;
    if (!node.is_listed) erase(name.text());
  }
  is_listing_ = false;
  update_triggers();
}

void NodeRules::advance(Instant now) {
  now_ = now;
  if (quarantines_.get_next_deadline() > now) return;
  while (Node* node = quarantines_.pop(now)) {
    node->quarantine_end = kNever;
    node->is_quarantine_expired = has_stale_triggers_ = true;
  }
  update_triggers();
}

Instant NodeRules::get_quarantine_end(const PodEntry& pod) const {
  return pod.node_rule_state->is_bound ? nodes_.at(pod.attributes->node).quarantine_end : kNever;
}

void NodeRules::set_state(Node& node, bool exists, bool out_of_service) {
  const Trigger before = node.get_trigger();
  node.exists = exists;
  node.out_of_service = out_of_service;
  end_quarantine(node);
  if (node.pod_count > 0 && node.get_trigger() != before) has_stale_triggers_ = true;
}

void NodeRules::end_quarantine(Node& node) {
  quarantines_.erase(std::exchange(node.quarantine_end, kNever), node);
  node.is_quarantine_expired = false;
}

// A missing node is in quarantine, or past it, for as long as it has pods.
void NodeRules::update_quarantine(Nodes::iterator node) {
  Node& state = node->second;
  if (state.exists) return;
  if (state.pod_count == 0) {
    end_quarantine(state);
    nodes_.erase(node);
  } else if (!state.is_quarantine_expired && state.quarantine_end == kNever) {
    state.quarantine_end = now_ + kQuarantine;
    quarantines_.insert(state.quarantine_end, state);
  }
}

void NodeRules::update_triggers() {
  if (!std::exchange(has_stale_triggers_, false)) return;
  for (PodEntry& pod : index_.pods()) {
    if (!pod.node_rule_state->is_bound) continue;
    const Trigger trigger = nodes_.at(pod.attributes->node).get_pod_trigger(pod);
    if (trigger == pod.node_rule_state->trigger) continue;
    pod.node_rule_state.value_.trigger = trigger;
    on_change_(pod);
  }
}

}  // namespace podgc
