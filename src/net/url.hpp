// The address of an HTTP service.
#pragma once

#include <string>

namespace tonnage::net {

struct Url {
  std::string scheme;  // "http" or "https"
  std::string host;    // a name or an address, with the brackets of IPv6
  std::string port;    // empty for the scheme's own
  std::string path;    // escaped, without a final slash

  // Refuses anything but http and https with ErrorKind::usage. Drops a query.
  static Url parse(const std::string& text);

  // As in a Host header.
  [[nodiscard]] std::string authority() const { return port.empty() ? host : host + ":" + port; }
  [[nodiscard]] std::string origin() const { return scheme + "://" + authority(); }
  [[nodiscard]] std::string text() const { return origin() + path; }
  [[nodiscard]] bool has_numeric_host() const;
};

}  // namespace tonnage::net
