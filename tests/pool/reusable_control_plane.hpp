#pragma once

#include <map>
#include <string>

#include "support/control_plane.hpp"

namespace podgc::test {

// A control plane with the default options, and a copy of its initial etcd contents to which it can be reset.
class ReusableControlPlane : public ControlPlane {
 public:
  ReusableControlPlane();

  // Reverts all writes, and waits until the server's caches have the result. Throws if it cannot guarantee
  // the initial state; the control plane must then be destroyed.
  void reset_state();
  // Throws if anything was written since reset_state. Empties the audit log.
  void prepare_for_lease();

 private:
  struct Entry {
    std::string revision;
    std::string base64_value;
  };
  using Entries = std::map<std::string, Entry>;

  [[nodiscard]] Entries read_entries(bool keys_only);
  // The keys that were created, modified or deleted, compared with initial_entries_.
  [[nodiscard]] Names get_changed_keys();
  // Returns etcd's revision after the last write.
  [[nodiscard]] std::string revert_keys(const StringList& keys);
  [[nodiscard]] bool has_requests_in_flight();
  // What the authorizer's own cache allows the user podgc.
  [[nodiscard]] Names get_agent_permissions();

  Entries initial_entries_;
  Names initial_permissions_;
};

}  // namespace podgc::test
