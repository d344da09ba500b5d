#include "support/http_client.hpp"

#include "kube/api.hpp"
#include "kube/client.hpp"
#include "support/kubeconfig.hpp"
#include "support/logs.hpp"

namespace podgc::test {

struct HttpClient::Impl {
  explicit Impl(const std::string& text) : client(io, {.file = files.write("kubeconfig", text)}, health) {}
  explicit Impl(const KubeconfigOptions& options) : client(io, options, health) {}

  TempDirectory files;
  CapturingLog log;
  Health health{log};
  asio::io_context io{1};
  Client client;
};

HttpClient::HttpClient(std::string_view cluster, std::string_view user)
    : impl_(std::make_unique<Impl>(format_kubeconfig(cluster, user))) {}

HttpClient::HttpClient(const KubeconfigOptions& options) : impl_(std::make_unique<Impl>(options)) {}

HttpClient::~HttpClient() = default;

Response HttpClient::send(Request request) {
  return impl_->client.send_and_wait(std::move(request));
}

Response HttpClient::call(Method method, std::string target, std::string body) {
  return send({.method = method,
               .target = std::move(target),
               .body = std::move(body),
               .content_type = method == Method::Patch ? "application/merge-patch+json" : kJsonType,
               .accept = kJsonType,
               .timeout = 60s});
}

std::string HttpClient::call_or_throw(Method method, const std::string& target, std::string body) {
  Response response = call(method, target, std::move(body));
  if (!response.ok()) throw Error("{} {}: {}", to_string(method), target, describe_response(response));
  return std::move(response.body);
}

}  // namespace podgc::test
