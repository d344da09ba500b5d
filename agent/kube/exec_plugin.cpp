#include "kube/exec_plugin.hpp"

// Boost 1.81's Process headers use these without including them.
#include <boost/asio.hpp>
#include <boost/iterator/iterator_traits.hpp>
#include <boost/optional.hpp>
#include <boost/type_traits.hpp>
// clang-format off: these must follow the headers above
#include <boost/process/v2.hpp>
#include <boost/process/v2/impl/environment.ipp>
// clang-format on

#include "base/abseil.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace podgc {
namespace {

namespace process = boost::process::v2;

constexpr std::size_t kMaxOutputBytes = 1 << 20;

bool is_plugin_interactive(const ExecPlugin& plugin) {
  return plugin.interactive != Interactive::Never && isatty(STDIN_FILENO) != 0;
}

std::string format_exec_info(const RestConfig& config, const ExecPlugin& plugin) {
  JsonWriter json;
  json.text("apiVersion", plugin.api_version).text("kind", "ExecCredential").object("spec", [&] {
    json.boolean("interactive", is_plugin_interactive(plugin));
    if (!plugin.provide_cluster_info) return;
    json.object("cluster", [&] {
      if (!config.plugin_config.empty()) json.raw("config", config.plugin_config);
      json.text("server", config.raw_server_url)
          .optional_text("tls-server-name", config.tls_server_name)
          .optional_text("certificate-authority-data", absl::Base64Escape(config.tls.ca_bundle))
          .optional_text("proxy-url", config.proxy ? config.proxy->url() : "")
          .boolean("insecure-skip-tls-verify", !config.tls.verify);
    });
  });
  return json.finish();
}

std::vector<std::string> build_plugin_environment(const RestConfig& config, const ExecPlugin& plugin) {
  StringPairs added = plugin.env;
  added.emplace_back("KUBERNETES_EXEC_INFO", format_exec_info(config, plugin));
  std::vector<std::string> variables;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) variables.emplace_back(*inherited);
  for (const auto& [name, value] : added) {
    const std::string prefix = name + "=";
    std::erase_if(variables, [&](const std::string& variable) { return variable.starts_with(prefix); });
    variables.push_back(prefix + value);
  }
  return variables;
}

// Empty if a bare name is not on the PATH.
Path resolve_command(const std::string& command) {
  return command.contains('/') ? std::filesystem::absolute(command).lexically_normal()
                               : process::environment::find_executable(command);
}

void check_plugin_allowed(const ExecPlugin& plugin, const Path& program) {
  const auto is_plugin = [&](const std::string& entry) {
    return entry == plugin.command || (!program.empty() && resolve_command(entry) == program);
  };
  if (plugin.allowlist && std::ranges::none_of(plugin.allowlist->commands, is_plugin))
    throw Error("not allowed by credentialPluginPolicy in {}", plugin.allowlist->file.string());
}

Task<std::string> capture_plugin_output(const RestConfig& config, const ExecPlugin& plugin,
                                        Duration timeout) {
  const auto executor = co_await asio::this_coro::executor;
  const Path program = resolve_command(plugin.command);
  check_plugin_allowed(plugin, program);
  if (::access(program.c_str(), X_OK) != 0)
    throw Error("not found, or not executable. {}", trim(plugin.install_hint));

  if (plugin.interactive == Interactive::Always && !is_plugin_interactive(plugin))
    throw Error("interactiveMode is Always, but standard input is not a terminal");

  struct Child {
    asio::readable_pipe output;
    std::optional<process::process> process;
  };
  const auto child = std::make_shared<Child>(Child{asio::readable_pipe(executor)});
  const std::vector<std::string> variables = build_plugin_environment(config, plugin);
  const File dev_null = open_for_reading("/dev/null");
  const int input = is_plugin_interactive(plugin) ? STDIN_FILENO : fileno(dev_null.get());
  child->process.emplace(executor, program, plugin.args, process::process_stdio{input, child->output, {}},
                         process::process_environment(variables));
  Timer deadline(executor, timeout);
  deadline.async_wait([weak = std::weak_ptr(child)](ErrorCode cancelled) {
    const auto running_child = weak.lock();
    if (cancelled || !running_child) return;
    running_child->output.close();
    ::kill(running_child->process->id(), SIGKILL);
  });

  std::string text;
  co_await asio::async_read(child->output, asio::dynamic_buffer(text, kMaxOutputBytes), kReturning);
  if (text.size() == kMaxOutputBytes) ::kill(child->process->id(), SIGKILL);
  co_await child->process->async_wait(kReturning);
  if (BootClock::now() >= deadline.expiry()) throw Error("timeout after {}", format_duration(timeout));
  if (text.size() == kMaxOutputBytes) throw Error("output is larger than 1 MiB");
  if (child->process->exit_code() != 0) throw Error("exit status {}", child->process->exit_code());
  co_return text;
}

}  // namespace

ExecCredential parse_exec_credential(std::string_view output, std::string_view api_version) {
  const rapidjson::Document document = parse_json(output);
  const Json json = document;
  if (json["kind"].text() != "ExecCredential" || json["apiVersion"].text() != api_version) {
    throw Error("output is not an ExecCredential of {}", api_version);
  }
  const Json status = json["status"];
  ExecCredential credential{.token = std::string(trim(status["token"].text())),
                            .certificate = std::string(status["clientCertificateData"].text()),
                            .key = std::string(status["clientKeyData"].text()),
                            .expiry = parse_rfc3339(status["expirationTimestamp"].text())};
  if (credential.certificate.empty() != credential.key.empty() ||
      (credential.token.empty() && credential.key.empty())) {
    throw Error("output has neither a token nor a certificate with its key");
  }
  if (has_control_character(credential.token)) throw Error("status.token contains a control character");
  return credential;
}

Task<ExecCredential> run_exec_plugin(const RestConfig& config, Duration timeout) {
  const ExecPlugin& plugin = config.exec.value();
  try {
    const std::string output = co_await capture_plugin_output(config, plugin, timeout);
    co_return parse_exec_credential(output, plugin.api_version);
  } catch (const std::runtime_error& error) {
    throw Error("exec plugin {}: {}", plugin.command, trim(error.what()));
  }
}

}  // namespace podgc
