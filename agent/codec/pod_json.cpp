#include "base/text.hpp"
#include "codec/error.hpp"
#include "codec/objects.hpp"

namespace podgc {
namespace {

Timestamp decode_json_time(Json value) {
  if (!value.is_present()) return {};
  if (const auto time = parse_rfc3339(value.text())) return *time;
  throw DecodeError("\"{:.64}\" is not a time like 2026-01-31T08:00:00Z", value.text());
}

std::optional<std::int64_t> decode_json_integer(Json value) {
  if (!value.is_present()) return std::nullopt;
  if (const auto number = value.integer()) return number;
  throw DecodeError("\"{:.64}\" is not a whole number in plain digits", value.text());
}

void append_pairs(Json map, std::vector<KeyValue>& pairs) {
  for (const auto& member : map.members())
    pairs.push_back({Json(member.name).text(), Json(member.value).text()});
}

void decode_json_metadata(Json metadata, PodView& pod) {
  pod.ns = metadata["namespace"].text();
  pod.name = metadata["name"].text();
  pod.uid = metadata["uid"].text();
  pod.version = parse_number<std::uint64_t>(metadata["resourceVersion"].text()).value_or(0);
  pod.generation = decode_json_integer(metadata["generation"]).value_or(0);
  pod.created = decode_json_time(metadata["creationTimestamp"]);
  pod.deletion = decode_json_time(metadata["deletionTimestamp"]);
  pod.grace_seconds = decode_json_integer(metadata["deletionGracePeriodSeconds"]);
  append_pairs(metadata["labels"], pod.labels);
  append_pairs(metadata["annotations"], pod.annotations);
  for (const Json finalizer : metadata["finalizers"].items()) pod.finalizers.push_back(finalizer.text());
  for (const Json owner : metadata["ownerReferences"].items()) {
    pod.add_owner({.kind = owner["kind"].text(), .name = owner["name"].text(), .uid = owner["uid"].text()},
                  owner["apiVersion"].text(), equal_ignoring_case(owner["controller"].text(), "true"));
  }
  for (const Json entry : metadata["managedFields"].items()) {
    pod.written = std::max(pod.written, decode_json_time(entry["time"]));
    if (entry["subresource"].text() == "status") pod.activity.push_back(decode_json_time(entry["time"]));
  }
}

void decode_json_spec(Json spec, PodView& pod) {
  pod.node = spec["nodeName"].text();
  pod.restart_policy = spec["restartPolicy"].text();
  if (!pod.is_named_like_controller_manager()) return;
  for (const Json container : spec["containers"].items()) {
    for (const char* list : {"command", "args"}) {
      for (const Json argument : container[list].items()) pod.command_line.push_back(argument.text());
    }
  }
}

void decode_json_status(Json status, PodView& pod) {
  pod.phase = status["phase"].text();
  pod.reason = status["reason"].text();
  pod.message = status["message"].text();
  for (const Json condition : status["conditions"].items()) {
    pod.conditions.push_back({.type = condition["type"].text(),
                              .status = condition["status"].text(),
                              .reason = condition["reason"].text(),
                              .message = condition["message"].text(),
                              .changed = decode_json_time(condition["lastTransitionTime"])});
  }
  if (const Json start = status["startTime"]; start.is_present())
    pod.activity.push_back(decode_json_time(start));
  for (const char* list : {"containerStatuses", "initContainerStatuses"}) {
    for (const Json container : status[list].items()) {
      if (const Json reason = container["state"]["waiting"]["reason"]; reason.is_present())
        pod.waiting_reasons.push_back(reason.text());
      for (const char* state : {"state", "lastState"}) {
        const Json exit = container[state]["terminated"];
        if (!exit.is_present()) continue;
        pod.exits.push_back({container["name"].text(),
                             static_cast<std::int32_t>(decode_json_integer(exit["exitCode"]).value_or(0)),
                             exit["reason"].text(), decode_json_time(exit["startedAt"]),
                             decode_json_time(exit["finishedAt"])});
      }
    }
  }
}

}  // namespace

void decode_pod_json(Json object, PodView& pod) {
  for (const char* key : {"metadata", "spec", "status"}) {
    if (object[key].is_present() && !object[key].is_object())
      throw DecodeError("a pod's {} is not an object", key);
  }
  pod.clear();
  decode_json_metadata(object["metadata"], pod);
  decode_json_spec(object["spec"], pod);
  decode_json_status(object["status"], pod);
  check_pod_name(pod);
}

}  // namespace podgc
