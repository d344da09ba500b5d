#pragma once

#include <string>
#include <string_view>

namespace podgc {

struct Url {
  bool tls = true;
  std::string host;  // an IPv6 address has no brackets
  std::string port;
  std::string path_prefix;
  std::string user_and_password;

  // `default_scheme` applies if `url` has no scheme. Throws an Error that does not include `url`.
  [[nodiscard]] static Url parse(std::string_view url, std::string_view default_scheme);

  [[nodiscard]] std::string authority() const;
  // Without credentials.
  [[nodiscard]] std::string url() const;
  [[nodiscard]] bool is_loopback() const;
  bool operator==(const Url&) const = default;
};

// True if `server` is loopback or matches `no_proxy`, a list of hosts, domains and CIDRs.
[[nodiscard]] bool bypasses_proxy(const Url& server, std::string_view no_proxy);

}  // namespace podgc
