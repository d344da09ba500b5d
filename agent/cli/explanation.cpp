#include "cli/explanation.hpp"

#include "model/owner.hpp"

namespace podgc {
namespace {

std::string describe_ttl_source(const PodEntry& pod, const Policy& policy) {
  const auto [time, by_override] = policy.get_expiry(*pod.attributes, pod.attributes->rule).value();
  if (!by_override) return std::format("the ttl of rule {}", policy.get_rule_name(pod.attributes->rule));
  return time < pod.attributes->ttl_override_expiry ? "maxKeep's limit on podgc/ttl"
                                                    : "the podgc/ttl on the pod or its Namespace";
}

std::string describe_trigger(Trigger trigger, const PodEntry& pod, const Policy& policy) {
  switch (trigger) {
    case Trigger::Threshold:
      return std::format("the terminated pod count exceeds the threshold of {}", policy.get_threshold());
    case Trigger::Ttl: return describe_ttl_source(pod, policy) + " has expired";
    case Trigger::Max:
      return std::format("the pod count exceeds the max of rule {}",
                         policy.get_rule_name(pod.attributes->rule));
    case Trigger::IncompleteDeletion:
      return "an earlier DELETE set its deletionTimestamp but did not remove it";
    case Trigger::Orphaned: return std::format("its node {} does not exist", pod.attributes->node.text());
    case Trigger::OutOfService:
      return std::format("it is being deleted, and its node {} is out of service",
                         pod.attributes->node.text());
    case Trigger::Unscheduled:
      return "it is being deleted, and has no node whose kubelet could complete the deletion";
    case Trigger::Requested:
    case Trigger::None: break;
  }
  return "it matches the command-line flags";
}

std::string describe_controller_hold(const KnownController& controller, const OwnerName& owner) {
  const auto& [key, value] = controller.unread_label;
  if (key.empty()) return std::format("{}/{} deletes it itself, after a backoff", owner.kind, owner.name);
  return std::format("its label {}={} indicates that {} has not processed it yet", key, value,
                     controller.name);
}

std::string describe_needed_reason(ExemptionStatus::Source source, const PodEntry& pod,
                                   const Policy& policy) {
  using enum ExemptionStatus::Source;
  const OwnerName owner = parse_owner_key(pod.attributes->owner.text());
  if (source == ProtectedDependent)
    return "it owns a non-terminated, kept or needed pod, which Kubernetes would delete with it";
  if (source == RetainedDependent)
    return "it owns a pod that is not due, which Kubernetes would delete with it";
  if (source == ControllerHold)
    return describe_controller_hold(get_known_controller(pod.attributes->holding_controller), owner);
  if (source == LiveSibling)
    return std::format("{}/{} may count it, and still has a non-terminated pod", owner.kind, owner.name);
  return std::format("{}/{} may not have processed it yet: its last pod terminated less than {} ago",
                     owner.kind, owner.name, format_duration(policy.get_grace_period(pod.attributes->rule)));
}

std::string describe_exemption_expiry(const ExemptionStatus& exemption, ServerTime now) {
  if (exemption.until == Timestamp::max()) return {};
  // Any other Needed exemption can expire earlier, when a pod changes.
  const bool is_exact =
      exemption.reason != Exemption::Needed || exemption.source == ExemptionStatus::Source::GracePeriod;
  return std::format(" The exemption expires at {}{}, in {}.", format_rfc3339(exemption.until),
                     is_exact ? "" : " at the latest", format_duration(exemption.until - now));
}

std::string describe_exemption(const ExemptionStatus& exemption, const PodEntry& pod, const Policy& policy) {
  switch (exemption.reason) {
    case Exemption::Finalizer: return "a finalizer blocks its deletion, and podgc never removes finalizers";
    case Exemption::Mirror: return "it is a mirror pod, which its kubelet manages";
    case Exemption::Keep:
      if (exemption.source == ExemptionStatus::Source::InvalidTtl) return "its podgc/ttl is invalid";
      return exemption.source == ExemptionStatus::Source::Pod ? "it has podgc/keep"
                                                              : "its Namespace has podgc/keep";
    case Exemption::Needed: return "it is needed: " + describe_needed_reason(exemption.source, pod, policy);
    case Exemption::UnseenNamespace:
      return "its Namespace, which may have podgc/keep, is not in podgc's cache";
    case Exemption::Rule: return std::format("rule {} keeps it", policy.get_rule_name(pod.attributes->rule));
    case Exemption::Deleting:
    case Exemption::None: break;
  }
  return "it is already being deleted, and its grace period has not expired";
}

std::string describe_retention(const RetentionStatus& status, const PodEntry& pod, const Planner& planner) {
  std::vector<std::string> conditions;
  if (status.delete_at)
    conditions.push_back(std::format("in {}, when {} expires",
                                     format_duration(*status.delete_at - planner.now().server),
                                     describe_ttl_source(pod, planner.policy())));
  for (const auto& [rank, limit] :
       {std::pair(status.max_rank, "rule's max"), {status.threshold_rank, "threshold"}}) {
    if (rank)
      conditions.push_back(std::format("after {} {} ({}: {})", format_count(rank->get_headroom(), "more pod"),
                                       rank->get_headroom() == 1 ? "terminates" : "terminate", limit,
                                       rank->limit));
  }
  return conditions.empty() ? "Retained: the threshold is disabled, and no rule limits its retention."
                            : std::format("Retained. It will be deleted {}.", join(conditions, ", or "));
}

}  // namespace

std::string describe_verdict(const RetentionStatus& status, const PodEntry& pod, const Planner& planner) {
  const Policy& policy = planner.policy();
  switch (status.state) {
    case RetentionStatus::State::Live: return "Retained: it has not terminated.";
    case RetentionStatus::State::Exempt:
      return std::format("Retained: {}.{}", describe_exemption(status.exemption, pod, policy),
                         describe_exemption_expiry(status.exemption, planner.now().server));
    case RetentionStatus::State::Kept: return describe_retention(status, pod, planner);
    case RetentionStatus::State::Due:
      return std::format(
          "Due for deletion{}: {}.",
          pod.attributes->dependent_wait == DependentWait::Due ? ", after the pods that it owns" : "",
          describe_trigger(status.trigger, pod, policy));
    case RetentionStatus::State::Waiting: break;
  }
  const std::string reason = describe_trigger(status.trigger, pod, policy);
  if (!status.delete_at)
    return std::format("Will be deleted after a quarantine of {}: {}.", format_duration(kQuarantine), reason);
  return std::format("Will be deleted in {}, when it reaches minAge ({}): {}.",
                     format_duration(*status.delete_at - planner.now().server),
                     format_duration(policy.get_min_age(pod.attributes->rule)), reason);
}

}  // namespace podgc
