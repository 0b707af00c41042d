// Linked into the static binary only. Its libraries expect to find plug-ins and data of their own version on
// the machine, which may be any distribution, or an empty root.
#include <langinfo.h>
#include <nss.h>
#include <openssl/crypto.h>

namespace {

// A plug-in would bring the machine's C library into a process that already has another.
[[gnu::constructor]] void refuse_plug_ins() {
  // These two sources are part of glibc itself, unlike whatever else nsswitch.conf names.
  ::__nss_configure_lookup("hosts", "files dns");
  // openssl.cnf can name providers and engines.
  ::OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
}

}  // namespace

// The linker chooses these names.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

char* __real_nl_langinfo(nl_item item);

// Stands in for the C.UTF-8 locale's files, without which libarchive would not mark a zip's names as UTF-8.
const char* __wrap_nl_langinfo(nl_item item) {
  return item == CODESET ? "UTF-8" : __real_nl_langinfo(item);
}
}
// NOLINTEND(readability-identifier-naming)
