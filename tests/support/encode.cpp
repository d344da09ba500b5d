#include "support/encode.hpp"

#include <array>

#include <boost/endian/conversion.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/text.hpp"
#include "codec/protobuf.hpp"

namespace podgc::test {
namespace {

class Message {
 public:
  Message& add_string(std::uint32_t tag, std::string_view value) {
    protozero::pbf_writer(bytes_).add_bytes(tag, value.empty() ? "" : value.data(), value.size());
    return *this;
  }
  Message& add_integer(std::uint32_t tag, std::int64_t value) {
    protozero::pbf_writer(bytes_).add_int64(tag, value);
    return *this;
  }
  Message& add_message(std::uint32_t tag, const Message& inner) { return add_string(tag, inner.bytes_); }
  Message& add_pair(std::uint32_t tag, std::string_view key, std::string_view value) {
    return add_message(tag, Message().add_string(1, key).add_string(2, value));
  }
  Message& add_time(std::uint32_t tag, Timestamp value) {
    return value == Timestamp{}
               ? *this
               : add_message(tag,
                             Message().add_integer(1, value.time_since_epoch().count()).add_integer(2, 0));
  }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

constexpr std::string_view kTokenVolume = "kube-api-access-7xq2m";

std::string format_env_name(std::size_t index) {
  return std::format("SETTING_{:03}", index);
}

void add_managed_fields(Message& metadata, const PodSpec& pod) {
  std::string spec_fields =
      R"({"f:metadata":{"f:labels":{".":{},"f:app":{}}},"f:spec":{"f:containers":{"k:{\"name\":\"main\"}":{".":{},"f:env":{".":{})";
  for (std::size_t i = 0; i < pod.env_vars; ++i)
    spec_fields += std::format(R"(,"k:{{\"name\":\"{}\"}}":{{"f:value":{{}}}})", format_env_name(i));
  spec_fields += R"(},"f:image":{},"f:name":{},"f:resources":{}}},"f:dnsPolicy":{},"f:restartPolicy":{}}})";
  const auto entry = [&](std::string_view manager, Timestamp time, std::string_view fields,
                         std::string_view subresource) {
    metadata.add_message(17, Message()
                                 .add_string(1, manager)
                                 .add_string(2, "Update")
                                 .add_string(3, "v1")
                                 .add_time(4, time)
                                 .add_string(6, "FieldsV1")
                                 .add_message(7, Message().add_string(1, fields))
                                 .add_string(8, subresource));
  };
  entry("kube-controller-manager", pod.created, spec_fields, "");
  entry(
      "kubelet", std::max(pod.created, pod.finished),
      R"({"f:status":{"f:conditions":{},"f:containerStatuses":{},"f:hostIP":{},"f:phase":{},"f:podIP":{},"f:startTime":{}}})",
      "status");
}

std::string_view get_api_version(std::string_view kind) {
  if (kind == "Pod" || kind == "Node") return "v1";
  if (kind == "VirtualMachineInstance") return "kubevirt.io/v1";
  if (kind == "Job") return "batch/v1";
  return kind.ends_with("Set") ? "apps/v1" : "example.com/v1";
}

Message encode_metadata(const PodSpec& pod) {
  Message metadata;
  metadata.add_string(1, pod.name).add_string(3, pod.ns).add_string(5, pod.uid);
  metadata.add_string(6, pod.version == 0 ? "" : std::to_string(pod.version))
      .add_integer(7, 1)
      .add_time(8, pod.created);
  if (pod.deletion != Timestamp{}) metadata.add_time(9, pod.deletion).add_integer(10, pod.grace_seconds);
  for (const auto& [key, value] : pod.labels) metadata.add_pair(11, key, value);
  for (const auto& [key, value] : pod.annotations) metadata.add_pair(12, key, value);
  if (!pod.owner_name.empty()) {
    const std::string uid =
        pod.owner_uid.empty() ? make_uid(TextHash{}(pod.owner_kind + pod.owner_name) >> 16U) : pod.owner_uid;
    metadata.add_message(13, Message()
                                 .add_string(1, pod.owner_kind)
                                 .add_string(3, pod.owner_name)
                                 .add_string(4, uid)
                                 .add_string(5, get_api_version(pod.owner_kind))
                                 .add_integer(6, 1));
  }
  for (const std::string& finalizer : pod.finalizers) metadata.add_string(14, finalizer);
  if (pod.env_vars > 0) add_managed_fields(metadata, pod);
  if (pod.written != Timestamp{}) {
    metadata.add_message(17, Message()
                                 .add_string(1, "test")
                                 .add_string(2, "Update")
                                 .add_string(3, "v1")
                                 .add_time(4, pod.written)
                                 .add_string(6, "FieldsV1")
                                 .add_message(7, Message().add_string(1, R"({"f:spec":{}})")));
  }
  return metadata;
}

Message encode_spec(const PodSpec& pod) {
  Message container;
  container.add_string(1, "main").add_string(2, pod.image);
  for (const std::string& argument : pod.command) container.add_string(3, argument);
  Message spec;
  if (pod.env_vars > 0) {
    for (std::size_t i = 0; i < pod.env_vars; ++i)
      container.add_pair(7, format_env_name(i), "a-value-of-some-realistic-size");
    const auto quantity = [](std::string_view amount) { return Message().add_string(1, amount).bytes(); };
    container.add_message(8, Message()
                                 .add_pair(1, "memory", quantity("512Mi"))
                                 .add_pair(2, "cpu", quantity("250m"))
                                 .add_pair(2, "memory", quantity("256Mi")));
    container.add_message(9, Message()
                                 .add_string(1, kTokenVolume)
                                 .add_integer(2, 1)
                                 .add_string(3, "/var/run/secrets/kubernetes.io/serviceaccount"));
    const Message token = Message().add_message(4, Message().add_integer(2, 3607).add_string(3, "token"));
    const Message ca_source =
        Message().add_message(3, Message()
                                     .add_message(1, Message().add_string(1, "kube-root-ca.crt"))
                                     .add_pair(2, "ca.crt", "ca.crt"));
    spec.add_message(
        1, Message()
               .add_string(1, kTokenVolume)
               .add_message(
                   2, Message().add_message(26, Message().add_message(1, token).add_message(1, ca_source))));
    for (const char* taint : {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}) {
      spec.add_message(22, Message()
                               .add_string(1, taint)
                               .add_string(2, "Exists")
                               .add_string(4, "NoExecute")
                               .add_integer(5, 300));
    }
  }
  return spec.add_message(2, container).add_string(3, pod.restart_policy).add_string(10, pod.node);
}

Message encode_status_field(const PodSpec& pod) {
  Message status;
  status.add_string(1, pod.phase).add_string(3, pod.message).add_string(4, pod.reason);
  const auto condition = [&](std::string_view type, std::string_view reason, std::string_view message) {
    status.add_message(2, Message()
                              .add_string(1, type)
                              .add_string(2, "True")
                              .add_time(4, pod.created)
                              .add_string(5, reason)
                              .add_string(6, message));
  };
  if (pod.disruption) condition("DisruptionTarget", pod.disruption->reason, pod.disruption->message);
  Message container;
  container.add_string(1, "main").add_string(6, pod.image);
  if (pod.env_vars > 0) {
    for (const char* type :
         {"PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"}) {
      condition(type, "", "");
    }
    status.add_string(5, "192.0.2.10")
        .add_string(6, "198.51.100.23")
        .add_time(7, pod.created)
        .add_string(9, "Burstable");
    const std::string digest = pod.uid + pod.uid.substr(0, 28);
    container.add_string(7, "registry.example.com/team/app@sha256:" + digest)
        .add_string(8, "containerd://" + digest);
  }
  if (pod.finished != Timestamp{}) {
    const bool has_succeeded = pod.phase == "Succeeded";
    const Message exit = Message()
                             .add_integer(1, has_succeeded ? 0 : pod.failure.first)
                             .add_string(3, has_succeeded ? "Completed" : pod.failure.second)
                             .add_time(5, pod.created)
                             .add_time(6, pod.finished);
    status.add_message(8, container.add_message(2, Message().add_message(3, exit)));
  } else if (pod.env_vars > 0) {
    status.add_message(
        8, container.add_message(2, Message().add_message(2, Message().add_time(1, pod.created))));
  }
  return status;
}

}  // namespace

std::string encode(const PodSpec& pod) {
  return Message()
      .add_message(1, encode_metadata(pod))
      .add_message(2, encode_spec(pod))
      .add_message(3, encode_status_field(pod))
      .bytes();
}

std::string encode(const NodeSpec& node) {
  const Message metadata = Message()
                               .add_string(1, node.name)
                               .add_string(5, make_uid(TextHash{}(node.name) >> 16U))
                               .add_string(6, node.version == 0 ? "" : std::to_string(node.version));
  Message spec;
  if (node.tainted)
    spec.add_message(
        5, Message().add_string(1, "node.kubernetes.io/out-of-service").add_string(3, node.taint_effect));
  return Message()
      .add_message(1, metadata)
      .add_message(2, spec)
      .add_message(3, Message().add_pair(4, "Ready", node.ready ? "True" : "Unknown"))
      .bytes();
}

std::string encode(const NamespaceSpec& namespace_spec) {
  Message metadata =
      Message().add_string(1, namespace_spec.name).add_string(6, std::to_string(namespace_spec.version));
  for (const auto& [key, value] : namespace_spec.labels) metadata.add_pair(11, key, value);
  return Message().add_message(1, metadata).bytes();
}

std::string encode_bookmark(std::uint64_t version) {
  return Message().add_message(1, Message().add_string(6, std::to_string(version))).bytes();
}

std::string wrap_in_envelope(std::string_view kind, std::string_view message) {
  return std::string(protobuf::kMagic) +
         Message().add_pair(1, "v1", kind).add_string(2, message).add_string(3, "").add_string(4, "").bytes();
}

std::string encode_list(std::string_view item_kind, std::span<const std::string> items, std::uint64_t version,
                        std::string_view continue_token, std::int64_t remaining) {
  Message list;
  list.add_message(1, Message()
                          .add_string(2, std::to_string(version))
                          .add_string(3, continue_token)
                          .add_integer(4, remaining));
  for (const std::string& item : items) list.add_string(2, item);
  return wrap_in_envelope(std::string(item_kind) + "List", list.bytes());
}

std::string encode_watch_frame(std::string_view type, std::string_view body) {
  const std::string event =
      Message().add_string(1, type).add_message(2, Message().add_string(1, body)).bytes();
  std::array<unsigned char, 4> size{};
  boost::endian::store_big_u32(size.data(), static_cast<std::uint32_t>(event.size()));
  return std::string(size.begin(), size.end()) + event;
}

std::string encode_status(int code, std::string_view reason, std::string_view message,
                          std::string_view resource, std::string_view name) {
  return wrap_in_envelope("Status", Message()
                                        .add_string(2, "Failure")
                                        .add_string(3, message)
                                        .add_string(4, reason)
                                        .add_message(5, Message().add_string(1, name).add_string(3, resource))
                                        .add_integer(6, code)
                                        .bytes());
}

}  // namespace podgc::test
