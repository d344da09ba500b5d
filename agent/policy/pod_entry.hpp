#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include <boost/pool/pool.hpp>

#include "base/enum.hpp"
#include "base/time.hpp"
#include "model/cause.hpp"
#include "model/controllers.hpp"
#include "model/deletion.hpp"
#include "model/interned_string.hpp"

namespace podgc {

// Why a terminated pod counts against no limit and is not deleted.
enum class Exemption : std::uint8_t {
  None,
  Deleting,
  Finalizer,
  Mirror,
  Keep,
  Rule,
  Needed,
  UnseenNamespace
};
constexpr auto get_enum_names(Exemption /*tag*/) {
  return make_string_array("none", "deleting", "finalizer", "mirror", "keep", "rule", "needed", "namespace");
}

enum class DeletionState : std::uint8_t {
  None,
  Graceful,    // it has a grace period
  Finalizer,   // only a finalizer blocks its removal
  Incomplete,  // no grace period or finalizer: the second write of the DELETE is pending or was lost
};

// An index into Policy::rules.
using RuleId = std::uint16_t;
inline constexpr RuleId kNoRule = UINT16_MAX;

// The effect of a terminated pod's direct and indirect dependents, which Kubernetes would delete with it.
enum class DependentWait : std::uint8_t {
  None,
  Due,        // they are all due, and are deleted first
  Retained,   // one is not due, so neither is the owner, which still counts against its limits
  Protected,  // one is live, kept or needed, which is the owner's only reason to be exempt
};

// Derived from one pod version. These are sort keys: remove the pod from ordered sets before a change.
struct PodAttributes {
  InternedString node;
  InternedString owner;  // see make_owner_key; set for a live pod only if owner_tracks_pods
  Timestamp created;
  Timestamp finished;
  Timestamp incomplete_since;     // when DeletionState::Incomplete began
  Timestamp ttl_override_expiry;  // from podgc/ttl; the epoch if that is unset
  RuleId rule = kNoRule;
  RuleId dry_run_rule = kNoRule;
  Cause cause = Cause::Failed;
  Exemption exemption : 4 = Exemption::None;
  ControllerId holding_controller : kControllerIdBits = 0;
  bool has_evicted_reason : 1 = false;  // the built-in collector's definition of evicted
  DependentWait dependent_wait : 2 = DependentWait::None;
  DeletionState deletion : 2 = DeletionState::None;
  bool terminated : 1 = false;
  bool mirror : 1 = false;
  bool has_finalizer : 1 = false;
  bool owner_tracks_pods : 1 = false;
  bool owner_reads_result : 1 = false;  // it waits for its siblings and for controllerGracePeriod
  bool owner_has_workload : 1 = false;
  bool exceeds_rule_ttl : 1 = false;  // past its rule's ttl, and retained only by podgc/ttl
  bool in_scope : 1 = true;           // matches a command's -l, --owner and --node
  bool selected : 1 = true;           // matches the whole PodFilter
  bool had_future_time : 1 = false;

  [[nodiscard]] bool is_kept() const { return exemption == Exemption::Keep || exemption == Exemption::Rule; }
  // As metrics and commands report it.
  [[nodiscard]] Exemption get_reported_exemption() const {
    return dependent_wait == DependentWait::Retained ? Exemption::Needed : exemption;
  }

  bool operator==(const PodAttributes&) const = default;
};

struct RetentionState {
  Trigger trigger : 4 = Trigger::None;
  bool due : 1 = false;  // it has a trigger and has reached minAge
  bool is_tracked : 1 = false;
};

struct NodeRuleState {
  Trigger trigger : 4 = Trigger::None;
  bool is_bound : 1 = false;  // it counts as one of its node's pods
};

// Equal for pods with the same namespace and label keys, which webhooks likely treat alike.
using AdmissionGroupHash = std::uint16_t;

// Hash of the labels and status, which may change an admission denial. A collision only delays a retry.
using LabelStatusHash = std::uint16_t;

struct AdmissionHashes {
  LabelStatusHash label_status_hash = 0;
  AdmissionGroupHash admission_group = 0;
};

struct SyncFlags {
  bool is_listed : 1 = false;    // since the latest list began
  bool is_evaluated : 1 = true;  // under the current policy
};

template <class T, class Writer>
class WrittenBy {
 public:
  const T& operator*() const { return value_; }
  const T* operator->() const { return &value_; }

 private:
  friend Writer;
  T value_{};
};

class Planner;
class Retention;
class NodeRules;

// Defined by the work queue and by the history recorder, which own these fields of an entry.
enum class QueueState : std::uint8_t;
enum class RecordState : std::uint8_t;

// The index entry of one pod. Its name and uid follow it in the same allocation.
class PodEntry {
 public:
  PodEntry(const PodEntry&) = delete;
  PodEntry& operator=(const PodEntry&) = delete;

  [[nodiscard]] std::string_view name() const { return {get_trailing_bytes(), name_size_}; }
  [[nodiscard]] std::string uid() const;
  [[nodiscard]] bool has_uid(std::string_view uid) const;

  // The trigger that makes the pod due now, or Trigger::None.
  [[nodiscard]] Trigger due() const {
    if (!attributes->selected) return Trigger::None;
    if (node_rule_state->trigger != Trigger::None) return node_rule_state->trigger;
    return retention_state->due && attributes->dependent_wait != DependentWait::Retained
               ? retention_state->trigger
               : Trigger::None;
  }

  WrittenBy<std::uint64_t, Planner> version;
  const InternedString ns;
  WrittenBy<PodAttributes, Planner> attributes;
  WrittenBy<AdmissionHashes, Planner> admission;
  WrittenBy<SyncFlags, Planner> sync_flags;
  WrittenBy<RetentionState, Retention> retention_state;
  WrittenBy<RetentionState, Retention> dry_run_state;  // with the dryRun rules
  WrittenBy<NodeRuleState, NodeRules> node_rule_state;
  // The policy reads none of these.
  QueueState queue_state : 4 {};
  bool is_dry_run_reported : 1 = false;
  mutable RecordState record_state{};

 private:
  friend class PodAllocator;

  PodEntry(InternedString interned_ns, std::size_t name_size, std::size_t uid_size)
      : ns(std::move(interned_ns)),
        name_size_(static_cast<std::uint8_t>(name_size)),
        uid_size_(static_cast<std::uint8_t>(uid_size)) {}
  [[nodiscard]] const char* get_trailing_bytes() const { return reinterpret_cast<const char*>(this + 1); }
  [[nodiscard]] std::string_view get_stored_uid() const;

  std::uint8_t name_size_;  // see check_pod_name
  std::uint8_t uid_size_;
};

static_assert(sizeof(PodEntry) == 56, "the entries are half of an agent's memory");

// Allocates entries from pools, as malloc's header and rounding would add a tenth to each. The pools' memory
// is freed with the allocator.
class PodAllocator {
 public:
  [[nodiscard]] PodEntry& create(InternedString ns, std::string_view name, std::string_view uid);
  void destroy(PodEntry& pod);

 private:
  boost::pool<>& get_pool(std::size_t bytes);

  std::map<std::size_t, boost::pool<>> pools_;  // by chunk size
};

}  // namespace podgc
