#include "net/authorities.hpp"

#include <filesystem>

namespace tonnage::net {
namespace {

// libcurl knows where its own distribution keeps the bundle, but a static binary runs on any.
const char* find_system_bundle(const char* built_in) {
  // After its own: those of Red Hat and Amazon Linux, of SUSE, and of Alpine.
  for (const char* place :
       {built_in, "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (std::error_code unreadable; place != nullptr && std::filesystem::exists(place, unreadable))
      return place;
  }
  return nullptr;
}

}  // namespace

void CertificateAuthorities::install_in(CURL* handle) {
  curl_easy_setopt(handle, CURLOPT_SSL_CTX_FUNCTION, &on_tls_setup);
  curl_easy_setopt(handle, CURLOPT_SSL_CTX_DATA, this);
  for (const CURLoption option :
       {CURLOPT_CAINFO, CURLOPT_CAPATH, CURLOPT_PROXY_CAINFO, CURLOPT_PROXY_CAPATH}) {
    curl_easy_setopt(handle, option, static_cast<const char*>(nullptr));
  }
}

CURLcode CertificateAuthorities::on_tls_setup(CURL* handle, void* context, void* self) {
  auto& authorities = *static_cast<CertificateAuthorities*>(self);
  std::call_once(authorities.loaded_, &CertificateAuthorities::load, &authorities, handle);
  if (!authorities.store_) return CURLE_SSL_CACERT_BADFILE;
  SSL_CTX_set1_cert_store(static_cast<SSL_CTX*>(context), authorities.store_.get());
  return CURLE_OK;
}

void CertificateAuthorities::load(CURL* handle) {
  const char* file = bundle_ ? bundle_->c_str() : nullptr;
  const char* directory = nullptr;
  if (!bundle_) {
    curl_easy_getinfo(handle, CURLINFO_CAINFO, &file);
    curl_easy_getinfo(handle, CURLINFO_CAPATH, &directory);
    file = find_system_bundle(file);
  }
  store_.reset(X509_STORE_new());
  // As libcurl has it: an intermediate authority in the bundle is trusted without its root.
  X509_STORE_set_flags(store_.get(), X509_V_FLAG_PARTIAL_CHAIN);
  if (X509_STORE_load_locations(store_.get(), file, directory) != 1) store_.reset();
}

}  // namespace tonnage::net
