#pragma once

#include <string>
#include <vector>

#include "support/control_plane.hpp"

namespace podgc::test {

// A pod of a scenario, which its label `scenario` names.
struct WatchedPod {
  std::string scenario;
  std::string name;
  std::string phase;
  std::string json;  // the full status and minimal metadata
};

// Watches pods with kubectl, independently of podgc. Unlike a LIST, it observes pods that their controller
// deletes immediately.
class PodWatch {
 public:
  explicit PodWatch(const ControlPlane& cluster);

  // Returns the last observed state of each pod, in creation order.
  [[nodiscard]] std::vector<WatchedPod> get_pods() const;

 private:
  Process watch_;
};

}  // namespace podgc::test
