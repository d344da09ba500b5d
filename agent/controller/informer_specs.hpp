#pragma once

#include <memory>
#include <span>

#include "cache/informer.hpp"
#include "policy/planner.hpp"

namespace podgc {

struct InformerSpec {
  Informer::Options options;
  // `ns` is the only namespace that the process reads, or empty.
  bool (*is_needed)(const Planner& planner, std::string_view ns);
  std::unique_ptr<ResourceEventHandler> (*make_handler)(Planner& planner);
};

[[nodiscard]] std::span<const InformerSpec> get_informer_specs();

}  // namespace podgc
