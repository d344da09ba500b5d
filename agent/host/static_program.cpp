// Linked only into the static binary, which must not load the host's shared libraries: their libc differs.

#include <nss.h>
#include <openssl/crypto.h>

namespace podgc {
namespace {

[[gnu::constructor]] void disable_loadable_modules() {
  // Any other source in nsswitch.conf is a shared library.
  __nss_configure_lookup("hosts", "files dns");
  // openssl.cnf can name provider modules, and the first use of OpenSSL would read it.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
}

}  // namespace
}  // namespace podgc
