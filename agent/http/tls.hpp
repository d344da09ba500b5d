#pragma once

#include <memory>
#include <optional>

#include "base/file.hpp"
#include "base/time.hpp"

namespace boost::asio::ssl {
class context;
}

namespace podgc {

// The certificates and the key are PEM.
struct TlsSettings {
  std::string ca_bundle;  // empty: the system's CAs
  std::string certificate;
  std::string key;
  bool verify = true;
  bool operator==(const TlsSettings&) const = default;
};

struct ClientTls {
  std::shared_ptr<boost::asio::ssl::context> context;
  std::optional<Timestamp> certificate_expiry;
};

// Both throw an Error that names the invalid certificate or key.
[[nodiscard]] ClientTls make_client_tls(const TlsSettings& settings);
[[nodiscard]] std::shared_ptr<boost::asio::ssl::context> make_server_tls(const Path& certificate,
                                                                         const Path& key);

}  // namespace podgc
