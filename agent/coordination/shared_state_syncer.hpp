#pragma once

#include <functional>

#include "base/health.hpp"
#include "cache/component.hpp"
#include "cache/poll_schedule.hpp"
#include "coordination/state_config_map.hpp"

namespace podgc {

// Polls the ConfigMap podgc-state, and writes the leader's updates to it.
class SharedStateSyncer final : public Component, public FreshnessSource {
 public:
  // `is_read_only` is for a command, which cannot restore an emptied state and so must reject it.
  SharedStateSyncer(std::string system_namespace, bool is_read_only, const ControllerStatus& status,
                    Health& health, Random& random)
      : system_namespace_(std::move(system_namespace)),
        is_read_only_(is_read_only),
        status_(status),
        health_(health),
        random_(random) {}

  [[nodiscard]] std::optional<IoAction> poll(PollContext& context) override;
  void on_response(const RequestId& id, const Response& response, Instant now) override;
  [[nodiscard]] Instant get_fresh_time() const override { return schedule_.get_fresh_time(); }

  // Writes `state` in place of the one that was last read, unless that changes first.
  void request_update(SharedState state) { pending_update_ = std::move(state); }
  // Call when no write is needed any more.
  void clear_write_error();
  // Marks the current state as unusable until it changes.
  void reject_state(std::string message);
  // Makes the current state the one to restore if the ConfigMap is emptied.
  void save_last_good_state();
  // Sets that state from its copy on disk.
  void set_last_good_state(SharedState state) { last_good_state_ = std::move(state); }

  // Null while the state is unknown, damaged or unreadable.
  [[nodiscard]] const SharedState* get_current_state() const {
    return is_usable() ? &stored_.state : nullptr;
  }
  [[nodiscard]] const SharedState& get_last_good_state() const { return last_good_state_; }
  // Increases with each change of get_current_state().
  [[nodiscard]] std::uint64_t get_generation() const { return generation_; }
  [[nodiscard]] bool is_writing() const { return pending_update_ || is_write_in_flight_; }

  std::function<void(const SharedState&)> on_last_good_state;

 private:
  [[nodiscard]] bool is_usable() const {
    return get_fresh_time() != Instant{} && !schedule_.get_error() && !rejection_;
  }
  void apply_state(StoredState stored);
  void update_health();

  std::string system_namespace_;
  bool is_read_only_;
  const ControllerStatus& status_;
  Health& health_;
  Random& random_;
  PollSchedule schedule_;
  StoredState stored_;
  SharedState last_good_state_;
  std::uint64_t generation_ = 0;
  std::optional<SharedState> pending_update_;
  bool is_write_in_flight_ = false;
  std::optional<ApiError> rejection_;
  std::optional<ApiError> write_error_;
  Instant next_write_;
};

}  // namespace podgc
