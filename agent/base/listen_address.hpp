#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <boost/asio/ip/tcp.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace podgc {

// Throws Error unless `address` is IP:PORT, [IPv6]:PORT, localhost:PORT or :PORT.
[[nodiscard]] inline boost::asio::ip::tcp::endpoint parse_listen_address(std::string_view address) {
  const std::size_t colon = address.rfind(':');
  std::string host(address.substr(0, colon));
  if (host.empty()) host = "[::]";
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  if (is_bracketed) host = host.substr(1, host.size() - 2);
  if (equal_ignoring_case(host, "localhost")) host = "127.0.0.1";
  boost::system::error_code error;
  const auto ip = boost::asio::ip::make_address(host, error);
  const auto port = parse_number<std::uint16_t>(address.substr(colon + 1));
  if (colon == std::string_view::npos || error || !port || ip.is_v6() != is_bracketed) {
    throw Error("\"{}\" is not an address like 127.0.0.1:10357, [::1]:10357 or :10357", address);
  }
  return {ip, *port};
}

}  // namespace podgc
