#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/options.hpp"

namespace podgc {

// A route handler's result. The body is plain text.
struct HttpResult {
  unsigned status = 200;
  std::string body;
};

// Serves GET and HEAD of one path.
struct HttpRoute {
  std::string_view path;
  bool requires_token = true;  // if ServerOptions::token_file is set
  std::function<HttpResult()> handle;
};

// Throws Error unless the certificate, key and token files in `options` are usable.
void check_server_files(const ServerOptions& options);

// Serves a table of routes. Handlers run on the server's own thread.
class HttpServer {
 public:
  // Throws Error if it cannot listen.
  HttpServer(ServerOptions options, std::vector<HttpRoute> routes);
  ~HttpServer();

  // Includes the bound port.
  [[nodiscard]] const std::string& get_url() const;

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace podgc
