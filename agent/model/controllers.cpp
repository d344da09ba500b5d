#include "model/controllers.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace podgc {
namespace {

// Rows with a protection_period come first, so that their ids fit in kControllerIdBits.
constexpr auto kControllers = std::to_array<KnownController>({
    {.name = "Argo Workflows",
     .unread_label = {"workflows.argoproj.io/completed", "false"},
     .protection_period = 24h},
    {.name = "Airflow",
     .unread_label = {"kubernetes_pod_operator", "True"},
     .read_label = {"already_checked", "True"},
     .protection_period = 24h},
    // The controller deletes a Failed pod itself, after a backoff of up to 15 minutes.
    {.name = "DaemonSet", .owner_group = "apps", .owner_kind = "DaemonSet", .protection_period = 20min},
    {.name = "ReplicaSet", .owner_group = "apps", .owner_kind = "ReplicaSet"},
    {.name = "StatefulSet", .owner_group = "apps", .owner_kind = "StatefulSet"},
    {.name = "ReplicationController", .owner_kind = "ReplicationController"},
    {.name = "Job", .owner_group = "batch", .owner_kind = "Job"},
    {.name = "KubeVirt", .owner_group = "kubevirt.io", .owner_kind = "VirtualMachineInstance"},
});

constexpr auto kProtectingControllers =
    std::span(kControllers.begin(), std::ranges::find(kControllers, 0s, &KnownController::protection_period));
static_assert(kProtectingControllers.size() < 1U << kControllerIdBits);
static_assert(std::ranges::is_partitioned(kControllers, [](const KnownController& row) {
  return row.protection_period > 0s;
}));

bool is_owner(const KnownController& controller, const OwnerView& owner) {
  return !owner.kind.empty() && controller.owner_kind == owner.kind && controller.owner_group == owner.group;
}

bool has_label(const PodView& pod, const KeyValue& expected) {
  return std::ranges::any_of(pod.labels, [&](const KeyValue& label) {
    return label.key == expected.key && equal_ignoring_case(label.value, expected.value);
  });
}

}  // namespace

std::span<const KnownController> get_known_controllers() {
  return kControllers;
}

ControllerId find_protecting_controller(const PodView& pod) {
  const auto found = std::ranges::find_if(kProtectingControllers, [&](const KnownController& controller) {
    return controller.unread_label.key.empty()
               ? pod.phase == "Failed" && is_owner(controller, pod.owner)
               : has_label(pod, controller.unread_label) && !has_label(pod, controller.read_label);
  });
  return found == kProtectingControllers.end()
             ? 0
             : static_cast<ControllerId>(found - kProtectingControllers.begin() + 1);
}

bool tracks_terminated_pods(const OwnerView& owner) {
  return !owner.name.empty() &&
         std::ranges::none_of(kControllers, [&](const KnownController& row) { return is_owner(row, owner); });
}

}  // namespace podgc
