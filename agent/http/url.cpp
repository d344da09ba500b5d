#include "http/url.hpp"

#include <algorithm>
#include <optional>

#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/network_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>
#include <boost/url/parse.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace podgc {
namespace {

namespace ip = boost::asio::ip;

std::optional<ip::address> parse_ip_address(const std::string& host) {
  boost::system::error_code error;
  const ip::address address = ip::make_address(host, error);
  return error ? std::nullopt : std::optional(address);
}

bool is_in_network(const ip::address& address, const std::string& network) {
  boost::system::error_code error;
  if (address.is_v4()) {
    const auto range = ip::make_network_v4(network, error);
    return !error && ip::network_v4(address.to_v4(), range.prefix_length()).network() == range.network();
  }
  const auto range = ip::make_network_v6(network, error);
  return !error && ip::network_v6(address.to_v6(), range.prefix_length()).network() == range.network();
}

bool matches_no_proxy_entry(std::string_view entry, const Url& server) {
  if (entry == "*" || entry == server.authority()) return true;
  if (const auto address = parse_ip_address(server.host)) {
    return address == parse_ip_address(std::string(entry)) || is_in_network(*address, std::string(entry));
  }
  if (entry.ends_with(":" + server.port)) entry.remove_suffix(server.port.size() + 1);
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  return entry.starts_with('.') ? server.host.ends_with(entry)
                                : server.host == entry || server.host.ends_with(std::format(".{}", entry));
}

}  // namespace

Url Url::parse(std::string_view url, std::string_view default_scheme) {
  url = trim(url);
  const std::string absolute_url =
      url.contains("://") ? std::string(url) : std::format("{}://{}", default_scheme, url);
  const auto parsed = boost::urls::parse_uri(absolute_url);
  if (!parsed || parsed->encoded_host().empty() || parsed->has_query() || parsed->has_fragment() ||
      parsed->encoded_host().contains('%')) {
    throw Error("expected a URL like https://host:6443");
  }
  const std::string scheme = to_lower(parsed->scheme());
  if (scheme != "https" && scheme != "http") throw Error("the scheme {} is not supported", scheme);

  Url address{.tls = scheme == "https",
              .host = to_lower(parsed->host_address()),
              .port = std::string(parsed->port()),
              .path_prefix = std::string(parsed->encoded_path()),
              .user_and_password = parsed->userinfo()};
  if (address.port.empty()) address.port = address.tls ? "443" : "80";
  if (parse_number<std::uint16_t>(address.port).value_or(0) == 0) throw Error("the port is out of range");
  while (address.path_prefix.ends_with('/')) address.path_prefix.pop_back();
  return address;
}

std::string Url::authority() const {
  return host.contains(':') ? std::format("[{}]:{}", host, port) : std::format("{}:{}", host, port);
}

std::string Url::url() const {
  return std::format("{}://{}{}", tls ? "https" : "http", authority(), path_prefix);
}

bool Url::is_loopback() const {
  const auto address = parse_ip_address(host);
  return address ? address->is_loopback() : host == "localhost";
}

bool bypasses_proxy(const Url& server, std::string_view no_proxy) {
  return server.is_loopback() || std::ranges::any_of(split(no_proxy, ','), [&](std::string_view entry) {
           return matches_no_proxy_entry(to_lower(trim(entry)), server);
         });
}

}  // namespace podgc
