#pragma once

#include <span>
#include <string>
#include <string_view>

#include "support/pod_spec.hpp"

// Kubernetes protobuf, as the API server sends it and as etcd stores it.

namespace podgc::test {

[[nodiscard]] std::string encode(const PodSpec& pod);
[[nodiscard]] std::string encode(const NodeSpec& node);
[[nodiscard]] std::string encode(const NamespaceSpec& namespace_spec);
[[nodiscard]] std::string encode_bookmark(std::uint64_t version);

// A response body: the prefix and the envelope around a message.
[[nodiscard]] std::string wrap_in_envelope(std::string_view kind, std::string_view message);
[[nodiscard]] std::string encode_list(std::string_view item_kind, std::span<const std::string> items,
                                      std::uint64_t version, std::string_view continue_token = {},
                                      std::int64_t remaining = 0);
[[nodiscard]] std::string encode_watch_frame(std::string_view type, std::string_view body);
[[nodiscard]] std::string encode_status(int code, std::string_view reason, std::string_view message,
                                        std::string_view resource = {}, std::string_view name = {});

}  // namespace podgc::test
