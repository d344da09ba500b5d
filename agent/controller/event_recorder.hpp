#pragma once

#include <deque>
#include <map>
#include <set>

#include "base/health.hpp"
#include "cache/component.hpp"
#include "policy/observer.hpp"

namespace podgc {

// Aggregates deletions into at most one Event per namespace every five minutes. It does no I/O.
class EventRecorder final : public Component, public Observer {
 public:
  EventRecorder(const Now& now, Health& health) : now_(now), health_(health) {}

  void set_enabled(bool is_enabled);
  void on_attempt_ended(const AttemptResult& result) override;
  [[nodiscard]] std::optional<IoAction> poll(PollContext& context) override;
  void on_response(const RequestId& id, const Response& response, Instant now) override;

 private:
  struct PendingEvent {
    void add(const PendingEvent& later);
    [[nodiscard]] std::string format_message() const;

    std::size_t pod_count = 0;
    std::map<std::string, std::size_t> by_limit;
    std::deque<std::string> latest_names;
  };

  const Now& now_;
  Health& health_;
  bool is_enabled_ = false;
  // A namespace keeps its entry, possibly empty, until its next Event is allowed.
  std::map<std::string, PendingEvent> pending_;
  std::set<std::pair<Instant, std::string>> schedule_;
  std::optional<std::pair<std::string, PendingEvent>> in_flight_;
  Instant not_before_;
};

}  // namespace podgc
