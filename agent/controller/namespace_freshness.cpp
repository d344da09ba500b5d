#include "controller/namespace_freshness.hpp"

#include "codec/objects.hpp"
#include "codec/protobuf.hpp"
#include "kube/api.hpp"

namespace podgc {
namespace {

// About 400 KB, as often as every 2.5 s.
constexpr std::size_t kMaxListedNamespaces = 1000;
// A Namespace that changes during a list causes one miss. After this many, the informer is checked too.
constexpr unsigned kMaxMisses = 2;

}  // namespace

Instant NamespaceFreshness::get_fresh_time() const {
  return is_needed() ? std::max(schedule_.get_fresh_time(), informer_.get_fresh_time()) : kNever;
}

bool NamespaceFreshness::is_healthy() const {
  return !is_needed() || ns_.empty() || (schedule_.get_fresh_time() != Instant{} && !schedule_.get_error());
}

std::string NamespaceFreshness::describe_error() const {
  if (ns_.empty() || !schedule_.get_error()) return {};
  return podgc::describe_error(*schedule_.get_error(), "rbac.yaml, or let this user get the Namespace");
}

std::optional<IoAction> NamespaceFreshness::poll(PollContext& context) {
  if (!is_needed() || (ns_.empty() && (!is_freshness_required() || !informer_.get_reflector().has_synced())))
    return std::nullopt;
  const Instant now = context.now();
  const bool uses_bookmarks =
      planner_.namespaces().size() > kMaxListedNamespaces && !informer_.lacks_bookmarks();
  // After half of kMaxStaleness, as a bookmark takes the other half.
  if ((uses_bookmarks || miss_count_ >= kMaxMisses) &&
      context.check_deadline(get_fresh_time() + kMaxStaleness / 2))
    informer_.request_freshness(now - kMaxStaleness / 2 + 1ns, now);
  if (uses_bookmarks ||
      !context.check_deadline(schedule_.get_next_start(is_freshness_required(), Duration::max())))
    return std::nullopt;

  schedule_.on_sent(now);
  if (!ns_.empty()) return PendingRequest{{this}, make_get_namespace_request(ns_)};
  return PendingRequest{
      {this},
      {.verb = Verb::Check, .target = "/api/v1/namespaces", .compressed = schedule_.get_latency() > 250ms}};
}

void NamespaceFreshness::on_response(const RequestId& /*id*/, const Response& response, Instant now) {
  ApiResult result;
  try {
    result = ns_.empty() ? classify_response(response, "namespaces", "") : apply_namespace(response);
    if (result && ns_.empty() && !equals_cache(response.body))
      return schedule_.on_inconclusive(now, 100ms * (1 << std::min(miss_count_++, 5U)));
  } catch (const DecodeError& error) {
    result = std::unexpected(ApiError{.message = error.what()});
  }
  if (result) {
    schedule_.on_success(now);
  } else {
    result.error().is_transient = !response.has_code(403);
    schedule_.on_error(result.error(), now, random_);
  }
  miss_count_ = result && schedule_.get_latency() < kMaxStaleness ? 0 : miss_count_ + 1;
}

ApiResult NamespaceFreshness::apply_namespace(const Response& response) {
  ApiResult result = classify_response(response, "namespaces", ns_);
  if (result) {
    planner_.namespaces().observe(decode_namespace(protobuf::unwrap_envelope(response.body, "Namespace")));
  } else if (has_error(result, ApiError::Kind::NotFound)) {
    planner_.namespaces().erase(ns_);
  } else {
    return result;
  }
  planner_.process_dirty_pods();
  return {};
}

bool NamespaceFreshness::equals_cache(std::string_view list) const {
  std::size_t digest = 0;
  ListDecoder decoder("Namespace");
  decoder.feed(list, [&](std::string_view item) {
    digest += hash_namespace({decode_name(item), decode_version(item)});
  });
  decoder.finish();
  return informer_.get_reflector().has_synced() && digest == planner_.namespaces().digest();
}

}  // namespace podgc
