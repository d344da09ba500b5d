#pragma once

#include "http/message.hpp"
#include "model/api_error.hpp"
#include "model/shared_state.hpp"

namespace podgc {

struct StoredState {
  SharedState state;
  std::string metadata;  // JSON, to be written back; empty if the ConfigMap does not exist
};

// To and from the ConfigMap's JSON. parse_state throws Error.
[[nodiscard]] std::string serialize_state(const StoredState& stored);
[[nodiscard]] StoredState parse_state(std::string_view json);

[[nodiscard]] Request get_state(std::string_view system_namespace);
// The server responds with 409 if the ConfigMap has changed since `stored` was read.
[[nodiscard]] Request put_state(std::string_view system_namespace, const StoredState& stored);
// Parses the response to either request. An error's message includes remediation advice.
[[nodiscard]] std::expected<StoredState, ApiError> read_state(std::string_view system_namespace,
                                                              const Response& response);

}  // namespace podgc
