#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"
#include "http/message.hpp"
#include "model/deletion.hpp"
#include "model/views.hpp"

namespace podgc {

// For one path segment or one query value.
[[nodiscard]] std::string escape_url_component(std::string_view text);

[[nodiscard]] Request make_get_pod_request(std::string_view ns, std::string_view name);
[[nodiscard]] Request make_get_namespace_request(std::string_view name);
[[nodiscard]] Request make_get_node_request(std::string_view name);
// The server applies `max_bytes` from the start of the last `line_count` lines.
[[nodiscard]] Request make_get_log_request(const PodRef& pod, std::string_view container,
                                           std::size_t line_count, std::size_t max_bytes);
// Both requests have the pod's uid and resourceVersion as preconditions.
[[nodiscard]] Request make_delete_pod_request(const PodRef& pod);
[[nodiscard]] Request make_failed_patch(const PodView& pod, bool is_orphaned, Timestamp now);

// Writes the metadata for a PUT of an object that was read with `metadata`. Preserves existing labels and
// annotations, and sets `annotation`, or removes it if its value is empty.
void write_metadata(JsonWriter& json, std::string_view name, Json metadata, KeyValue annotation = {});

struct ResourceAttributes {
  std::string_view verb;
  std::string_view group;
  std::string_view resource;
  std::string_view subresource;
  std::string ns;
  std::string name;
};
// The response is JSON with status.allowed.
[[nodiscard]] Request make_access_review(const ResourceAttributes& attributes);

[[nodiscard]] ApiResult classify_response(const Response& response, std::string_view resource,
                                          std::string_view name);
// For a response that is not ok, where the kind of error does not matter.
[[nodiscard]] ApiError make_api_error(const Response& response);
// The error's message. For HTTP 403 it also names the manifest that grants the permission.
[[nodiscard]] std::string describe_error(const ApiError& error, std::string_view manifest);
// One line about a response that is not ok.
[[nodiscard]] std::string describe_response(const Response& response);

}  // namespace podgc
