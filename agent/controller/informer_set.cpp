#include "controller/informer_set.hpp"

namespace podgc {

InformerSet::InformerSet(Planner& planner, std::string ns, bool lists_only, const ServerClock& clock,
                         Health& health, Random& random)
    : planner_(planner), ns_(std::move(ns)) {
  for (const InformerSpec& spec : get_informer_specs()) {
    Informer::Options options = spec.options;
    options.list_watch.ns = ns_;
    options.lists_only = lists_only;
    informers_.emplace_back(std::move(options), *handlers_.emplace_back(spec.make_handler(planner)), clock,
                            health, random);
  }
  start_informers();
}

void InformerSet::start_informers() {
  for (const auto& [spec, informer] : std::views::zip(get_informer_specs(), informers_))
    informer.set_running(spec.is_needed(planner_, ns_));
}

bool InformerSet::has_errors() const {
  return std::ranges::any_of(
      informers_, [](const Informer& informer) { return informer.get_reflector().get_error().has_value(); });
}

bool InformerSet::all_running_satisfy(bool (Reflector::*predicate)() const) const {
  return std::ranges::all_of(informers_, [&](const Informer& informer) {
    return !informer.get_reflector().is_running() || (informer.get_reflector().*predicate)();
  });
}

}  // namespace podgc
