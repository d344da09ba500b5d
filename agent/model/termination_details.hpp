#pragma once

#include <span>
#include <string>

#include "model/views.hpp"

namespace podgc {

// Why a pod terminated, parsed from its status. Unknown fields are empty.
struct TerminationDetails {
  std::string_view reason;   // the pod's, else the failed container's
  std::string_view summary;  // of the message, without per-pod quantities
  std::string_view container;
  // From a kubelet's message.
  std::string_view resource;
  std::string_view usage;
  std::string_view request;
};

[[nodiscard]] TerminationDetails parse_termination_details(std::string_view reason, std::string_view message,
                                                           std::span<const ExitView> exits);

// True if one of the lower-case `globs` matches `pod_reason` or a container's current or last reason.
[[nodiscard]] bool has_reason(std::span<const std::string> globs, std::string_view pod_reason,
                              std::span<const ExitView> exits,
                              std::span<const std::string_view> waiting_reasons);

}  // namespace podgc
