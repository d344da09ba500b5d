#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "model/views.hpp"

namespace podgc {

// A controller with known pod-handling behaviour. A test checks that docs/configuration.md lists each.
struct KnownController {
  std::string_view name;
  // Its pods are identified by their controlling owner...
  std::string_view owner_group;
  std::string_view owner_kind;
  // ...or, until it has read their result, by `unread_label` without `read_label`.
  KeyValue unread_label;
  KeyValue read_label;
  // How long after its finish time a pod is exempt, if it has `unread_label` or is a Failed pod of this
  // owner.
  Duration protection_period{};
};

[[nodiscard]] std::span<const KnownController> get_known_controllers();

// 1-based index into get_known_controllers(); 0 means none.
using ControllerId = std::uint8_t;
inline constexpr int kControllerIdBits = 3;

// The controller whose protection_period applies to the terminated `pod`.
[[nodiscard]] ControllerId find_protecting_controller(const PodView& pod);
[[nodiscard]] inline const KnownController& get_known_controller(ControllerId id) {
  return get_known_controllers()[id - 1U];
}

// True if `owner` may rerun a task or fail when its terminated pod is deleted. Assumed for unknown owners.
[[nodiscard]] bool tracks_terminated_pods(const OwnerView& owner);

}  // namespace podgc
