#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/enum.hpp"
#include "base/time.hpp"

namespace podgc {

using StringPairs = std::vector<std::pair<std::string, std::string>>;

enum class Method : std::uint8_t { Get, Post, Put, Patch, Delete };
constexpr auto get_enum_names(Method /*tag*/) {
  return make_string_array("GET", "POST", "PUT", "PATCH", "DELETE");
}

// The request's `verb` label in the metrics.
enum class Verb : std::uint8_t { List, Check, Watch, Get, Patch, Delete, Lease, State, Log, Other };
constexpr auto get_enum_names(Verb /*tag*/) {
  return make_string_array("list", "check", "watch", "get", "patch", "delete", "lease", "state", "log",
                           "other");
}

inline constexpr std::string_view kAcceptProtobuf = "application/vnd.kubernetes.protobuf, application/json";
inline constexpr std::string_view kJsonType = "application/json";

struct Request {
  Verb verb = Verb::Other;
  Method method = Method::Get;
  std::string target;  // path and query, escaped
  std::string body;
  std::string_view content_type = kJsonType;
  std::string_view accept = kAcceptProtobuf;
  Duration timeout = 15s;
  bool compressed = false;  // sends Accept-Encoding: gzip
};

enum class TransportError : std::uint8_t {
  None,
  Network,
  UntrustedCertificate,
  Timeout,
  Credentials,
  Malformed,
  Cancelled
};

struct Response {
  TransportError transport_error = TransportError::None;
  std::string error;  // describes transport_error
  int code = 0;
  std::optional<Timestamp> date;
  Instant sent_at;  // when the request was written
  Duration retry_after{};
  std::string location;  // of a redirect, without its query
  std::string body;

  [[nodiscard]] static Response make_failure(TransportError transport_error, std::string error) {
    return {transport_error, std::move(error)};
  }
  [[nodiscard]] bool has_code(int expected_code) const {
    return transport_error == TransportError::None && code == expected_code;
  }
  [[nodiscard]] bool ok() const {
    return transport_error == TransportError::None && code >= 200 && code < 300;
  }
};

// Receives a 2xx response's body incrementally. Either method may throw Error to abort the request.
class BodySink {
 public:
  virtual ~BodySink() = default;
  virtual void on_head(const Response& head) = 0;
  virtual void on_body(std::string_view bytes) = 0;
};

}  // namespace podgc
