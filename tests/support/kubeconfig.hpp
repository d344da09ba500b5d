#pragma once

#include <format>
#include <string>

#include "base/abseil.hpp"
#include "support/pki.hpp"

namespace podgc::test {

// `cluster` and `user` are the contents of YAML flow maps: "server: https://host, tls-server-name: x".
[[nodiscard]] inline std::string format_kubeconfig(std::string_view cluster, std::string_view user) {
  return std::format(
      "apiVersion: v1\nkind: Config\ncurrent-context: lab\n"
      "contexts:\n- {{name: lab, context: {{cluster: lab, user: lab}}}}\n"
      "clusters:\n- {{name: lab, cluster: {{{}}}}}\nusers:\n- {{name: lab, user: {{{}}}}}\n",
      cluster, user);
}

[[nodiscard]] inline std::string format_cluster_fields(std::string_view url, const KeyPair& authority) {
  return std::format("server: '{}', certificate-authority-data: {}", url,
                     absl::Base64Escape(authority.certificate));
}

[[nodiscard]] inline std::string format_certificate_fields(const KeyPair& client) {
  return std::format("client-certificate-data: {}, client-key-data: {}",
                     absl::Base64Escape(client.certificate), absl::Base64Escape(client.key));
}

}  // namespace podgc::test
