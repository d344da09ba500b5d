#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "model/views.hpp"

namespace podgc {

// These functions take one protobuf message without its envelope, and throw DecodeError.

void decode_pod(std::string_view message, PodView& pod);
[[nodiscard]] std::vector<ContainerView> decode_containers(std::string_view pod_message);
[[nodiscard]] NamespaceView decode_namespace(std::string_view message);
[[nodiscard]] NodeView decode_node(std::string_view message);
[[nodiscard]] std::string_view decode_name(std::string_view message);
[[nodiscard]] std::uint64_t decode_version(std::string_view message);
// Returns nullopt if absent, as in the response to a DELETE that raced with another deletion.
[[nodiscard]] std::optional<std::uint64_t> find_version(std::string_view message);

// Produces the same PodView as decode_pod, from JSON. Throws DecodeError.
void decode_pod_json(Json object, PodView& pod);

// Throws unless the namespace and name are valid URL path segments.
void check_pod_name(const PodView& pod);

}  // namespace podgc
