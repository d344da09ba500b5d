#pragma once

#include <cstdint>
#include <expected>
#include <string>

namespace podgc {

struct ApiError {
  enum class Kind : std::uint8_t {
    Failed,     // specific to this request; others may succeed
    NotFound,   // the API server itself reports that the named object does not exist
    Conflict,   // the object's uid or resourceVersion differs from the request's
    Denied,     // by admission
    Throttled,  // HTTP 429
    Unreachable,
    Cancelled,  // never sent
  };

  Kind kind = Kind::Failed;
  std::string message;
  std::string denied_by;      // the name of the webhook or admission policy
  int http_code = 0;          // 0 if there was no response
  bool is_transient = false;  // set by callers that know that a retry may succeed
};

using ApiResult = std::expected<void, ApiError>;

[[nodiscard]] bool has_error(const ApiResult& result, std::same_as<ApiError::Kind> auto... kinds) {
  return !result && ((result.error().kind == kinds) || ...);
}

}  // namespace podgc
