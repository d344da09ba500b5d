#pragma once

#include "cache/informer.hpp"
#include "cache/poll_schedule.hpp"
#include "policy/planner.hpp"

namespace podgc {

// Confirms that the planner's Namespaces are current. A new podgc/keep on any of them changes which pods
// count against the limits, and they change too seldom for their events to confirm the cache.
//
// Up to 1,000 are listed and compared with the cache. More are left to the informer, if the server sends
// bookmarks. A process for one namespace has no informer, and fills the cache with a GET.
class NamespaceFreshness final : public Component, public FreshnessSource {
 public:
  // An empty `ns` means all namespaces.
  NamespaceFreshness(Planner& planner, Informer& informer, std::string ns, Random& random)
      : planner_(planner), informer_(informer), ns_(std::move(ns)), random_(random) {}

  [[nodiscard]] std::optional<IoAction> poll(PollContext& context) override;
  void on_response(const RequestId& id, const Response& response, Instant now) override;
  [[nodiscard]] Instant get_fresh_time() const override;

  // Both concern only the GET of a single Namespace. The description is empty if there is no error.
  [[nodiscard]] bool is_healthy() const;
  [[nodiscard]] std::string describe_error() const;

 private:
  [[nodiscard]] bool is_needed() const { return !planner_.filter().without_namespaces; }
  // Both throw DecodeError.
  [[nodiscard]] ApiResult apply_namespace(const Response& response);
  [[nodiscard]] bool equals_cache(std::string_view list) const;

  Planner& planner_;
  Informer& informer_;
  std::string ns_;
  Random& random_;
  PollSchedule schedule_;
  unsigned miss_count_ = 0;  // consecutive lists that did not confirm the cache
};

}  // namespace podgc
