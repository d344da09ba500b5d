#include "cache/list_watch.hpp"

#include "kube/api.hpp"

namespace podgc {
namespace {

constexpr Duration kProbeTimeout = 10s;

std::string make_collection_path(const ListWatch& list_watch, std::string_view ns) {
  if (!list_watch.namespaced || ns.empty()) return std::format("/api/v1/{}", list_watch.resource);
  return std::format("/api/v1/namespaces/{}/{}", escape_url_component(ns), list_watch.resource);
}

}  // namespace

Request ListWatch::make_list_request(std::string_view continue_token, Page page) const {
  return {
      .verb = Verb::List,
      .target = std::format("{}?limit={}{}{}", make_collection_path(*this, ns), page.limit,
                            continue_token.empty() ? "" : "&continue=", escape_url_component(continue_token)),
      // The server times out after 60 s.
      .timeout = 70s,
      .compressed = page.compressed};
}

Request ListWatch::make_probe_request(std::string_view object_ns, std::string_view name) const {
  // Without a namespace the server would search them all.
  if (object_ns.empty()) object_ns = ns.empty() ? std::string_view("default") : ns;
  return {.verb = Verb::Check,
          .target = std::format("{}?limit=1&fieldSelector=metadata.name%3D{}",
                                make_collection_path(*this, object_ns),
                                name.empty() ? "-" : escape_url_component(name)),
          .timeout = kProbeTimeout};
}

Request ListWatch::make_watch_request(std::uint64_t version, std::chrono::seconds timeout) const {
  return {.verb = Verb::Watch,
          .target = std::format("{}?watch=true&timeoutSeconds={}&allowWatchBookmarks=true&resourceVersion={}",
                                make_collection_path(*this, ns), timeout.count(), version),
          // The margin lets a lagging watch keep updating the cache.
          .timeout = timeout + 30s};
}

}  // namespace podgc
