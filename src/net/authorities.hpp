// The certificate authorities that a client trusts. Parsing a system's bundle takes tens of milliseconds,
// and libcurl would do that again for each connection.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <curl/curl.h>
#include <openssl/ssl.h>

namespace tonnage::net {

// Safe to call from many threads.
class CertificateAuthorities {
public:
  // Those in the file, or else the system's.
  explicit CertificateAuthorities(std::optional<std::string> bundle) : bundle_(std::move(bundle)) {}

  // They are read when a handle first needs them. This must outlive `handle`.
  void install_in(CURL* handle);

private:
  static CURLcode on_tls_setup(CURL* handle, void* context, void* self);
  void load(CURL* handle);

  std::optional<std::string> bundle_;
  std::once_flag loaded_;
  std::unique_ptr<X509_STORE, decltype(&X509_STORE_free)> store_{nullptr, X509_STORE_free};
};

}  // namespace tonnage::net
