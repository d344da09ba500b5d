#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include "policy/deadlines.hpp"
#include "policy/dependents.hpp"
#include "policy/owner_index.hpp"
#include "policy/policy.hpp"
#include "policy/rule_resolver.hpp"

namespace podgc {

struct ExemptionStatus {
  enum class Source : std::uint8_t {
    Pod,
    Namespace,
    InvalidTtl,
    LiveSibling,
    GracePeriod,
    ControllerHold,
    ProtectedDependent,
    RetainedDependent
  };

  Exemption reason = Exemption::None;
  Source source = Source::Pod;
  Timestamp until = Timestamp::max();
};

// Decides which pods are exempt. That also depends on a pod's Namespace, siblings and dependents and on the
// time, so this class marks the pod dirty when one of those changes.
class Exemptions {
 public:
  Exemptions(const PodIndex& index, bool reads_namespaces);
  Exemptions(const Exemptions&) = delete;
  Exemptions& operator=(const Exemptions&) = delete;

  // `policy` must stay valid until the next call.
  void set_policy(const Policy& policy) {
    policy_ = &policy;
    max_grace_period_ = policy.get_max_grace_period();
  }
  void advance(const Now& now);
  // Copies what the pods themselves do not show: the Namespaces, and when deleted siblings ended.
  void copy_context_from(const Exemptions& other);
  // During a list, marking siblings dirty is deferred until the list ends.
  void set_listing(bool is_listing);

  // Call for a new or changed pod, before `attributes` is assigned to it.
  void update(PodEntry& pod, PodAttributes& attributes, const PodView& view);
  void remove(PodEntry& pod);
  // Sets the rules and the exemption in `attributes`, and schedules the exemption's expiry.
  void evaluate(PodEntry& pod, PodAttributes& attributes);
  // Removes and returns a pod that needs another call of `evaluate`, or null.
  [[nodiscard]] PodEntry* pop_dirty_pod() {
    return dirty_.empty() ? nullptr : dirty_.extract(dirty_.begin()).value();
  }

  [[nodiscard]] ExemptionStatus get_exemption_status(const PodEntry& pod,
                                                     const PodAttributes& attributes) const;
  [[nodiscard]] bool expires_by(const PodEntry& pod, ServerTime time) const {
    const auto found = expiry_by_pod_.find(&pod);
    return found != expiry_by_pod_.end() && found->second <= time;
  }
  // When maxKeep ends every exemption except a keep rule's. Timestamp::max() if maxKeep is unset.
  [[nodiscard]] Timestamp get_max_keep_end(const PodAttributes& attributes) const;
  [[nodiscard]] bool can_be_needed(const PodAttributes& attributes) const {
    return policy_->protects_needed_pods(attributes.rule) && get_max_keep_end(attributes) > now_.server;
  }
  // Whether a change to another pod could make this one needed.
  [[nodiscard]] bool may_be_needed(const PodEntry& pod) const;
  [[nodiscard]] ServerTime get_next_deadline() const { return expirations_.get_next_deadline(); }
  [[nodiscard]] auto& dependents(this auto& self) { return self.dependents_; }
  [[nodiscard]] auto& get_rule_resolver(this auto& self) { return self.rule_resolver_; }

 private:
  [[nodiscard]] std::optional<ExemptionStatus> find_keep_exemption(const PodEntry& pod,
                                                                   const PodAttributes& attributes) const;
  [[nodiscard]] std::optional<ExemptionStatus> find_controller_exemption(
      const PodAttributes& attributes) const;
  [[nodiscard]] DependentWait evaluate_dependents(const PodEntry& pod, const PodAttributes& attributes) const;
  [[nodiscard]] std::optional<ExemptionStatus> filter_expired(ExemptionStatus exemption,
                                                              const PodAttributes& attributes) const;
  [[nodiscard]] Timestamp get_rule_ttl_end(const PodAttributes& attributes) const;
  void update_siblings(PodEntry& pod, const PodAttributes& attributes);
  void mark_dirty(const InternedString& owner);
  void set_expiry(PodEntry& pod, Timestamp until);

  const PodIndex& index_;
  const Policy* policy_ = nullptr;
  Duration max_grace_period_{};
  Now now_;
  RuleResolver rule_resolver_;
  OwnerIndex owners_;
  Dependents dependents_;

  Deadlines<ServerTime, PodEntry> expirations_;
  boost::unordered_flat_map<const PodEntry*, Timestamp> expiry_by_pod_;
  absl::btree_set<PodEntry*> dirty_;
  std::optional<boost::unordered_flat_set<InternedString>> dirty_owners_;  // set during a list
};

}  // namespace podgc
