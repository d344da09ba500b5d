#pragma once

#include <string>
#include <string_view>

namespace podgc {

// A metav1.Status. If the body is not a Status, only `message` is set.
struct Status {
  int code = 0;
  std::string reason;
  std::string message;
  std::string kind;  // details.kind, a resource name such as "pods"
  std::string name;
};

// Decodes protobuf, JSON or plain text. Never throws, as it only describes an existing failure.
[[nodiscard]] Status decode_status(std::string_view body);

}  // namespace podgc
