#include "net/url.hpp"

#include <memory>

#include <curl/curl.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tonnage::net {

Url Url::parse(const std::string& text) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  const auto part = [&](CURLUPart which) {
    char* value = nullptr;
    if (curl_url_get(parsed.get(), which, &value, CURLU_NO_DEFAULT_PORT) != CURLUE_OK) return std::string();
    return std::string(std::unique_ptr<char, decltype(&curl_free)>(value, curl_free).get());
  };
  const bool valid = curl_url_set(parsed.get(), CURLUPART_URL, text.c_str(), 0) == CURLUE_OK;
  Url url{part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PORT), part(CURLUPART_PATH)};
  if (!valid || (url.scheme != "http" && url.scheme != "https")) {
    throw Error(ErrorKind::usage, "{} is not an http:// or https:// URL", quote(text));
  }
  while (url.path.ends_with('/')) url.path.pop_back();
  return url;
}

bool Url::has_numeric_host() const {
  return host.starts_with('[') || host.find_first_not_of("0123456789.") == std::string::npos;
}

}  // namespace tonnage::net
