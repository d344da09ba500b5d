#include "coordination/state_config_map.hpp"

#include <map>

#include <boost/crc.hpp>

#include "base/abseil.hpp"
#include "base/json.hpp"
#include "kube/api.hpp"

namespace podgc {
namespace {

constexpr std::int64_t kStateFormat = 2;
constexpr const char* kAcceptedKey = "accepted.yaml.gz";
constexpr const char* kCandidateKey = "candidate.yaml.gz";

// The entries of both data and binaryData, as encoded in JSON.
using Entries = std::map<std::string, std::string>;

std::string compute_checksum(const Entries& entries) {
  boost::crc_32_type crc;
  for (const auto& [key, value] : entries) {
    for (const std::string* text : {&key, &value}) crc.process_bytes(text->c_str(), text->size() + 1);
  }
  return std::format("{:08x}", crc.checksum());
}

Entries encode_entries(const SharedState& state, std::int64_t format = kStateFormat) {
  Entries entries{{"format", std::to_string(format)}};
  if (!state.accepted.empty()) entries[kAcceptedKey] = absl::Base64Escape(state.accepted);
  if (const auto& candidate = state.candidate) {
    entries.insert({{kCandidateKey, absl::Base64Escape(candidate->policy)},
                    {"candidatePods", std::to_string(candidate->pods)},
                    {"candidateUntil", format_rfc3339(candidate->until)}});
    if (format > 1) entries["candidateUnprotectedPods"] = std::to_string(candidate->unprotected_pods);
  }
  if (const auto& pause = state.pause)
    entries.insert({{"pauseId", pause->id},
                    {"pauseReason", pause->reason},
                    {"pauseUntil", format_rfc3339(pause->until)}});
  entries.emplace("checksum", compute_checksum(entries));
  return entries;
}

SharedState decode_entries(Entries entries) {
  if (entries.empty()) return {};
  const Entries stored = entries;
  const auto get_number = [&](const char* key) {
    return parse_number<std::int64_t>(entries[key]).value_or(0);
  };
  if (get_number("format") > kStateFormat)
    throw Error("format {} is from a later release; the maximum supported is {}. Upgrade podgc",
                entries["format"], kStateFormat);

  const auto get_bytes = [&](const char* key) {
    std::string decoded;
    return absl::Base64Unescape(entries[key], &decoded) ? decoded : "";
  };
  const auto get_time = [&](const char* key) { return parse_rfc3339(entries[key]).value_or(Timestamp{}); };
  SharedState state{.accepted = get_bytes(kAcceptedKey)};
  if (entries.contains(kCandidateKey))
    state.candidate = {get_bytes(kCandidateKey), get_number("candidatePods"), get_time("candidateUntil"),
                       get_number("candidateUnprotectedPods"), !state.accepted.empty()};
  if (entries.contains("pauseId"))
    state.pause = {entries["pauseId"], entries["pauseReason"], get_time("pauseUntil")};
  if (encode_entries(state, get_number("format")) != stored)
    throw Error(
        "the content is damaged, or was edited by hand. Remove data and binaryData, and the leader restores "
        "the last valid state");
  return state;
}

std::string make_config_maps_path(std::string_view system_namespace) {
  return std::format("/api/v1/namespaces/{}/configmaps", escape_url_component(system_namespace));
}

}  // namespace

Request get_state(std::string_view system_namespace) {
  return {.verb = Verb::State,
          .target = std::format("{}/{}", make_config_maps_path(system_namespace), kStateName),
          .accept = kJsonType,
          .timeout = 10s};
}

std::string serialize_state(const StoredState& stored) {
  const bool exists = !stored.metadata.empty();
  const Entries entries = encode_entries(stored.state);
  JsonWriter json;
  json.text("apiVersion", "v1").text("kind", "ConfigMap");
  json.raw("metadata", exists ? stored.metadata : JsonWriter().text("name", kStateName).finish());
  for (const bool is_binary : {false, true}) {
    json.object(is_binary ? "binaryData" : "data", [&] {
      for (const auto& [key, value] : entries) {
        if (key.ends_with(".gz") == is_binary) json.text(key, value);
      }
    });
  }
  return json.finish();
}

StoredState parse_state(std::string_view json) {
  const rapidjson::Document document = parse_json(json);
  const Json object = document;
  if (object["kind"].text() != "ConfigMap") throw Error("the object is not a ConfigMap");

  Entries entries;
  for (const char* map : {"data", "binaryData"}) {
    for (const auto& entry : object[map].members())
      entries.emplace(Json(entry.name).text(), Json(entry.value).text());
  }
  JsonWriter metadata;
  write_metadata(metadata, kStateName, object["metadata"]);
  return {decode_entries(std::move(entries)), metadata.finish()};
}

Request put_state(std::string_view system_namespace, const StoredState& stored) {
  const bool exists = !stored.metadata.empty();
  Request request = get_state(system_namespace);
  request.method = exists ? Method::Put : Method::Post;
  if (!exists) request.target = make_config_maps_path(system_namespace);
  request.body = serialize_state(stored);
  return request;
}

std::expected<StoredState, ApiError> read_state(std::string_view system_namespace, const Response& response) {
  const auto fail = [&](ApiError error) {
    error.message =
        std::format("ConfigMap {}/{}: {}", system_namespace, kStateName, describe_error(error, "rbac.yaml"));
    return std::unexpected(std::move(error));
  };
  const ApiResult result = classify_response(response, "configmaps", kStateName);
  if (has_error(result, ApiError::Kind::NotFound)) return StoredState{};
  if (!result) return fail(result.error());
  try {
    return parse_state(response.body);
  } catch (const Error& error) {
    return fail({.message = error.what()});
  }
}

}  // namespace podgc
