#include "cli/session.hpp"

namespace podgc {

AsioDriver& Session::sync(const DriverOptions& options) {
  constexpr Duration kSyncTimeout = 30s;
  Controller& controller = driver_.emplace(io_, client_, options, log_, health_).get_controller();
  if (on_pod_) controller.add_observer(*this);
  io_.restart();
  for (Instant deadline = kNever; controller.get_status().phase == ControllerPhase::Syncing;) {
    io_.run_one();
    if (const std::string error = controller.get_namespace_freshness().describe_error(); !error.empty())
      throw Error("cannot read the Namespace: {}", error);
    for (const Informer& informer : controller.get_informer_set().get_informers()) {
      const Reflector& reflector = informer.get_reflector();
      if (!reflector.get_error() || reflector.get_next_start() == kNever) continue;
      deadline = std::min(deadline, BootClock::now() + kSyncTimeout);
      if (!reflector.get_error()->is_transient || reflector.get_next_start() > deadline)
        throw Error("cannot read {}: {}", informer.get_resource(), informer.describe_error());
    }
  }
  return *driver_;
}

}  // namespace podgc
