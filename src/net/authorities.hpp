// The certificate authorities that a client trusts. Parsing a system's bundle takes tens of milliseconds,
// and libcurl would do that again for each connection.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "net/network_libraries.hpp"

namespace tonnage::backend::s3 {

// Safe to call from many threads.
class Authorities {
public:
  // Those in the file, or else the system's.
  explicit Authorities(std::optional<std::string> bundle) : bundle_(std::move(bundle)) {}

  // They are read when a handle first needs them. This must outlive `handle`.
  void entrust(CURL* handle);

private:
  static CURLcode on_tls_setup(CURL* handle, void* context, void* self);
  void load(CURL* handle);

  std::optional<std::string> bundle_;
  std::once_flag loaded_;
  std::unique_ptr<X509_STORE, decltype(&X509_STORE_free)> store_{nullptr, X509_STORE_free};
};

}  // namespace tonnage::backend::s3
