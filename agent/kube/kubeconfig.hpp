#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/enum.hpp"
#include "base/file.hpp"
#include "base/options.hpp"
#include "http/message.hpp"
#include "http/tls.hpp"
#include "http/url.hpp"

namespace podgc {

enum class Interactive : std::uint8_t { IfAvailable, Never, Always };
constexpr auto get_enum_names(Interactive /*tag*/) {
  return make_string_array("IfAvailable", "Never", "Always");
}

// The exec plugins that kubectl's preferences file lets a kubeconfig run.
struct PluginAllowlist {
  Path file;
  std::vector<std::string> commands;  // empty under DenyAll

  bool operator==(const PluginAllowlist&) const = default;
};

struct ExecPlugin {
  std::string api_version;
  std::string command;
  std::vector<std::string> args;
  StringPairs env;
  std::string install_hint;
  bool provide_cluster_info = false;
  Interactive interactive = Interactive::IfAvailable;
  std::optional<PluginAllowlist> allowlist;
  bool operator==(const ExecPlugin&) const = default;
};

// The server and credentials of one context, with all referenced files already read.
struct RestConfig {
  std::string source;  // the file, or "in-cluster"
  std::string context;
  Url server;
  std::string tls_server_name;
  std::optional<Url> proxy;
  TlsSettings tls;
  std::string token;
  std::optional<ExecPlugin> exec;
  StringPairs impersonation;  // headers
  // Passed to the exec plugin, which may use them to look up its settings.
  std::string raw_server_url;
  std::string plugin_config;  // JSON, or empty
};

// "https://host:6443 (context NAME in FILE)"
[[nodiscard]] std::string format_cluster_name(const RestConfig& config);

// Throws an Error that names the file and the cause, and never includes a credential.
[[nodiscard]] RestConfig load_kubeconfig(const KubeconfigOptions& options);

}  // namespace podgc
