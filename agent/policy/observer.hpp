#pragma once

#include <vector>

#include "policy/planner.hpp"

namespace podgc {

// Receives events about pods and deletions. It must not change the planner.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_pod_changed(const PodChange& /*change*/) {}
  virtual void on_deletion_started(const PodDeletionEvent& /*event*/) {}
  virtual void on_pod_removed(const PodEntry& /*pod*/) {}
  // Another client has started to delete a terminated pod, whose attributes do not show that yet.
  virtual void on_external_deletion(const PodEntry& /*pod*/) {}
  // The same, for a watch event on the leader. Only the leader can distinguish it from podgc's own deletions.
  virtual void on_deleted_by_another(const PodEntry& /*pod*/) {}
  virtual void on_attempt_ended(const AttemptResult& /*result*/) {}
  virtual void on_would_delete(const DeletionTarget& /*target*/) {}
};

class Observers {
 public:
  void add(Observer& observer) { observers_.push_back(&observer); }

  template <class Event>
  void notify(void (Observer::*handler)(const Event&), const std::type_identity_t<Event>& event) const {
    for (Observer* observer : observers_) (observer->*handler)(event);
  }

 private:
  std::vector<Observer*> observers_;
};

}  // namespace podgc
