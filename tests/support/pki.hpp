#pragma once

#include <string>

#include "base/time.hpp"

namespace podgc::test {

// In PEM. Valid from two days ago, so that it works under a clock that is a day behind.
struct KeyPair {
  std::string certificate;
  std::string key;
};

[[nodiscard]] KeyPair make_certificate_authority();
// `alternative_names` is in OpenSSL's syntax: "IP:127.0.0.1,DNS:host".
[[nodiscard]] KeyPair issue_certificate(const KeyPair& authority, const std::string& common_name,
                                        const std::string& alternative_names = {},
                                        Duration valid_for = 24h * 365);

}  // namespace podgc::test
