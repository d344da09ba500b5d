#include "history/record.hpp"

#include <algorithm>

#include "base/abseil.hpp"
#include "model/owner.hpp"

namespace podgc {
namespace {

// Marks the end of an evidence line's head. It cannot occur inside a string, where quotes are escaped.
constexpr std::string_view kHeadEndMarker = ",\"labels\":{";

void write_identity(JsonWriter& json, LineType type, std::string_view ns, std::string_view name,
                    std::string_view uid, Timestamp now) {
  json.number("v", kHistoryVersion).text("type", to_string(type)).time("time", now);
  json.text("uid", uid).text("namespace", ns).text("name", name);
}

// The "user:password" in "user:password@registry/image", or empty. Only a digest may validly follow an "@".
std::string_view find_credentials(std::string_view image) {
  std::size_t at_index = image.rfind('@');
  if (at_index != std::string_view::npos && glob_matches("sha[0-9][0-9][0-9]:*", image.substr(at_index + 1)))
    at_index = image.substr(0, at_index).rfind('@');
  if (at_index == std::string_view::npos) return {};
  const std::size_t scheme = image.substr(0, at_index).find("://");
  return image.substr(0, at_index).substr(scheme == std::string_view::npos ? 0 : scheme + 3);
}

// Serializes a pod within Limits, and sets "truncated" if a string or list exceeded them.
class EvidenceWriter {
 public:
  struct Limits {
    std::size_t name_bytes;
    std::size_t text_bytes;
    std::size_t items;
  };

  explicit EvidenceWriter(Limits limits) : limits_(limits) {}

  std::string write(const PodView& pod, std::span<const ContainerView> containers,
                    const DeletionDecision& decision, Timestamp now, LineType type) {
    for (const ContainerView& container : containers) {
      if (const std::string_view found = find_credentials(container.image); !found.empty())
        masks_.emplace_back(std::format("{}@", found), "***@");
    }
    write_identity(json_, type, pod.ns, pod.name, pod.uid, now);
    json_.optional_text("node", limit_name(pod.node));
    if (!pod.owner.name.empty()) {
      json_.object("owner", [&] {
        json_.text("kind", limit_name(pod.owner.kind))
            .text("name", limit_name(pod.owner.name))
            .text("uid", limit_name(pod.owner.uid));
        json_.optional_text("deployment", limit_name(find_deployment(pod)));
      });
      const OwnerView workload = get_workload(pod);
      json_.object("workload", [&] {
        json_.text("kind", limit_name(workload.kind)).text("name", limit_name(workload.name));
      });
    }
    const auto [reason, message] = get_reason_and_message(pod);
    json_.text("cause", to_string(decision.cause));
    if (decision.trigger != Trigger::None) json_.text("trigger", to_string(decision.trigger));
    json_.optional_text("rule", decision.rule);
    json_.optional_text("reason", limit_text(reason))
        .optional_text("message", limit_text(message))
        .time("finished", decision.finished);

    // An intent comes from the index, which has no labels, conditions or containers.
    if (type != LineType::Intent) write_pairs("labels", pod.labels);
    json_.time("created", pod.created)
        .text("resourceVersion", std::to_string(pod.version))
        .optional_text("phase", limit_name(pod.phase));
    if (type == LineType::Intent) return json_.finish() + '\n';
    json_.objects("conditions", limit_items(std::span(pod.conditions)), [&](const Condition& condition) {
      json_.text("type", limit_text(condition.type))
          .text("status", limit_text(condition.status))
          .time("time", condition.changed);
      json_.optional_text("reason", limit_text(condition.reason))
          .optional_text("message", limit_text(condition.message));
    });
    std::vector<ContainerView> failed_first(containers.begin(), containers.end());
    if (containers.size() > limits_.items)
      std::ranges::stable_partition(failed_first, [](const ContainerView& container) {
        return container.exit && container.exit->code != 0;
      });
    json_.objects("containers", limit_items(std::span(failed_first)),
                  [&](const ContainerView& container) { write_container(container); });
    if (is_truncated_) json_.boolean("truncated", true);
    return json_.finish() + '\n';
  }

 private:
  std::string truncate_text(std::string_view value, std::size_t bytes) {
    is_truncated_ = is_truncated_ || value.size() > bytes;
    return truncate_bytes(value, bytes);
  }

  std::string limit_name(std::string_view value) { return truncate_text(value, limits_.name_bytes); }
  // Masks registry credentials, as a message may quote an image reference.
  std::string limit_text(std::string_view value) {
    return masks_.empty()
               ? truncate_text(value, limits_.text_bytes)
               : truncate_text(absl::StrReplaceAll(std::string(value), masks_), limits_.text_bytes);
  }

  template <class T>
  std::span<T> limit_items(std::span<T> items) {
    is_truncated_ = is_truncated_ || items.size() > limits_.items;
    return items.first(std::min(items.size(), limits_.items));
  }

  void write_pairs(std::string_view key, std::span<const KeyValue> pairs) {
    json_.object(key, [&] {
      for (const KeyValue& pair : limit_items(pairs))
        json_.text(limit_name(pair.key), limit_name(pair.value));
    });
  }

  void write_exit(const ExitView& exit) {
    json_.number("exitCode", exit.code).optional_text("reason", limit_text(exit.reason));
    json_.time("started", exit.started).time("finished", exit.finished);
  }

  void write_container(const ContainerView& container) {
    json_.text("name", limit_name(container.name)).text("image", limit_text(container.image));
    if (container.init) json_.boolean("init", true);
    write_pairs("requests", container.requests);
    write_pairs("limits", container.limits);
    if (container.exit) write_exit(*container.exit);
    json_.optional_text("waiting", limit_text(container.waiting_reason));
    if (container.restarts > 0) json_.number("restartCount", container.restarts);
    if (container.last_exit) json_.object("lastState", [&] { write_exit(*container.last_exit); });
  }

  Limits limits_;
  JsonWriter json_;
  std::vector<std::pair<std::string, std::string>> masks_;
  bool is_truncated_ = false;
};

}  // namespace

std::string format_evidence_line(const PodView& pod, std::span<const ContainerView> containers,
                                 const DeletionDecision& decision, Timestamp now, LineType type) {
  // The last limits fit in kMaxRecordBytes even if every byte is escaped.
  constexpr auto kDecreasingLimits = std::to_array<EvidenceWriter::Limits>(
      {{320, 4096, 256}, {320, 1024, 256}, {320, 256, 32}, {320, 256, 12}, {320, 128, 4}, {64, 64, 0}});
  std::string line;
  for (const auto& limits : kDecreasingLimits) {
    line = EvidenceWriter(limits).write(pod, containers, decision, now, type);
    if (line.size() <= kMaxRecordBytes) break;
  }
  return line;
}

std::string format_outcome_line(std::string_view ns, std::string_view name, std::string_view uid,
                                Outcome outcome, std::string_view denied_by, Timestamp now) {
  JsonWriter json;
  write_identity(json, LineType::Outcome, ns, name, uid, now);
  json.text("outcome", to_string(outcome)).optional_text("blocker", truncate_bytes(denied_by, 256));
  return json.finish() + '\n';
}

std::string format_going_line(std::string_view ns, std::string_view name, std::string_view uid,
                              Timestamp now) {
  JsonWriter json;
  write_identity(json, LineType::Going, ns, name, uid, now);
  return json.finish() + '\n';
}

RecordTail::RecordTail(std::string_view line) : document_(parse_json(line)) {
  const Json json = document_;
  for (const auto& pair : json["labels"].members())
    labels.push_back({Json(pair.name).text(), Json(pair.value).text()});
  for (const Json container : json["containers"].items()) {
    if (container["waiting"].is_present()) waiting_reasons.push_back(container["waiting"].text());
    for (const Json state : {container, container["lastState"]}) {
      if (const auto code = state["exitCode"].integer())
        exits.push_back({container["name"].text(), static_cast<std::int32_t>(*code), state["reason"].text()});
    }
  }
}

const RecordHead* HeadReader::read(std::string_view line) {
  line = trim(line);
  if (!line.ends_with('}')) return nullptr;
  text_.assign(line.substr(0, std::min(line.find(kHeadEndMarker), line.size() - 1))).push_back('}');
  // Strings are unescaped in place, so the views outlive the document.
  rapidjson::MemoryPoolAllocator<> pool(memory_.data(), memory_.size());
  rapidjson::Document document(&pool);
  text_.append(kSimdPadding, '\0');
  if (document.ParseInsitu<kSafeJson>(text_.data()).HasParseError()) return nullptr;

  const Json json = document;
  const std::int64_t version = json["v"].integer().value_or(0);
  if (version > kHistoryVersion) throw Error("format version {} needs a later release of podgc", version);
  const auto type = find_enum<LineType>(json["type"].text());
  const auto time = parse_rfc3339(json["time"].text());
  if (version < 1 || !type || !time || json["uid"].text().empty()) return nullptr;
  head_ = {.type = *type,
           .time = *time,
           .uid = json["uid"].text(),
           .ns = json["namespace"].text(),
           .name = json["name"].text()};
  if (type == LineType::Ending) head_.outcome = Outcome::Present;
  if (type == LineType::Going) head_.outcome = Outcome::Gone;
  if (type == LineType::Outcome) {
    head_.outcome = find_enum<Outcome>(json["outcome"].text()).value_or(Outcome::Unconfirmed);
    head_.denied_by = json["blocker"].text();
    if (head_.outcome == Outcome::Unconfirmed) return nullptr;
  }
  if (!head_.describes_pod()) return &head_;
  const Json owner = json["owner"];
  head_.node = json["node"].text();
  head_.owner = {.kind = owner["kind"].text(), .name = owner["name"].text(), .uid = owner["uid"].text()};
  head_.deployment = owner["deployment"].text();
  head_.cause = json["cause"].text();
  head_.trigger = json["trigger"].text();
  head_.rule = json["rule"].text();
  head_.reason = json["reason"].text();
  head_.message = json["message"].text();
  head_.finished = parse_rfc3339(json["finished"].text()).value_or(*time);
  return &head_;
}

}  // namespace podgc
