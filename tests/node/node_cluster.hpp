#pragma once

#include <functional>
#include <vector>

#include "support/control_plane.hpp"

namespace podgc::test {

struct NodeOptions {
  std::vector<Path> images;  // archives to import in addition to lab.invalid/busybox:1
  StringList controllers;    // in addition to those that a node, Deployments and DaemonSets need
  bool rbac = true;          // as in ControlPlaneOptions
};

// A control plane on loopback with a scheduler, controllers and one node, "localhost": a real kubelet and
// containerd in an emulated machine. Pods can use their service accounts. The node is ready for pods when the
// constructor returns.
class NodeCluster : public ControlPlane {
 public:
  explicit NodeCluster(const NodeOptions& options = {});

  // Polls predicate for up to 5 minutes, as the emulator is slow. On timeout, throws with the pod list and
  // the tail of the kubelet's log.
  void wait_for(const std::function<bool()>& predicate, std::string_view what);
  // Returns the container log from the kubelet, or an empty string if the request fails.
  [[nodiscard]] std::string get_pod_log(std::string_view pod, std::string_view ns = "default");

 private:
  [[nodiscard]] StringList make_component_command(const std::string& name) const;
  [[nodiscard]] StringList make_boot_command(const std::vector<Path>& images) const;
  [[nodiscard]] bool is_node_schedulable();

  Process machine_;
  Process controllers_;
  Process scheduler_;
};

}  // namespace podgc::test
