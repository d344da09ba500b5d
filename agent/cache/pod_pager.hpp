#pragma once

#include <functional>

#include "cache/component.hpp"
#include "cache/page_sizer.hpp"
#include "codec/streams.hpp"
#include "model/api_error.hpp"
#include "model/views.hpp"

namespace podgc {

// Lists pods concurrently with the watch, for the fields that the index does not store. It repeats the list,
// with a backoff, for as long as request_page is called.
class PodPager final : public Component {
 public:
  // An empty `ns` means all namespaces.
  PodPager(std::string_view ns, std::function<void(const PodView&)> on_pod, Random& random)
      : list_watch_(ListWatch::pods(ns)), on_pod_(std::move(on_pod)), random_(random) {}

  [[nodiscard]] std::optional<IoAction> request_page(bool terminated_only, PollContext& context);
  // Ends the current list, if it has no page in flight.
  void stop(Instant now);

  void on_body(const RequestId& id, std::string_view bytes, Instant now) override;
  void on_response(const RequestId& id, const Response& response, Instant now) override;

  [[nodiscard]] const std::optional<ApiError>& get_error() const { return error_; }

 private:
  struct InFlightPage {
    Instant sent_at;
    ListDecoder decoder{"Pod"};
    std::size_t item_count = 0;
    std::size_t byte_count = 0;
  };

  void end_list(Duration min_delay, Instant now);

  ListWatch list_watch_;
  std::function<void(const PodView&)> on_pod_;
  Random& random_;
  PodView view_;
  PageSizer page_sizer_;
  std::optional<InFlightPage> page_;
  std::string continue_token_;
  Instant not_before_;
  BackoffManager backoff_;
  std::optional<ApiError> error_;
};

}  // namespace podgc
