#pragma once

#include <format>
#include <optional>
#include <string>

#include "base/text.hpp"
#include "base/time.hpp"

namespace podgc {

inline constexpr std::string_view kStateName = "podgc-state";

// State shared by a cluster's agents and the CLI, in ConfigMap podgc-state. Policies are stored encoded.
struct SharedState {
  // A policy whose rollout is delayed.
  struct Candidate {
    std::string policy;
    std::int64_t pods = 0;  // pods that would become due
    Timestamp until;
    std::int64_t unprotected_pods = 0;  // pods that would no longer match a keep rule
    bool has_baseline = true;           // false if the accepted policy was lost, so that nothing was compared
    bool operator==(const Candidate&) const = default;
  };

  struct Pause {
    std::string id;  // for the leader to acknowledge
    std::string reason;
    Timestamp until;

    bool operator==(const Pause&) const = default;
  };

  std::string accepted;  // empty: none yet
  std::optional<Candidate> candidate;
  std::optional<Pause> pause;

  [[nodiscard]] const Pause* find_active_pause(ServerTime now) const {
    return pause && now < pause->until ? &*pause : nullptr;
  }

  bool operator==(const SharedState&) const = default;
};

[[nodiscard]] inline std::string describe_candidate(const SharedState::Candidate& candidate) {
  if (!candidate.has_baseline)
    return std::format("the accepted policy is lost; the new one would make {} due",
                       format_count(static_cast<std::size_t>(candidate.pods), "pod"));
  const std::string unprotected =
      std::format(" and leave {} without a keep rule",
                  format_count(static_cast<std::size_t>(candidate.unprotected_pods), "kept pod"));
  return std::format("the new policy would make {} more pods due{}", candidate.pods,
                     candidate.unprotected_pods > 0 ? unprotected : "");
}

}  // namespace podgc
