#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "base/time.hpp"

namespace podgc {

// The longest name that the API accepts for an object.
inline constexpr std::size_t kMaxNameBytes = 253;

// Every string_view in these structs points into the buffer that it was decoded from.

struct KeyValue {
  std::string_view key;
  std::string_view value;
  bool operator==(const KeyValue&) const = default;
};

struct Condition {
  std::string_view type;
  std::string_view status;
  std::string_view reason;
  std::string_view message;
  Timestamp changed;
  bool operator==(const Condition&) const = default;
};

struct OwnerView {
  std::string_view kind;
  std::string_view name;
  std::string_view uid;
  std::string_view group;  // the API group; empty for the core group

  bool operator==(const OwnerView&) const = default;
};

// A container's terminated state.
struct ExitView {
  std::string_view container;
  std::int32_t code = 0;
  std::string_view reason;
  Timestamp started;
  Timestamp finished;

  bool operator==(const ExitView&) const = default;
};

// The pod fields that deletion decisions use.
struct PodView {
  std::string_view ns;
  std::string_view name;
  std::string_view uid;
  std::uint64_t version = 0;
  std::int64_t generation = 0;
  Timestamp created;
  Timestamp deletion;
  Timestamp written;  // the latest timestamp that an API server set on the pod
  std::optional<std::int64_t> grace_seconds;
  std::vector<KeyValue> labels;
  std::vector<KeyValue> annotations;
  std::vector<std::string_view> finalizers;
  OwnerView owner;  // the controlling owner
  std::vector<OwnerView> owning_pods;
  std::string_view node;
  std::string_view restart_policy;
  // Each container's command and args. Decoded only if is_named_like_controller_manager().
  std::vector<std::string_view> command_line;
  std::string_view phase;
  std::string_view reason;
  std::string_view message;
  std::vector<Condition> conditions;
  std::vector<ExitView> exits;  // per container: state, then lastState
  std::vector<std::string_view> waiting_reasons;
  // status.startTime and the times of the last status updates.
  std::vector<Timestamp> activity;
  std::string_view encoded;  // the whole message, if decoded from protobuf
  std::string_view encoded_status;
  std::vector<std::shared_ptr<const std::string>> shortened_texts;  // storage for add_owner

  [[nodiscard]] bool is_terminated() const { return phase == "Succeeded" || phase == "Failed"; }

  [[nodiscard]] bool is_mirror() const {
    return std::ranges::contains(annotations, "kubernetes.io/config.mirror", &KeyValue::key);
  }
  [[nodiscard]] bool is_named_like_controller_manager() const {
    return ns == "kube-system" && name.starts_with("kube-controller-manager-");
  }

  // Truncates the fields of `reference` to kMaxNameBytes, as the API does not limit their length.
  void add_owner(OwnerView reference, std::string_view api_version, bool is_controller) {
    // Kubernetes deletes a pod only after all of its owners are deleted, so protecting a subset is enough.
    constexpr std::size_t kMaxOwningPods = 8;
    const std::size_t slash = api_version.find('/');
    reference.group = slash == std::string_view::npos ? "" : api_version.substr(0, slash);
    for (std::string_view* text : {&reference.kind, &reference.name, &reference.uid}) {
      if (text->size() > kMaxNameBytes)
        *text = *shortened_texts.emplace_back(
            std::make_shared<std::string>(truncate_with_hash(*text, kMaxNameBytes)));
    }
    if (is_controller) owner = reference;
    if (reference.kind == "Pod" && reference.group.empty() && owning_pods.size() < kMaxOwningPods)
      owning_pods.push_back(reference);
  }

  // Keeps the vectors' capacity, so that decoding a stream does not allocate.
  void clear() {
    const auto take_cleared = [](auto& items) {
      items.clear();
      return std::move(items);
    };
    *this = {.labels = take_cleared(labels),
             .annotations = take_cleared(annotations),
             .finalizers = take_cleared(finalizers),
             .owning_pods = take_cleared(owning_pods),
             .conditions = take_cleared(conditions),
             .exits = take_cleared(exits),
             .waiting_reasons = take_cleared(waiting_reasons),
             .activity = take_cleared(activity)};
  }
};

// Container fields that only the history uses.
struct ContainerView {
  std::string_view name;
  std::string_view image;
  bool init = false;
  std::vector<KeyValue> requests;
  std::vector<KeyValue> limits;
  std::int64_t restarts = 0;
  std::optional<ExitView> exit;
  std::optional<ExitView> last_exit;
  std::string_view waiting_reason;
};

struct NamespaceView {
  std::string_view name;
  std::uint64_t version = 0;
  std::vector<KeyValue> labels;
  std::vector<KeyValue> annotations;
};

struct NodeView {
  std::string_view name;
  bool ready = false;
  bool tainted_out_of_service = false;

  [[nodiscard]] bool is_out_of_service() const { return !ready && tainted_out_of_service; }
};

}  // namespace podgc
