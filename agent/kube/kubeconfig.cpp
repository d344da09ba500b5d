#include "kube/kubeconfig.hpp"

#include "base/abseil.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "kube/api.hpp"

namespace podgc {
namespace {

// kubectl writes null or "" for an unset field.
const Yaml* find_set_field(const Yaml& map, std::string_view key) {
  const Yaml* value = map.find(key);
  const bool is_unset = value == nullptr || (value->scalar.empty() && value->children.empty()) ||
                        value->kind == Yaml::Kind::Null;
  return is_unset ? nullptr : value;
}

std::string get_field_text(const Yaml& map, std::string_view key) {
  const Yaml* value = find_set_field(map, key);
  return value != nullptr ? value->text() : "";
}

std::span<const Yaml> get_field_list(const Yaml& map, std::string_view key) {
  const Yaml* value = find_set_field(map, key);
  return value != nullptr ? value->list() : std::span<const Yaml>();
}

const Yaml& get_required_field(const Yaml& map, std::string_view key) {
  const Yaml* value = find_set_field(map, key);
  if (value == nullptr) map.fail(std::format("\"{}\" is missing", key));
  return *value;
}

std::string get_header_value(const Yaml& value) {
  std::string text(trim(value.text()));
  if (has_control_character(text)) value.fail("contains a control character");
  return text;
}

Path resolve_kubeconfig_path(const Yaml& value) {
  return Path(*value.file).parent_path() / value.text();
}

// `key` names a file; `key`-data has the content in base64.
std::string read_pem_field(const Yaml& map, const std::string& key) {
  const Yaml* file = find_set_field(map, key);
  const Yaml* data = find_set_field(map, key + "-data");
  if (file != nullptr && data != nullptr) data->fail(std::format("cannot be used together with {}", key));
  if (file != nullptr)
    return file->parse_with([&](auto&) { return read_small_file(resolve_kubeconfig_path(*file)); });
  std::string pem;
  if (data != nullptr && !absl::Base64Unescape(data->text(), &pem)) data->fail("is not base64");
  return pem;
}

std::string get_proxy_variable(const char* upper, const char* lower) {
  const std::string value = get_environment_variable(upper);
  return value.empty() ? get_environment_variable(lower) : value;
}

Url parse_proxy(std::string_view url) {
  Url proxy = Url::parse(url, "http");
  if (proxy.tls) throw Error("an https:// proxy is not supported; use an http:// one");
  return proxy;
}

std::optional<Url> find_environment_proxy(const Url& server) {
  const std::string url = server.tls ? get_proxy_variable("HTTPS_PROXY", "https_proxy")
                                     : get_proxy_variable("HTTP_PROXY", "http_proxy");
  if (url.empty() || bypasses_proxy(server, get_proxy_variable("NO_PROXY", "no_proxy"))) return std::nullopt;
  try {
    return parse_proxy(url);
  } catch (const Error& error) {
    throw Error("{}: {}", server.tls ? "HTTPS_PROXY" : "HTTP_PROXY", error.what());
  }
}

void read_cluster(const Yaml& cluster, RestConfig& config) {
  const Yaml& server = get_required_field(cluster, "server");
  config.server = server.parse_with([](std::string_view url) { return Url::parse(url, "https"); });
  if (!config.server.user_and_password.empty())
    server.fail("a user and password in the URL are not supported");
  config.raw_server_url = server.text();
  for (const Yaml& entry : get_field_list(cluster, "extensions")) {
    const Yaml* extension = find_set_field(entry, "extension");
    if (extension != nullptr && get_field_text(entry, "name") == "client.authentication.k8s.io/exec")
      config.plugin_config = convert_to_json(*extension);
  }
  config.tls_server_name = get_field_text(cluster, "tls-server-name");
  config.tls.ca_bundle = read_pem_field(cluster, "certificate-authority");
  if (const Yaml* insecure = find_set_field(cluster, "insecure-skip-tls-verify");
      insecure && insecure->boolean()) {
    if (!config.tls.ca_bundle.empty()) insecure->fail("cannot be used together with a certificate authority");
    config.tls.verify = false;
  }
  const Yaml* proxy = find_set_field(cluster, "proxy-url");
  config.proxy = proxy != nullptr ? proxy->parse_with(parse_proxy) : find_environment_proxy(config.server);
}

enum class PluginPolicy : std::uint8_t { AllowAll, DenyAll, Allowlist };
constexpr auto get_enum_names(PluginPolicy /*tag*/) {
  return make_string_array("AllowAll", "DenyAll", "Allowlist");
}

// Empty if there is none, or kubectl would not read it.
Path find_kuberc() {
  Path path = get_environment_variable("KUBERC");
  if (path == "off" || equal_ignoring_case(get_environment_variable("KUBECTL_KUBERC"), "false")) return {};
  if (!path.empty()) return path;
  const Path home = get_environment_variable("HOME");
  return home.empty() || is_absent(home / ".kube/kuberc") ? Path() : home / ".kube/kuberc";
}

std::string read_allowed_command(const Yaml& entry) {
  // kubectl 1.35 calls the field "name".
  entry.require_known_keys({"command", "name"});
  const Yaml* const command = entry.find(entry.find("command") != nullptr ? "command" : "name");
  if (command == nullptr) entry.fail("an entry of credentialPluginAllowlist needs a command");
  return command->text();
}

std::optional<PluginAllowlist> read_plugin_allowlist(const Yaml& preferences) {
  if (preferences.kind != Yaml::Kind::Map)
    preferences.fail("expected kubectl's preferences, as keys with values");
  const Yaml* const value = preferences.find("credentialPluginPolicy");
  const Yaml* const list = preferences.find("credentialPluginAllowlist");
  const PluginPolicy policy = value == nullptr || (value->scalar.empty() && value->children.empty())
                                  ? PluginPolicy::AllowAll
                                  : value->parse_with([](std::string_view text) {
                                      return parse_enum<PluginPolicy>(trim(text), "policy");
                                    });
  const bool has_entries = list != nullptr && !list->list().empty();
  if (has_entries != (policy == PluginPolicy::Allowlist))
    preferences.fail(
        "credentialPluginPolicy: Allowlist and a non-empty credentialPluginAllowlist must be set together");
  if (policy == PluginPolicy::AllowAll) return std::nullopt;

  PluginAllowlist allowlist{*preferences.file};
  for (const Yaml& entry : has_entries ? list->list() : std::span<const Yaml>())
    allowlist.commands.push_back(read_allowed_command(entry));
  return allowlist;
}

// Reads $KUBERC, else ~/.kube/kuberc. Returns nullopt if every plugin is allowed.
std::optional<PluginAllowlist> load_plugin_allowlist() {
  const Path file = find_kuberc();
  if (file.empty()) return std::nullopt;
  const std::string text = read_small_file(file);
  // The file may have a document for each API version. The first that restricts plugins applies.
  std::optional<PluginAllowlist> allowlist;
  const auto on_document = [&](const Yaml& document) {
    if (!allowlist) allowlist = read_plugin_allowlist(document);
  };
  stream_yaml(make_byte_source(text), file, nullptr, on_document);
  return allowlist;
}

ExecPlugin read_exec(const Yaml& exec) {
  const Yaml& version = get_required_field(exec, "apiVersion");
  const Yaml& command = get_required_field(exec, "command");
  ExecPlugin plugin{.api_version = version.text(),
                    .command = command.text().contains('/')
                                   ? absolute(resolve_kubeconfig_path(command)).string()
                                   : command.text(),
                    .install_hint = get_field_text(exec, "installHint"),
                    .allowlist = load_plugin_allowlist()};
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    version.fail(std::format("{} is not supported; use client.authentication.k8s.io/v1", plugin.api_version));
  }
  if (const Yaml* mode = find_set_field(exec, "interactiveMode")) {
    plugin.interactive =
        mode->parse_with([](std::string_view text) { return parse_enum<Interactive>(text, "mode"); });
  }
  if (const Yaml* provide = find_set_field(exec, "provideClusterInfo"))
    plugin.provide_cluster_info = provide->boolean();
  for (const Yaml& arg : get_field_list(exec, "args")) plugin.args.push_back(arg.text());
  for (const Yaml& pair : get_field_list(exec, "env"))
    plugin.env.emplace_back(get_required_field(pair, "name").text(), get_field_text(pair, "value"));
  return plugin;
}

StringPairs read_impersonation(const Yaml& user) {
  StringPairs headers;
  const auto add = [&](const std::string& header, const Yaml* values) {
    if (values == nullptr) return;
    if (find_set_field(user, "as") == nullptr) values->fail("needs \"as\" too");
    for (const Yaml& value : values->list()) headers.emplace_back(header, get_header_value(value));
  };
  add("Impersonate-User", find_set_field(user, "as"));
  add("Impersonate-Uid", find_set_field(user, "as-uid"));
  add("Impersonate-Group", find_set_field(user, "as-groups"));
  if (const Yaml* extras = find_set_field(user, "as-user-extra")) {
    if (extras->kind != Yaml::Kind::Map) extras->fail("expected keys with lists of values");
    for (const Yaml& extra : extras->children)
      add("Impersonate-Extra-" + escape_url_component(extra.key), &extra);
  }
  return headers;
}

void read_user(const Yaml& user, RestConfig& config) {
  for (const char* key : {"auth-provider", "username", "password"}) {
    if (const Yaml* found = find_set_field(user, key)) {
      found->fail("is not supported; use a client certificate, a token or an exec plugin");
    }
  }
  config.tls.certificate = read_pem_field(user, "client-certificate");
  config.tls.key = read_pem_field(user, "client-key");
  if (config.tls.certificate.empty() != config.tls.key.empty()) {
    user.fail("a client certificate and a client key are needed together");
  }
  if (const Yaml* file = find_set_field(user, "tokenFile")) {
    config.token = file->parse_with([&](auto&) { return read_token_file(resolve_kubeconfig_path(*file)); });
  } else if (const Yaml* token = find_set_field(user, "token")) {
    config.token = get_header_value(*token);
  }
  const bool has_credential = !config.token.empty() || !config.tls.certificate.empty();
  // As in kubectl, a static credential takes precedence over the exec plugin.
  if (const Yaml* exec = find_set_field(user, "exec"); exec != nullptr && !has_credential)
    config.exec = read_exec(*exec);
  config.impersonation = read_impersonation(user);
  if (!config.server.tls && (has_credential || config.exec)) {
    user.fail("credentials are never sent to an http:// server; use https://");
  }
}

// Merges kubeconfig files. The first file that defines an entry takes precedence.
class MergedFiles {
 public:
  explicit MergedFiles(const std::vector<Path>& paths) {
    for (const Path& path : paths) {
      files_.push_back(parse_yaml(read_small_file(path), path.string()));
      names_ += (names_.empty() ? "" : ":") + path.string();
    }
  }

  [[nodiscard]] std::string get_current_context() const {
    for (const Yaml& file : files_) {
      if (const Yaml* name = find_set_field(file, "current-context")) return name->text();
    }
    throw Error("{}: no current-context; choose one with --context", names_);
  }

  // `kind` is cluster, user or context.
  [[nodiscard]] const Yaml& get_entry(const std::string& kind, std::string_view name) const {
    for (const Yaml& file : files_) {
      const Yaml* found = nullptr;
      for (const Yaml& candidate : get_field_list(file, kind + "s")) {
        if (get_field_text(candidate, "name") != name) continue;
        if (found != nullptr) candidate.fail(std::format("a second {} named \"{}\"", kind, name));
        found = candidate.find(kind);
      }
      if (found != nullptr) return *found;
    }
    throw Error("{}: no {} named \"{}\"", names_, kind, name);
  }

 private:
  std::vector<Yaml> files_;
  std::string names_;
};

RestConfig load_kubeconfig_files(const std::vector<Path>& paths, const std::string& context_name) {
  const MergedFiles files(paths);
  RestConfig config{.context = context_name.empty() ? files.get_current_context() : context_name};
  const Yaml& context = files.get_entry("context", config.context);
  config.source = *context.file;
  read_cluster(files.get_entry("cluster", get_required_field(context, "cluster").text()), config);
  if (const Yaml* user = find_set_field(context, "user"))
    read_user(files.get_entry("user", user->text()), config);
  return config;
}

RestConfig load_in_cluster_config(const KubeconfigOptions& options) {
  const Url service_url{.host = get_environment_variable("KUBERNETES_SERVICE_HOST"),
                        .port = get_environment_variable("KUBERNETES_SERVICE_PORT")};
  if (service_url.host.empty() || service_url.port.empty() || !options.context.empty()) {
    throw Error("no kubeconfig: pass --kubeconfig, set KUBECONFIG or create ~/.kube/config");
  }
  const Url server = Url::parse(service_url.authority(), "https");
  return {.source = "in-cluster",
          .server = server,
          .proxy = find_environment_proxy(server),
          .tls = {.ca_bundle = read_small_file(options.service_account / "ca.crt")},
          .token = read_token_file(options.service_account / "token")};
}

}  // namespace

std::string format_cluster_name(const RestConfig& config) {
  return config.context.empty()
             ? std::format("{} ({})", config.server.url(), config.source)
             : std::format("{} (context {} in {})", config.server.url(), config.context, config.source);
}

RestConfig load_kubeconfig(const KubeconfigOptions& options) {
  if (!options.file.empty()) return load_kubeconfig_files({options.file}, options.context);
  if (const std::string list = get_environment_variable("KUBECONFIG"); !list.empty()) {
    std::vector<Path> paths;
    for (const Path path : split(list, ':')) {
      if (!is_absent(path)) paths.push_back(path);
    }
    if (paths.empty()) throw Error("KUBECONFIG={}: no such file", list);
    return load_kubeconfig_files(paths, options.context);
  }
  const Path home = get_environment_variable("HOME");
  if (!home.empty() && !is_absent(home / ".kube/config"))
    return load_kubeconfig_files({home / ".kube/config"}, options.context);
  return load_in_cluster_config(options);
}

}  // namespace podgc
