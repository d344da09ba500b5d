#pragma once

#include <string>

#include "policy/policy.hpp"

namespace podgc {

// A ConfigMap is limited to 1 MiB, and podgc-state may contain two policies.
inline constexpr std::size_t kMaxStoredPolicyBytes = 480 << 10;

// The format in podgc-state is gzipped YAML, with the detected threshold. Both throw Error.
[[nodiscard]] std::string serialize_policy(const Policy& policy);
[[nodiscard]] Policy deserialize_policy(std::string_view bytes);

}  // namespace podgc
