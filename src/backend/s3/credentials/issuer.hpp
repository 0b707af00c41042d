// What the sources of credentials share: asking a service, and checking what it hands out.
#pragma once

#include "backend/s3/credentials/credentials.hpp"
#include "backend/s3/settings.hpp"
#include "net/client.hpp"

namespace tonnage::backend::s3 {

// Talks to STS, to a CI's token service and to metadata services. None of this is the store's traffic.
class IssuerClient {
public:
  // Whether the body of a 2xx reply is whole.
  using BodyCheck = std::function<bool(const std::string&)>;

  explicit IssuerClient(const Settings& settings) : settings_(settings), http_(settings.ca_bundle) {}

  // Retries passing faults, and returns any other reply. `issuer` names the service when it cannot be
  // reached, which throws ErrorKind::unreachable.
  [[nodiscard]] net::HttpResponse ask(std::string_view issuer, net::HttpRequest request,
                                      const BodyCheck& is_whole = nullptr);

  // One attempt, at a service that may well not be there.
  [[nodiscard]] net::HttpResponse probe(const net::HttpRequest& request) { return http_.send(request); }

  [[nodiscard]] const Settings& settings() const { return settings_; }

private:
  const Settings settings_;
  net::HttpClient http_;
};

// Trims a token, has it masked from now on, and refuses one that could not go into a header.
std::string accept_secret(std::string_view value, std::string_view source);

// Trims a set of keys, and refuses one that is incomplete or could not go into a header.
Credentials check_credentials(Credentials credentials);

// The same, and has its secrets masked from now on.
Credentials accept_credentials(Credentials credentials);

// The JSON of a credential_process or a metadata service. The result is still to be accepted.
Credentials parse_credentials_json(const std::string& text, std::string source);

// The member `name` of a JSON object, as text. Empty when there is none, or `text` is not JSON.
std::string json_text(const std::string& text, const std::string& name);

bool is_json_object(const std::string& text);

// A token that the platform rotates in place, so it is read for each use.
std::string read_token_file(const std::string& path);

}  // namespace tonnage::backend::s3
