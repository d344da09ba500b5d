#pragma once

#include <map>

#include "controller/event_loop.hpp"
#include "history/writer.hpp"
#include "kube/client.hpp"

namespace podgc {

struct DriverOptions {
  ControllerOptions controller;
  std::optional<HistoryOptions> history;
};

// Runs a Controller against a real cluster, disk and clock, on the thread that runs `io`.
class AsioDriver final : private IoBackend {
 public:
  // Nothing is sent until `io` runs.
  AsioDriver(asio::io_context& io, Client& client, const DriverOptions& options, Log& log, Health& health);

  [[nodiscard]] Controller& get_controller() { return controller_; }
  [[nodiscard]] EventLoop& get_event_loop() { return event_loop_; }
  [[nodiscard]] HistoryWriter* get_history_writer() { return history_.get(); }

 private:
  class Stream;

  [[nodiscard]] Instant now() const override { return BootClock::now(); }
  void schedule_run() override;
  void set_timer(Instant time) override;
  void send(PendingRequest pending) override;
  void cancel(Component& component) override { dedicated_connections_.at(&component).cancel(); }

  Task<> perform_request(PendingRequest pending, Connection* connection);

  asio::io_context& io_;
  Random random_;
  Client& client_;
  std::unique_ptr<HistoryWriter> history_;
  Controller controller_;
  EventLoop event_loop_{controller_, *this};
  // One per component, so that DELETE requests cannot starve a watch or the Lease renewal.
  std::map<const Component*, Connection> dedicated_connections_;
  Timer timer_;
};

}  // namespace podgc
