#pragma once

#include <deque>

#include "controller/informer_specs.hpp"

namespace podgc {

// One informer for each InformerSpec, in their order.
class InformerSet {
 public:
  // An empty `ns` means all namespaces.
  InformerSet(Planner& planner, std::string ns, bool lists_only, const ServerClock& clock, Health& health,
              Random& random);

  // Starts the informers that the planner's policy needs and stops the others.
  void start_informers();

  [[nodiscard]] bool has_synced() const { return all_running_satisfy(&Reflector::has_synced); }
  [[nodiscard]] bool is_healthy() const { return all_running_satisfy(&Reflector::is_healthy); }
  [[nodiscard]] bool has_errors() const;

  [[nodiscard]] Informer& get_informer(std::string_view resource) {
    return *std::ranges::find(informers_, resource, &Informer::get_resource);
  }
  [[nodiscard]] auto& get_informers(this auto& self) { return self.informers_; }

 private:
  [[nodiscard]] bool all_running_satisfy(bool (Reflector::*predicate)() const) const;

  const Planner& planner_;
  std::string ns_;
  std::vector<std::unique_ptr<ResourceEventHandler>> handlers_;
  std::deque<Informer> informers_;
};

}  // namespace podgc
