#include "kube/api.hpp"

#include <array>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "codec/status.hpp"
#include "model/cause.hpp"

namespace podgc {
namespace {

// Exceeds a webhook's maximum timeout of 30 s, so that the response names the failing webhook.
constexpr Duration kAdmissionTimeout = 40s;

std::string format_pod_path(std::string_view ns, std::string_view name) {
  return std::format("/api/v1/namespaces/{}/pods/{}", escape_url_component(ns), escape_url_component(name));
}

// A webhook chooses its own status code, so only the message identifies a denial.
std::string_view parse_denied_by(std::string_view message) {
  std::size_t earliest = std::string_view::npos;
  std::string_view name;
  for (const std::string_view prefix :
       {"admission webhook \"", "failed calling webhook \"", "ValidatingAdmissionPolicy '"}) {
    const std::size_t index = message.find(prefix);
    if (index >= earliest) continue;
    earliest = index;
    name = message.substr(index + prefix.size());
    name = name.substr(0, name.find(prefix.back()));
  }
  return name;
}

}  // namespace

std::string escape_url_component(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

Request make_get_pod_request(std::string_view ns, std::string_view name) {
  return {.verb = Verb::Get, .target = format_pod_path(ns, name)};
}

Request make_get_namespace_request(std::string_view name) {
  return {.verb = Verb::Check, .target = "/api/v1/namespaces/" + escape_url_component(name)};
}

Request make_get_node_request(std::string_view name) {
  return {.verb = Verb::Get, .target = "/api/v1/nodes/" + escape_url_component(name)};
}

Request make_get_log_request(const PodRef& pod, std::string_view container, std::size_t line_count,
                             std::size_t max_bytes) {
  return {.verb = Verb::Log,
          .target =
              std::format("{}/log?container={}&tailLines={}&limitBytes={}", format_pod_path(pod.ns, pod.name),
                          escape_url_component(container), line_count, max_bytes),
          .accept = "application/json, */*",
          .timeout = 10s};
}

Request make_delete_pod_request(const PodRef& pod) {
  JsonWriter json;
  json.number("gracePeriodSeconds", 0).object("preconditions", [&] {
    json.text("uid", pod.uid).text("resourceVersion", std::to_string(pod.version));
  });
  return {.verb = Verb::Delete,
          .method = Method::Delete,
          .target = format_pod_path(pod.ns, pod.name),
          .body = json.finish(),
          .timeout = kAdmissionTimeout};
}

Request make_failed_patch(const PodView& pod, bool is_orphaned, Timestamp now) {
  JsonWriter json;
  json.object("metadata",
              [&] { json.text("uid", pod.uid).text("resourceVersion", std::to_string(pod.version)); });
  json.object("status", [&] {
    json.text("phase", "Failed").number("observedGeneration", pod.generation);
    if (!is_orphaned) return;
    const Condition* const existing = find_disruption(pod);
    json.objects("conditions", std::array{"DisruptionTarget"}, [&](const char* type) {
      json.text("type", type)
          .text("status", "True")
          .text("reason", "DeletionByPodGC")
          .text("message", "PodGC: node no longer exists")
          .number("observedGeneration", pod.generation)
          .time("lastTransitionTime", existing != nullptr ? existing->changed : now);
    });
  });
  return {.verb = Verb::Patch,
          .method = Method::Patch,
          .target = format_pod_path(pod.ns, pod.name) + "/status",
          .body = json.finish(),
          .content_type = "application/strategic-merge-patch+json",
          .timeout = kAdmissionTimeout};
}

void write_metadata(JsonWriter& json, std::string_view name, Json metadata, KeyValue annotation) {
  json.text("name", name).optional_text("resourceVersion", metadata["resourceVersion"].text());
  // With the uid set, the server does not recreate a deleted object.
  json.optional_text("uid", metadata["uid"].text());
  const auto copy = [&](Json map) {
    for (const auto& pair : map.members()) {
      if (const std::string_view key = Json(pair.name).text(); key != annotation.key)
        json.text(key, Json(pair.value).text());
    }
  };
  json.object("labels", [&] { copy(metadata["labels"]); });
  json.object("annotations", [&] {
    copy(metadata["annotations"]);
    json.optional_text(annotation.key, annotation.value);
  });
}

Request make_access_review(const ResourceAttributes& attributes) {
  JsonWriter json;
  json.object("spec", [&] {
    json.object("resourceAttributes", [&] {
      json.text("verb", attributes.verb)
          .text("group", attributes.group)
          .text("resource", attributes.resource)
          .text("subresource", attributes.subresource)
          .text("namespace", attributes.ns)
          .text("name", attributes.name);
    });
  });
  return {.method = Method::Post,
          .target = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
          .body = json.finish(),
          .accept = kJsonType};
}

ApiError make_api_error(const Response& response) {
  return {.message = describe_response(response), .http_code = response.code};
}

ApiResult classify_response(const Response& response, std::string_view resource, std::string_view name) {
  using enum ApiError::Kind;
  if (response.ok()) return {};
  const auto fail = [&](ApiError::Kind kind) {
    return std::unexpected(
        ApiError{.kind = kind, .message = describe_response(response), .http_code = response.code});
  };
  switch (response.transport_error) {
    case TransportError::None: break;
    case TransportError::Cancelled: return fail(Cancelled);
    case TransportError::Timeout:
    case TransportError::Malformed: return fail(Failed);
    case TransportError::Network:
    case TransportError::UntrustedCertificate:
    case TransportError::Credentials: return fail(Unreachable);
  }
  const Status status = decode_status(response.body);
  if (const std::string_view denied_by = parse_denied_by(status.message); !denied_by.empty())
    return std::unexpected(
        ApiError{Denied, status.message, truncate_with_hash(denied_by, kMaxNameBytes), response.code});
  if (response.code == 401) return fail(Unreachable);
  if (response.code == 429) return fail(Throttled);
  // A 404 from a proxy does not mean that the object is absent.
  if (status.reason == "NotFound" && status.kind == resource && status.name == name) return fail(NotFound);
  const bool has_other_uid = status.reason == "Invalid" && status.message.contains("metadata.uid");
  return fail(status.reason == "Conflict" || has_other_uid ? Conflict : Failed);
}

std::string describe_error(const ApiError& error, std::string_view manifest) {
  if (error.http_code != 403) return error.message;
  return std::format("{}; apply kubernetes/{}, unless the Helm chart grants the permissions", error.message,
                     manifest);
}

std::string describe_response(const Response& response) {
  if (response.transport_error != TransportError::None) return response.error;
  if (response.code / 100 == 3) {
    return std::format(
        "HTTP {}: a redirect to \"{:.200}\", which podgc does not follow. A proxy may require a login; "
        "otherwise correct the kubeconfig's server",
        response.code, response.location);
  }
  const std::string message = decode_status(response.body).message;
  return std::format(
      "HTTP {}: {}", response.code,
      message.empty() ? "the response has no error message; it may come from a proxy" : message);
}

}  // namespace podgc
