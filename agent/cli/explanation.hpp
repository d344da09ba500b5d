#pragma once

#include "policy/planner.hpp"

namespace podgc {

// Returns the verdict that `explain` prints.
[[nodiscard]] std::string describe_verdict(const RetentionStatus& status, const PodEntry& pod,
                                           const Planner& planner);
inline constexpr std::string_view kInvalidOverride =
    "an invalid podgc/keep (expected true, false, a date, a time or a duration) or podgc/ttl (expected a "
    "duration), which retains pods indefinitely";

}  // namespace podgc
