#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "base/log.hpp"
#include "base/metric_list.hpp"

namespace podgc {

// The name of a degraded state. Each informer defines one in addition to those below.
using HealthCondition = std::string_view;

namespace condition {
inline constexpr HealthCondition kThrottled = "throttled";
inline constexpr HealthCondition kDeletes = "deletes";
inline constexpr HealthCondition kHistory = "history";
inline constexpr HealthCondition kLogs = "logs";
inline constexpr HealthCondition kEvents = "events";
inline constexpr HealthCondition kLease = "lease";
inline constexpr HealthCondition kState = "state";
inline constexpr HealthCondition kCredentials = "credentials";
inline constexpr HealthCondition kConfig = "config";
inline constexpr HealthCondition kPolicy = "policy";
inline constexpr std::array kAll{kThrottled, kDeletes, kHistory,     kLogs,   kEvents,
                                 kLease,     kState,   kCredentials, kConfig, kPolicy};
}  // namespace condition

// Tracks the degraded states. Logs only transitions: once on entry and once on recovery.
class Health {
 public:
  struct State {
    HealthCondition name;
    bool active = false;
    std::uint64_t episodes = 0;
    std::string latest_cause;
  };

  explicit Health(Log& log) : log_(log) {
    for (const HealthCondition name : condition::kAll) set_healthy(name);
  }

  void set_degraded(HealthCondition name, std::string_view cause) {
    State& state = find_or_add_state(name);
    state.latest_cause = cause;
    if (std::exchange(state.active, true)) return;
    ++state.episodes;
    log_.write_event(Severity::Warning, "degraded", {{"state", std::string(name)}}, cause);
  }

  // Also registers `name` if it is new.
  void set_healthy(HealthCondition name) {
    if (std::exchange(find_or_add_state(name).active, false))
      log_.write_event(Severity::Info, "recovered", {{"state", std::string(name)}}, "");
  }

  [[nodiscard]] bool is_degraded(HealthCondition name) const {
    return std::ranges::any_of(states_,
                               [&](const State& state) { return state.active && state.name == name; });
  }
  [[nodiscard]] const std::vector<State>& states() const { return states_; }

  void collect_metrics(MetricList& metrics) const {
    Metric& degraded = metrics.add_gauge("podgc_degraded", "1 while the agent is in this degraded state.");
    Metric& episodes =
        metrics.add_counter("podgc_degraded_episodes_total", "Times that the agent entered this state.");
    for (const State& state : states_) {
      degraded.add({{"state", state.name}}, state.active);
      episodes.add({{"state", state.name}}, state.episodes);
    }
  }

 private:
  State& find_or_add_state(HealthCondition name) {
    const auto found = std::ranges::find(states_, name, &State::name);
    return found != states_.end() ? *found : states_.emplace_back(State{name});
  }

  Log& log_;
  std::vector<State> states_;
};

}  // namespace podgc
