#pragma once

#include <cstdint>
#include <string_view>

#include <protozero/pbf_reader.hpp>

#include "base/time.hpp"
#include "codec/error.hpp"

namespace podgc::pb {

// The Kubernetes protobuf field numbers that podgc reads.

using Tag = std::uint32_t;

struct Envelope {
  static constexpr Tag kTypeMeta = 1, kRaw = 2;
};
struct TypeMeta {
  static constexpr Tag kKind = 2;
};
struct WatchEvent {
  static constexpr Tag kType = 1, kObject = 2;
};
struct RawExtension {
  static constexpr Tag kRaw = 1;
};
struct List {
  static constexpr Tag kMetadata = 1, kItems = 2;
};
struct ListMeta {
  static constexpr Tag kResourceVersion = 2, kContinue = 3;
};
struct Object {
  static constexpr Tag kMetadata = 1, kSpec = 2, kStatus = 3;
};
struct MapEntry {
  static constexpr Tag kKey = 1, kValue = 2;
};
struct Time {
  static constexpr Tag kSeconds = 1;
};
struct ObjectMeta {
  static constexpr Tag kName = 1, kNamespace = 3, kUid = 5, kResourceVersion = 6, kGeneration = 7,
                       kCreationTimestamp = 8, kDeletionTimestamp = 9, kDeletionGracePeriodSeconds = 10,
                       kLabels = 11, kAnnotations = 12, kOwnerReferences = 13, kFinalizers = 14,
                       kManagedFields = 17;
};
struct ManagedFields {
  static constexpr Tag kTime = 4, kSubresource = 8;
};
struct OwnerReference {
  static constexpr Tag kKind = 1, kName = 3, kUid = 4, kApiVersion = 5, kController = 6;
};
struct PodSpec {
  static constexpr Tag kContainers = 2, kRestartPolicy = 3, kNodeName = 10, kInitContainers = 20;
};
struct Container {
  static constexpr Tag kName = 1, kImage = 2, kCommand = 3, kArgs = 4, kResources = 8;
};
struct Resources {
  static constexpr Tag kLimits = 1, kRequests = 2;
};
struct Quantity {
  static constexpr Tag kString = 1;
};
struct PodStatus {
  static constexpr Tag kPhase = 1, kConditions = 2, kMessage = 3, kReason = 4, kStartTime = 7,
                       kContainerStatuses = 8, kInitContainerStatuses = 10;
};
struct Condition {
  static constexpr Tag kType = 1, kStatus = 2, kLastTransitionTime = 4, kReason = 5, kMessage = 6;
};
struct ContainerStatus {
  static constexpr Tag kName = 1, kState = 2, kLastState = 3, kRestartCount = 5;
};
struct ContainerState {
  static constexpr Tag kWaiting = 1, kTerminated = 3;
};
struct Waiting {
  static constexpr Tag kReason = 1;
};
struct Terminated {
  static constexpr Tag kExitCode = 1, kReason = 3, kStartedAt = 5, kFinishedAt = 6;
};
struct NodeSpec {
  static constexpr Tag kTaints = 5;
};
struct Taint {
  static constexpr Tag kKey = 1;
};
struct NodeStatus {
  static constexpr Tag kConditions = 4;
};
struct Status {
  static constexpr Tag kMessage = 3, kReason = 4, kDetails = 5, kCode = 6;
};
struct StatusDetails {
  static constexpr Tag kName = 1, kKind = 3;
};

}  // namespace podgc::pb

namespace podgc::protobuf {

inline constexpr std::string_view kMagic{"k8s\0", 4};

// Case labels for Field::key. A field of an unexpected wire type matches none, and so is ignored.
constexpr std::uint32_t bytes(std::uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::length_delimited);
}
constexpr std::uint32_t varint(std::uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::varint);
}

struct Field {
  std::uint32_t key = 0;
  std::string_view data;
  std::int64_t number = 0;
};

inline void for_each_field(std::string_view message, const auto& visit) {
  try {
    for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
      Field field{.key = reader.tag_and_type()};
      if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view view = reader.get_view();
        field.data = {view.data(), view.size()};
      } else if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        field.number = reader.get_int64();
      } else {
        reader.skip();
      }
      visit(field);
    }
  } catch (const protozero::exception& error) {
    throw DecodeError("malformed protobuf: {}", error.what());
  }
}

// Empty if the message has no such field.
[[nodiscard]] inline std::string_view find_bytes_field(std::string_view message, std::uint32_t tag) {
  std::string_view found;
  for_each_field(message, [&](const Field& field) {
    if (field.key == bytes(tag)) found = field.data;
  });
  return found;
}

[[nodiscard]] inline Timestamp decode_time(std::string_view message) {
  Timestamp time;
  for_each_field(message, [&](const Field& field) {
    if (field.key == varint(pb::Time::kSeconds)) time = timestamp_from_unix(field.number);
  });
  return time;
}

// Strips kMagic and the runtime.Unknown envelope. Throws unless the object is of `kind`.
[[nodiscard]] inline std::string_view unwrap_envelope(std::string_view body, std::string_view kind) {
  if (!body.starts_with(kMagic)) throw DecodeError("expected a {} in Kubernetes protobuf", kind);
  std::string_view actual;
  std::string_view object;
  for_each_field(body.substr(kMagic.size()), [&](const Field& field) {
    if (field.key == bytes(pb::Envelope::kTypeMeta))
      actual = find_bytes_field(field.data, pb::TypeMeta::kKind);
    if (field.key == bytes(pb::Envelope::kRaw)) object = field.data;
  });
  if (actual != kind) throw DecodeError("expected a {}, got \"{:.64}\"", kind, actual);
  return object;
}

}  // namespace podgc::protobuf
