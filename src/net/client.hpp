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
#include "net/authorities.hpp"
#include "net/traffic.hpp"

namespace tonnage::net {

inline constexpr std::uint64_t max_collected_size = 256 * mib;

// Names are in lower case.
using Headers = std::map<std::string, std::string>;

// How an exchange ended without a whole reply.
struct TransportError {
  enum class Kind {
    unconnected,  // no such host, or nothing listens there
    untrusted,    // the certificate did not verify
    stalled,
    severed,
  };
  Kind kind;
  std::string reason;
  bool request_left = false;  // so the server may have acted on it
};

struct HttpResponse {
  int status = 0;
  Headers headers;
  std::string body;
  std::optional<TransportError> transport_error;

  [[nodiscard]] bool ok() const { return !transport_error && status / 100 == 2; }

  // Empty when absent.
  [[nodiscard]] std::string header(const std::string& name) const;

  // Ignores a line that is not "Name: value". The last value of a name stands.
  void add_header_line(std::string_view line);
};

// Takes the body of a 2xx reply piece by piece, once the status and headers are known.
using BodySink = std::function<void(const HttpResponse&, Bytes)>;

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

  CertificateAuthorities authorities_;
  TrafficMeter meter_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace tonnage::net
