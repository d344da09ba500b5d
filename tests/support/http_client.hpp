#pragma once

#include <memory>
#include <string>

#include "http/message.hpp"
#include "kube/kubeconfig.hpp"
#include "support/files.hpp"

namespace podgc::test {

// A blocking client, for one thread. It accepts JSON.
class HttpClient {
 public:
  // As in format_kubeconfig.
  explicit HttpClient(std::string_view cluster, std::string_view user = {});
  explicit HttpClient(const KubeconfigOptions& options);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  [[nodiscard]] Response send(Request request);
  // A PATCH is a JSON merge patch.
  [[nodiscard]] Response call(Method method, std::string target, std::string body = {});
  [[nodiscard]] Response get(std::string target) { return call(Method::Get, std::move(target)); }
  // Returns the body. Throws unless the request succeeds.
  std::string call_or_throw(Method method, const std::string& target, std::string body = {});

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace podgc::test
