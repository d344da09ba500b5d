#include "model/cause.hpp"

#include <algorithm>

namespace podgc {
namespace {

constexpr auto kShutdownReasons = make_string_array("Terminated", "Shutdown", "NodeShutdown");
constexpr auto kAdmissionReasons = make_string_array(
    "NodeAffinity", "NodePorts", "NodeName", "TaintToleration", "UnexpectedAdmissionError",
    "TopologyAffinityError", "SMTAlignmentError", "SysctlForbidden", "AppArmor", "PodOSNotSupported",
    "PodOSSelectorNodeLabelDoesNotMatch", "VolumeAttachmentLimitExceeded");

}  // namespace

const Condition* find_disruption(const PodView& pod) {
  const auto found = std::ranges::find_if(pod.conditions, [](const Condition& condition) {
    return condition.type == "DisruptionTarget" && condition.status == "True";
  });
  return found == pod.conditions.end() ? nullptr : &*found;
}

std::pair<std::string_view, std::string_view> get_reason_and_message(const PodView& pod) {
  const Condition* const disruption =
      pod.reason.empty() && pod.message.empty() ? find_disruption(pod) : nullptr;
  return disruption != nullptr ? std::pair(disruption->reason, disruption->message)
                               : std::pair(pod.reason, pod.message);
}

Cause get_cause(const PodView& pod) {
  if (!pod.is_terminated()) return Cause::Failed;
  const bool is_failed = pod.phase == "Failed";
  const Condition* const found = find_disruption(pod);
  const Condition disruption = found != nullptr ? *found : Condition{};
  const std::string_view kubelet_message =
      disruption.reason == "TerminationByKubelet" ? disruption.message : "";

  if ((is_failed && pod.reason == "Evicted") || kubelet_message.starts_with("The node was low on resource")) {
    return Cause::Evicted;
  }
  if (std::ranges::contains(kShutdownReasons, pod.reason) || kubelet_message.contains("node shutdown"))
    return Cause::Shutdown;
  if (pod.reason == "Preempting" || disruption.reason == "PreemptionByScheduler" ||
      kubelet_message.starts_with("Pod was preempted")) {
    return Cause::Preempted;
  }
  if (is_failed && (pod.message.starts_with("Pod was rejected") || pod.reason.starts_with("OutOf") ||
                    std::ranges::contains(kAdmissionReasons, pod.reason))) {
    return Cause::Rejected;
  }
  return is_failed ? Cause::Failed : Cause::Succeeded;
}

}  // namespace podgc
