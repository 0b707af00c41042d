// libcurl and OpenSSL. With the thirty libraries behind them they take longer to load than all the rest
// of `tonnage time`, so they are loaded on first use. A function missing from this list fails to link.
// A static build links them like any other library.
#pragma once

#include <curl/curl.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/ssl.h>

#ifndef TONNAGE_STATIC
#include "os/late_library.hpp"

namespace tonnage {

// NOLINTBEGIN(readability-identifier-naming)
TONNAGE_LOAD_LATE("libcurl.so.4", curl_easy_cleanup);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_easy_escape);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_easy_getinfo);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_easy_init);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_easy_setopt);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_easy_strerror);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_easy_unescape);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_free);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_getdate);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_global_init);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_multi_add_handle);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_multi_cleanup);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_multi_info_read);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_multi_init);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_multi_perform);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_multi_poll);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_multi_remove_handle);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_slist_append);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_slist_free_all);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_url);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_url_cleanup);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_url_get);
TONNAGE_LOAD_LATE("libcurl.so.4", curl_url_set);

TONNAGE_LOAD_LATE("libssl.so.3", EVP_DecodeBlock);
TONNAGE_LOAD_LATE("libssl.so.3", EVP_DigestFinal_ex);
TONNAGE_LOAD_LATE("libssl.so.3", EVP_DigestInit_ex);
TONNAGE_LOAD_LATE("libssl.so.3", EVP_DigestUpdate);
TONNAGE_LOAD_LATE("libssl.so.3", EVP_EncodeBlock);
TONNAGE_LOAD_LATE("libssl.so.3", EVP_MD_CTX_free);
TONNAGE_LOAD_LATE("libssl.so.3", EVP_MD_CTX_new);
TONNAGE_LOAD_LATE("libssl.so.3", EVP_Q_digest);
TONNAGE_LOAD_LATE("libssl.so.3", EVP_sha256);
TONNAGE_LOAD_LATE("libssl.so.3", HMAC);
TONNAGE_LOAD_LATE("libssl.so.3", SSL_CTX_set1_cert_store);
TONNAGE_LOAD_LATE("libssl.so.3", X509_STORE_free);
TONNAGE_LOAD_LATE("libssl.so.3", X509_STORE_load_locations);
TONNAGE_LOAD_LATE("libssl.so.3", X509_STORE_new);
TONNAGE_LOAD_LATE("libssl.so.3", X509_STORE_set_flags);
// NOLINTEND(readability-identifier-naming)

}  // namespace tonnage
#endif
