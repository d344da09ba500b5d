#include "codec/objects.hpp"

#include <map>

#include "base/text.hpp"
#include "codec/protobuf.hpp"

namespace podgc {
namespace {

using protobuf::bytes;
using protobuf::decode_time;
using protobuf::Field;
using protobuf::find_bytes_field;
using protobuf::for_each_field;
using protobuf::varint;

KeyValue read_pair(std::string_view message) {
  KeyValue pair;
  for_each_field(message, [&](const Field& field) {
    if (field.key == bytes(pb::MapEntry::kKey)) pair.key = field.data;
    if (field.key == bytes(pb::MapEntry::kValue)) pair.value = field.data;
  });
  return pair;
}

void read_owner(std::string_view message, PodView& pod) {
  OwnerView owner;
  std::string_view api_version;
  bool is_controller = false;
  for_each_field(message, [&](const Field& field) {
    switch (field.key) {
      case bytes(pb::OwnerReference::kKind): owner.kind = field.data; break;
      case bytes(pb::OwnerReference::kName): owner.name = field.data; break;
      case bytes(pb::OwnerReference::kUid): owner.uid = field.data; break;
      case bytes(pb::OwnerReference::kApiVersion): api_version = field.data; break;
      case varint(pb::OwnerReference::kController): is_controller = field.number != 0; break;
      default: break;
    }
  });
  pod.add_owner(owner, api_version, is_controller);
}

void read_managed_fields(std::string_view message, PodView& pod) {
  std::string_view time;
  bool is_status_update = false;
  for_each_field(message, [&](const Field& field) {
    if (field.key == bytes(pb::ManagedFields::kTime)) time = field.data;
    if (field.key == bytes(pb::ManagedFields::kSubresource)) is_status_update = field.data == "status";
  });
  const Timestamp written = decode_time(time);
  pod.written = std::max(pod.written, written);
  if (is_status_update) pod.activity.push_back(written);
}

void read_metadata(std::string_view message, PodView& pod) {
  for_each_field(message, [&](const Field& field) {
    switch (field.key) {
      case bytes(pb::ObjectMeta::kName): pod.name = field.data; break;
      case bytes(pb::ObjectMeta::kNamespace): pod.ns = field.data; break;
      case bytes(pb::ObjectMeta::kUid): pod.uid = field.data; break;
      case bytes(pb::ObjectMeta::kResourceVersion):
        pod.version = parse_number<std::uint64_t>(field.data).value_or(0);
        break;
      case varint(pb::ObjectMeta::kGeneration): pod.generation = field.number; break;
      case bytes(pb::ObjectMeta::kCreationTimestamp): pod.created = decode_time(field.data); break;
      case bytes(pb::ObjectMeta::kDeletionTimestamp): pod.deletion = decode_time(field.data); break;
      case varint(pb::ObjectMeta::kDeletionGracePeriodSeconds): pod.grace_seconds = field.number; break;
      case bytes(pb::ObjectMeta::kLabels): pod.labels.push_back(read_pair(field.data)); break;
      case bytes(pb::ObjectMeta::kAnnotations): pod.annotations.push_back(read_pair(field.data)); break;
      case bytes(pb::ObjectMeta::kOwnerReferences): read_owner(field.data, pod); break;
      case bytes(pb::ObjectMeta::kFinalizers): pod.finalizers.push_back(field.data); break;
      case bytes(pb::ObjectMeta::kManagedFields): read_managed_fields(field.data, pod); break;
      default: break;
    }
  });
}

void read_spec(std::string_view message, PodView& pod) {
  // The metadata is encoded before the spec.
  const bool reads_command_line = pod.is_named_like_controller_manager();
  for_each_field(message, [&](const Field& field) {
    if (field.key == bytes(pb::PodSpec::kNodeName)) pod.node = field.data;
    if (field.key == bytes(pb::PodSpec::kRestartPolicy)) pod.restart_policy = field.data;
    if (field.key != bytes(pb::PodSpec::kContainers) || !reads_command_line) return;
    for_each_field(field.data, [&](const Field& inner) {
      if (inner.key == bytes(pb::Container::kCommand) || inner.key == bytes(pb::Container::kArgs))
        pod.command_line.push_back(inner.data);
    });
  });
}

Condition read_condition(std::string_view message) {
  Condition condition;
  for_each_field(message, [&](const Field& field) {
    switch (field.key) {
      case bytes(pb::Condition::kType): condition.type = field.data; break;
      case bytes(pb::Condition::kStatus): condition.status = field.data; break;
      case bytes(pb::Condition::kLastTransitionTime): condition.changed = decode_time(field.data); break;
      case bytes(pb::Condition::kReason): condition.reason = field.data; break;
      case bytes(pb::Condition::kMessage): condition.message = field.data; break;
      default: break;
    }
  });
  return condition;
}

std::optional<ExitView> read_exit(std::string_view container, std::string_view state) {
  const std::string_view terminated = find_bytes_field(state, pb::ContainerState::kTerminated);
  if (terminated.empty()) return std::nullopt;
  ExitView exit{container};
  for_each_field(terminated, [&](const Field& field) {
    switch (field.key) {
      case varint(pb::Terminated::kExitCode): exit.code = static_cast<std::int32_t>(field.number); break;
      case bytes(pb::Terminated::kReason): exit.reason = field.data; break;
      case bytes(pb::Terminated::kStartedAt): exit.started = decode_time(field.data); break;
      case bytes(pb::Terminated::kFinishedAt): exit.finished = decode_time(field.data); break;
      default: break;
    }
  });
  return exit;
}

// Leaves the fields that come from the spec unset.
ContainerView read_container_status(std::string_view message) {
  ContainerView container;
  for_each_field(message, [&](const Field& field) {
    switch (field.key) {
      case bytes(pb::ContainerStatus::kName): container.name = field.data; break;
      case bytes(pb::ContainerStatus::kState):
        container.exit = read_exit(container.name, field.data);
        if (!container.exit)
          container.waiting_reason = find_bytes_field(
              find_bytes_field(field.data, pb::ContainerState::kWaiting), pb::Waiting::kReason);
        break;
      case bytes(pb::ContainerStatus::kLastState):
        container.last_exit = read_exit(container.name, field.data);
        break;
      case varint(pb::ContainerStatus::kRestartCount): container.restarts = field.number; break;
      default: break;
    }
  });
  return container;
}

void read_exits(std::string_view container_status, PodView& pod) {
  const ContainerView container = read_container_status(container_status);
  if (container.exit) pod.exits.push_back(*container.exit);
  if (container.last_exit) pod.exits.push_back(*container.last_exit);
  if (!container.waiting_reason.empty()) pod.waiting_reasons.push_back(container.waiting_reason);
}

void read_status(std::string_view message, PodView& pod) {
  pod.encoded_status = message;
  for_each_field(message, [&](const Field& field) {
    switch (field.key) {
      case bytes(pb::PodStatus::kPhase): pod.phase = field.data; break;
      case bytes(pb::PodStatus::kConditions): pod.conditions.push_back(read_condition(field.data)); break;
      case bytes(pb::PodStatus::kMessage): pod.message = field.data; break;
      case bytes(pb::PodStatus::kReason): pod.reason = field.data; break;
      case bytes(pb::PodStatus::kStartTime): pod.activity.push_back(decode_time(field.data)); break;
      case bytes(pb::PodStatus::kContainerStatuses):
      case bytes(pb::PodStatus::kInitContainerStatuses): read_exits(field.data, pod); break;
      default: break;
    }
  });
}

// Sets the fields that come from the spec, except `init`.
void read_container_spec(std::string_view message, ContainerView& container) {
  container.name = find_bytes_field(message, pb::Container::kName);
  container.image = find_bytes_field(message, pb::Container::kImage);
  for_each_field(find_bytes_field(message, pb::Container::kResources), [&](const Field& field) {
    if (field.key != bytes(pb::Resources::kLimits) && field.key != bytes(pb::Resources::kRequests)) return;
    const auto [resource, quantity] = read_pair(field.data);
    (field.key == bytes(pb::Resources::kLimits) ? container.limits : container.requests)
        .push_back({resource, find_bytes_field(quantity, pb::Quantity::kString)});
  });
}

}  // namespace

void check_pod_name(const PodView& pod) {
  for (const std::string_view part : {pod.ns, pod.name}) {
    if (part.empty() || part.size() > kMaxNameBytes || part.starts_with('.') || part.contains('/')) {
      throw DecodeError("\"{:.64}/{:.64}\" is not a pod's namespace and name", pod.ns, pod.name);
    }
  }
  if (pod.uid.size() > kMaxNameBytes)
    throw DecodeError("pod {}/{} has a uid longer than {} bytes", pod.ns, pod.name, kMaxNameBytes);
}

void decode_pod(std::string_view message, PodView& pod) {
  pod.clear();
  pod.encoded = message;
  for_each_field(message, [&](const Field& field) {
    switch (field.key) {
      case bytes(pb::Object::kMetadata): read_metadata(field.data, pod); break;
      case bytes(pb::Object::kSpec): read_spec(field.data, pod); break;
      case bytes(pb::Object::kStatus): read_status(field.data, pod); break;
      default: break;
    }
  });
  check_pod_name(pod);
  // With a grace period, deletionTimestamp lies in the future.
  pod.written = std::max({pod.written, pod.created, pod.grace_seconds == 0 ? pod.deletion : Timestamp{}});
  // Both are required for the preconditions of a DELETE.
  if (pod.uid.empty() || pod.version == 0) {
    throw DecodeError("pod {}/{} lacks a uid or a numeric resourceVersion", pod.ns, pod.name);
  }
}

std::vector<ContainerView> decode_containers(std::string_view pod_message) {
  std::map<std::string_view, ContainerView> statuses;
  for_each_field(find_bytes_field(pod_message, pb::Object::kStatus), [&](const Field& field) {
    if (field.key == bytes(pb::PodStatus::kContainerStatuses) ||
        field.key == bytes(pb::PodStatus::kInitContainerStatuses))
      statuses[find_bytes_field(field.data, pb::ContainerStatus::kName)] = read_container_status(field.data);
  });

  std::vector<ContainerView> containers;
  for_each_field(find_bytes_field(pod_message, pb::Object::kSpec), [&](const Field& field) {
    if (field.key != bytes(pb::PodSpec::kContainers) && field.key != bytes(pb::PodSpec::kInitContainers))
      return;
    ContainerView& container =
        containers.emplace_back(statuses[find_bytes_field(field.data, pb::Container::kName)]);
    container.init = field.key == bytes(pb::PodSpec::kInitContainers);
    read_container_spec(field.data, container);
  });
  return containers;
}

NamespaceView decode_namespace(std::string_view message) {
  PodView object;
  read_metadata(find_bytes_field(message, pb::Object::kMetadata), object);
  if (object.name.empty() || object.version == 0)
    throw DecodeError("a Namespace lacks a name or a numeric resourceVersion");
  return {object.name, object.version, std::move(object.labels), std::move(object.annotations)};
}

NodeView decode_node(std::string_view message) {
  NodeView node{.name = decode_name(message)};
  if (node.name.empty()) throw DecodeError("a node has no name");
  for_each_field(find_bytes_field(message, pb::Object::kSpec), [&](const Field& field) {
    if (field.key == bytes(pb::NodeSpec::kTaints) &&
        find_bytes_field(field.data, pb::Taint::kKey) == "node.kubernetes.io/out-of-service") {
      node.tainted_out_of_service = true;
    }
  });
  for_each_field(find_bytes_field(message, pb::Object::kStatus), [&](const Field& field) {
    if (field.key == bytes(pb::NodeStatus::kConditions) && read_pair(field.data) == KeyValue{"Ready", "True"})
      node.ready = true;
  });
  return node;
}

std::string_view decode_name(std::string_view message) {
  return find_bytes_field(find_bytes_field(message, pb::Object::kMetadata), pb::ObjectMeta::kName);
}

std::optional<std::uint64_t> find_version(std::string_view message) {
  return parse_number<std::uint64_t>(
      find_bytes_field(find_bytes_field(message, pb::Object::kMetadata), pb::ObjectMeta::kResourceVersion));
}

std::uint64_t decode_version(std::string_view message) {
  if (const auto version = find_version(message)) return *version;
  throw DecodeError("an object lacks a numeric resourceVersion");
}

}  // namespace podgc
