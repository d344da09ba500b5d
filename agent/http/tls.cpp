#include "http/tls.hpp"

#include <array>
#include <cstdlib>

#include <boost/asio/ssl/context.hpp>

#include "base/error.hpp"

namespace podgc {
namespace {

using TlsContext = boost::asio::ssl::context;
using boost::asio::buffer;

constexpr std::array kCaBundlePaths = {
    "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch
    "/etc/pki/tls/certs/ca-bundle.crt",                   // RHEL, Amazon Linux
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora
    "/etc/ssl/ca-bundle.pem",                             // SUSE
    "/etc/ssl/cert.pem",                                  // Alpine
};

// OpenSSL's default CA paths are those of the build system, which may differ from this host's.
void load_system_cas(TlsContext& context) {
  context.set_default_verify_paths();
  std::error_code ignored;
  if (secure_getenv(X509_get_default_cert_file_env()) != nullptr ||
      std::filesystem::exists(X509_get_default_cert_file(), ignored)) {
    return;
  }
  for (const char* bundle : kCaBundlePaths) {
    if (boost::system::error_code error; !context.load_verify_file(bundle, error)) return;
  }
}

std::shared_ptr<TlsContext> make_context(TlsContext::method method) {
  auto context = std::make_shared<TlsContext>(method);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  // Prevents OpenSSL from prompting for the passphrase of an encrypted key.
  context->set_password_callback([](auto...) { return std::string(); });
  return context;
}

void use_key_pair(TlsContext& context, const std::string& certificate, const std::string& key,
                  std::string_view certificate_name, std::string_view key_name) {
  boost::system::error_code error;
  if (context.use_certificate_chain(buffer(certificate), error)) {
    throw Error("{} is not a PEM certificate", certificate_name);
  }
  if (context.use_private_key(buffer(key), TlsContext::pem, error) ||
      SSL_CTX_check_private_key(context.native_handle()) != 1) {
    throw Error("{} is not the certificate's key in unencrypted PEM", key_name);
  }
}

}  // namespace

ClientTls make_client_tls(const TlsSettings& settings) {
  ClientTls tls{.context = make_context(TlsContext::tls_client)};
  TlsContext& context = *tls.context;
  // As in kubectl, the CA may be an intermediate or the server's own certificate.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context.native_handle()), X509_V_FLAG_PARTIAL_CHAIN);
  context.set_verify_mode(settings.verify ? TlsContext::verify_peer : TlsContext::verify_none);
  if (settings.ca_bundle.empty()) {
    load_system_cas(context);
  } else if (boost::system::error_code error;
             context.add_certificate_authority(buffer(settings.ca_bundle), error)) {
    throw Error("the certificate authority is not a PEM certificate");
  }
  if (settings.certificate.empty()) return tls;

  use_key_pair(context, settings.certificate, settings.key, "the client certificate", "the client key");
  std::tm expiry{};
  ASN1_TIME_to_tm(X509_get0_notAfter(SSL_CTX_get0_certificate(context.native_handle())), &expiry);
  tls.certificate_expiry = timestamp_from_unix(timegm(&expiry));
  return tls;
}

std::shared_ptr<TlsContext> make_server_tls(const Path& certificate, const Path& key) {
  auto context = make_context(TlsContext::tls_server);
  use_key_pair(*context, read_small_file(certificate), read_small_file(key), certificate.native(),
               key.native());
  return context;
}

}  // namespace podgc
