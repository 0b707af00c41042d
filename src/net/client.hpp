// Single HTTP exchanges over kept-alive connections. Knows nothing of S3, and never retries.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/units.hpp"
#include "net/traffic.hpp"

namespace tonnage::net {

inline constexpr std::uint64_t max_collected_size = 256 * mib;

inline constexpr int partial_content = 206;
inline constexpr int range_not_satisfiable = 416;

// The address of an HTTP service.
struct Url {
  std::string scheme;  // "http" or "https"
  std::string host;    // a name or an address, with the brackets of IPv6
  std::string port;    // empty for the scheme's default
  std::string path;    // escaped, without a final slash

  // Refuses anything but http and https with ErrorKind::usage. Drops a query.
  static Url parse(const std::string& text);

  // Returns the host and port as a Host header gives them.
  [[nodiscard]] std::string authority() const { return port.empty() ? host : host + ":" + port; }
  [[nodiscard]] std::string origin() const { return scheme + "://" + authority(); }
  [[nodiscard]] std::string text() const { return origin() + path; }
  [[nodiscard]] bool has_numeric_host() const;
};

// Returns the whole URL, query included, that a Location header names in the reply to `url`. Returns nothing
// if the header is not a URL.
std::optional<std::string> resolve_redirect(const std::string& url, const std::string& location);

// Header names are in lower case.
using Headers = std::map<std::string, std::string>;

// Describes why an exchange ended without a complete reply.
struct TransportError {
  enum class Kind {
    connect_failed,  // no such host, or nothing listens there
    untrusted,       // the certificate did not verify
    stalled,
    disconnected,
  };
  Kind kind;
  std::string reason;
  bool request_started = false;  // if so, the server may have acted on it
};

struct HttpResponse {
  int status = 0;
  Headers headers;
  std::string body;
  std::optional<TransportError> transport_error;

  [[nodiscard]] bool ok() const { return !transport_error && status / 100 == 2; }

  // Returns an empty string when the header is absent.
  [[nodiscard]] std::string header(const std::string& name) const;

  // Ignores a line that is not "Name: value". A repeated header keeps its last value.
  void add_header_line(std::string_view line);
};

// Takes the body of a 2xx reply piece by piece, once the status and headers are known.
using BodySink = std::function<void(const HttpResponse&, Bytes)>;

// How long a request may go without moving a byte: TONNAGE_STALL_TIMEOUT, or else 20 s. Throws
// ErrorKind::usage.
Seconds read_stall_timeout();

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  Headers headers;
  Bytes body;
  BodySink sink;  // without one the body is collected, up to max_collected_size
  Seconds connect_timeout{10};
  Seconds stall_timeout{20};  // the longest time in which no byte moves
  bool bypass_proxy = false;
  PriceClass price_class = PriceClass::read;
};

class CertificateAuthorities;

// Safe to call from many threads.
class HttpClient {
public:
  // With no `ca_bundle`, trusts the system's certificate authorities.
  explicit HttpClient(std::optional<std::string> ca_bundle);
  ~HttpClient();

  // Throws only Interrupted, what the sink throws, and ErrorKind::damaged for an oversized body.
  [[nodiscard]] HttpResponse send(const HttpRequest& request);

  [[nodiscard]] Traffic traffic() const { return meter_.total(); }

private:
  class Connection;
  std::unique_ptr<Connection> take_connection();

  std::unique_ptr<CertificateAuthorities> authorities_;
  TrafficMeter meter_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace tonnage::net
