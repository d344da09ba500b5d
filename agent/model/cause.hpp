#pragma once

#include <cstdint>

#include "base/enum.hpp"
#include "model/views.hpp"

namespace podgc {

enum class Cause : std::uint8_t { Evicted, Shutdown, Preempted, Rejected, Failed, Succeeded };
constexpr auto get_enum_names(Cause /*tag*/) {
  return make_string_array("evicted", "shutdown", "preempted", "rejected", "failed", "succeeded");
}

// Why `pod` terminated. Returns Failed for a non-terminated pod, as a node rule sets that phase.
[[nodiscard]] Cause get_cause(const PodView& pod);

// status.reason and status.message. If both are empty, those of the DisruptionTarget condition: an evicted
// pod that exits with 0 has them only there.
[[nodiscard]] std::pair<std::string_view, std::string_view> get_reason_and_message(const PodView& pod);

[[nodiscard]] const Condition* find_disruption(const PodView& pod);

}  // namespace podgc
