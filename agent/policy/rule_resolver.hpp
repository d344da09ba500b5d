#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "policy/namespace_cache.hpp"
#include "policy/pod_entry.hpp"
#include "policy/policy.hpp"
#include "policy/retention_overrides.hpp"

namespace podgc {

// Resolves a terminated pod's rules and overrides, which depend on the pod and its Namespace. It stores the
// pod's inputs, so that a Namespace change needs no relist of the pods.
class RuleResolver {
 public:
  RuleResolver(bool reads_namespaces, std::function<void(std::string_view name)> on_change)
      : reads_namespaces_(reads_namespaces), namespaces_(std::move(on_change)) {}

  // Call for each new version of the pod, before `resolve`.
  void update(const PodEntry& pod, const PodView& view, const Policy& policy, PodAttributes& attributes);
  void remove(const PodEntry& pod);
  // Sets the rules and `ttl_override_expiry` from the cached Namespace.
  void resolve(const PodEntry& pod, const Policy& policy, PodAttributes& attributes) const;

  // For each key, the pod's value overrides its Namespace's.
  struct EffectiveOverrides {
    RetentionOverrides overrides;
    bool is_keep_from_pod = false;
  };
  [[nodiscard]] EffectiveOverrides get_overrides(const PodEntry& pod) const;
  // Whether the pod's Namespace is missing from the cache and could affect the decision.
  [[nodiscard]] bool is_awaiting_namespace(const PodEntry& pod) const {
    return namespaces_.find(pod.ns.text()) == nullptr && (reads_namespaces_ || candidates_.contains(&pod));
  }

  [[nodiscard]] auto& namespaces(this auto& self) { return self.namespaces_; }

 private:
  bool reads_namespaces_;
  NamespaceCache namespaces_;
  // Few pods have an entry in either.
  boost::unordered_flat_map<const PodEntry*, RetentionOverrides> overrides_;
  boost::unordered_flat_map<const PodEntry*, InternedString> candidates_;
};

}  // namespace podgc
