#pragma once

#include <functional>
#include <map>

#include "controller/controller.hpp"

namespace podgc {

// Runs a controller in Mode::Sweep until its plan is complete, and stops it. It does no I/O.
class Sweep final : private Observer {
 public:
  // `controller` must be awaiting approval. `on_result` is called for each pod that is deleted or abandoned.
  Sweep(Controller& controller, const Health& health, std::function<void(const AttemptResult&)> on_result);

  // Call every few milliseconds after approval, and then wake the event loop.
  void advance(Instant now);
  void stop(std::string reason, Instant now);

  [[nodiscard]] std::size_t get_planned_count() const { return planned_count_; }
  [[nodiscard]] std::size_t get_deleted_count() const { return deleted_count_; }
  [[nodiscard]] std::size_t get_abandoned_count() const { return abandoned_count_; }
  // Empty unless the sweep stopped before the end of its plan.
  [[nodiscard]] const std::string& get_stop_reason() const { return stop_reason_; }

 private:
  void on_attempt_ended(const AttemptResult& result) override;
  [[nodiscard]] bool is_finished() const;

  Controller& controller_;
  const Health& health_;
  std::function<void(const AttemptResult&)> on_result_;
  std::size_t planned_count_;
  std::size_t deleted_count_ = 0;
  std::size_t abandoned_count_ = 0;
  std::map<std::string, unsigned> failure_counts_;  // by uid
  std::vector<PodRef> pods_to_abandon_;
  std::map<HealthCondition, Instant> degraded_since_;  // cleared by each deletion
  std::string stop_reason_;
};

}  // namespace podgc
