#pragma once

#include <functional>

#include "controller/controller.hpp"

namespace podgc {

// The I/O that an EventLoop needs: Asio, or a simulation. None of these functions calls back before it
// returns.
class IoBackend {
 public:
  virtual ~IoBackend() = default;
  [[nodiscard]] virtual Instant now() const = 0;
  // Calls EventLoop::run after all input that has already arrived is applied.
  virtual void schedule_run() = 0;
  // Calls EventLoop::on_timer at `time`, and replaces any earlier timer.
  virtual void set_timer(Instant time) = 0;
  // Passes each part of the response to the controller, and calls EventLoop::wake after each.
  virtual void send(PendingRequest request) = 0;
  virtual void cancel(Component& component) = 0;
};

// Polls a Controller whenever something has happened, and passes its actions to the backend.
class EventLoop {
 public:
  EventLoop(Controller& controller, IoBackend& backend) : controller_(controller), backend_(backend) {}

  // Call after anything has changed the controller.
  void wake() {
    if (!std::exchange(is_run_scheduled_, true)) backend_.schedule_run();
  }

  void on_timer() {
    timer_at_ = kNever;
    wake();
  }

  void run() {
    is_run_scheduled_ = false;
    const Instant now = backend_.now();
    PollContext context(now);
    for (; auto action = controller_.poll(context); context = PollContext(now)) {
      auto* const request = std::get_if<PendingRequest>(&*action);
      request != nullptr ? backend_.send(std::move(*request))
                         : backend_.cancel(*std::get<CancelRequest>(*action).component);
    }
    // A timer that has become too early is left to fire, which is cheaper than moving it for every event.
    if (context.get_next_deadline() < timer_at_) backend_.set_timer(timer_at_ = context.get_next_deadline());
    if (on_idle) on_idle();
  }

  // Called at the end of each run.
  std::function<void()> on_idle;

 private:
  Controller& controller_;
  IoBackend& backend_;
  Instant timer_at_ = kNever;
  bool is_run_scheduled_ = false;
};

}  // namespace podgc
