#include "support/pki.hpp"

#include <memory>
#include <random>

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/error.hpp"
#include "base/file.hpp"

namespace podgc::test {
namespace {

using Bio = std::unique_ptr<BIO, FreeWith<&BIO_free>>;
using Key = std::unique_ptr<EVP_PKEY, FreeWith<&EVP_PKEY_free>>;
using Certificate = std::unique_ptr<X509, FreeWith<&X509_free>>;

std::string to_pem(const auto& write) {
  const Bio bio(BIO_new(BIO_s_mem()));
  write(bio.get());
  char* data = nullptr;
  const long size = BIO_get_mem_data(bio.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

KeyPair make_key_pair(X509* issuer, EVP_PKEY* issuer_key, const std::string& common_name, int extension,
                      const std::string& extension_text, Duration valid_for) {
  const Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const Certificate owner(X509_new());
  X509* const certificate = owner.get();
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(certificate), std::random_device()());
  X509_gmtime_adj(X509_getm_notBefore(certificate), -48h / 1s);
  X509_gmtime_adj(X509_getm_notAfter(certificate), valid_for / 1s);
  X509_set_pubkey(certificate, key.get());
  X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(common_name.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(issuer != nullptr ? issuer : certificate));
  if (!extension_text.empty()) {
    const std::unique_ptr<X509_EXTENSION, FreeWith<&X509_EXTENSION_free>> parsed_extension(
        X509V3_EXT_conf_nid(nullptr, nullptr, extension, extension_text.c_str()));
    X509_add_ext(certificate, parsed_extension.get(), -1);
  }
  if (X509_sign(certificate, issuer_key != nullptr ? issuer_key : key.get(), EVP_sha256()) == 0) {
    throw Error("cannot sign a certificate for {}", common_name);
  }
  return {to_pem([&](BIO* bio) { PEM_write_bio_X509(bio, certificate); }), to_pem([&](BIO* bio) {
            PEM_write_bio_PrivateKey_traditional(bio, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

}  // namespace

KeyPair make_certificate_authority() {
  return make_key_pair(nullptr, nullptr, "podgc test authority", NID_basic_constraints, "critical,CA:TRUE",
                       24h * 3650);
}

KeyPair issue_certificate(const KeyPair& authority, const std::string& common_name,
                          const std::string& alternative_names, Duration valid_for) {
  const Bio certificate_text(BIO_new_mem_buf(authority.certificate.c_str(), -1));
  const Bio key_text(BIO_new_mem_buf(authority.key.c_str(), -1));
  const Certificate issuer(PEM_read_bio_X509(certificate_text.get(), nullptr, nullptr, nullptr));
  const Key issuer_key(PEM_read_bio_PrivateKey(key_text.get(), nullptr, nullptr, nullptr));
  return make_key_pair(issuer.get(), issuer_key.get(), common_name, NID_subject_alt_name, alternative_names,
                       valid_for);
}

}  // namespace podgc::test
