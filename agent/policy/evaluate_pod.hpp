#pragma once

#include <cstdint>

#include "policy/match.hpp"
#include "policy/pod_entry.hpp"

namespace podgc {

// A watch event reports a change as it happens; a list item may show an old one.
enum class EventSource : std::uint8_t { List, Watch };

// Computes the attributes of one pod version, except those that Exemptions sets. `before` has the previous
// version's attributes, or the defaults.
[[nodiscard]] PodAttributes evaluate_pod(const PodView& pod, const PodAttributes& before, EventSource source,
                                         const Now& now, const PodFilter& filter);

[[nodiscard]] LabelStatusHash hash_labels_and_status(const PodView& pod);
[[nodiscard]] AdmissionGroupHash hash_admission_group(const PodView& pod);

}  // namespace podgc
