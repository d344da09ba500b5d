#pragma once

#include <optional>
#include <string>

#include "base/async.hpp"
#include "kube/kubeconfig.hpp"

namespace podgc {

struct ExecCredential {
  std::string token;
  std::string certificate;
  std::string key;
  std::optional<Timestamp> expiry;
};

// Runs `config.exec`, and kills it after `timeout`. Throws an Error that never includes the plugin's output.
[[nodiscard]] Task<ExecCredential> run_exec_plugin(const RestConfig& config, Duration timeout);

[[nodiscard]] ExecCredential parse_exec_credential(std::string_view output, std::string_view api_version);

}  // namespace podgc
