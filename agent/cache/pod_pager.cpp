#include "cache/pod_pager.hpp"

#include "codec/objects.hpp"
#include "kube/api.hpp"

namespace podgc {
namespace {

// The records of one page must fit the history's write buffer.
constexpr std::size_t kMaxPageSize = 2000;

}  // namespace

std::optional<IoAction> PodPager::request_page(bool terminated_only, PollContext& context) {
  if (page_ || !context.check_deadline(not_before_)) return std::nullopt;
  page_ = InFlightPage{context.now()};
  const auto [limit, is_compressed] = page_sizer_.next();
  Request request =
      list_watch_.make_list_request(continue_token_, {std::min(limit, kMaxPageSize), is_compressed});
  if (terminated_only)
    request.target +=
        "&fieldSelector=" +
        escape_url_component("status.phase!=Pending,status.phase!=Running,status.phase!=Unknown");
  return PendingRequest{{.component = this, .is_streamed = true}, std::move(request)};
}

void PodPager::stop(Instant now) {
  if (!page_ && !continue_token_.empty()) end_list(0s, now);
  error_.reset();
}

void PodPager::end_list(Duration min_delay, Instant now) {
  continue_token_.clear();
  not_before_ = now + std::max(backoff_.get_next_delay(kListBackoff, now, random_), min_delay);
}

void PodPager::on_body(const RequestId& /*id*/, std::string_view bytes, Instant /*now*/) {
  InFlightPage& page = page_.value();
  page.byte_count += bytes.size();
  page.decoder.feed(bytes, [&](std::string_view message) {
    ++page.item_count;
    decode_pod(message, view_);
    on_pod_(view_);
  });
}

void PodPager::on_response(const RequestId& /*id*/, const Response& response, Instant now) {
  const InFlightPage page = std::exchange(page_, std::nullopt).value();
  if (!response.ok()) {
    error_ = make_api_error(response);
    if (!response.has_code(429) && !response.has_code(410)) page_sizer_.on_incomplete_page();
    // The continue token stays valid after a 429.
    const std::string token = response.has_code(429) ? continue_token_ : "";
    end_list(response.retry_after, now);
    continue_token_ = token;
    return;
  }
  error_.reset();
  page_sizer_.on_page(page.item_count, page.byte_count, now - page.sent_at);
  continue_token_ = page.decoder.continue_token();
  if (continue_token_.empty()) end_list(0s, now);
}

}  // namespace podgc
