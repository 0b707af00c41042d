// The keys that requests are signed with, and the client and checks that all their sources share.
#pragma once

#include <optional>
#include <string>

#include "backend/s3/settings.hpp"
#include "base/units.hpp"
#include "net/client.hpp"

namespace tonnage::backend::s3 {

struct Credentials {
  std::string access_key;  // empty when requests go unsigned
  std::string secret_key;
  std::string session_token;
  std::optional<Timestamp> expiry;
  // Says where the keys came from, such as "the profile 'ci'", or where they were looked for in vain.
  std::string source;

  [[nodiscard]] bool anonymous() const { return access_key.empty(); }

  [[nodiscard]] bool same_keys(const Credentials& other) const {
    return access_key == other.access_key && secret_key == other.secret_key &&
           session_token == other.session_token;
  }
};

// Sends requests to STS, a CI's token service and metadata services. They do not count as store traffic.
class CredentialClient {
public:
  // Returns whether the body of a 2xx reply is complete.
  using BodyCheck = std::function<bool(const std::string&)>;

  explicit CredentialClient(const Settings& settings) : settings_(settings), http_(settings.ca_bundle) {}

  // Retries transient faults, and returns any other reply. Throws ErrorKind::unreachable, naming `service`,
  // when there is no reply.
  [[nodiscard]] net::HttpResponse send(std::string_view service, net::HttpRequest request,
                                       const BodyCheck& is_complete = nullptr);

  // Makes a single attempt, for a service that may not exist here.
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

// Does what check_credentials does, and has the secrets masked from now on.
Credentials accept_credentials(Credentials credentials);

// Parses the JSON of a credential_process or a metadata service. Pass the result to accept_credentials.
Credentials parse_credentials_json(const std::string& text, std::string source);

// Returns the member `name` of a JSON object as text, or "" when there is none or `text` is not JSON.
std::string json_text(const std::string& text, const std::string& name);

bool is_json_object(const std::string& text);

// Call this for each use of a token, because the platform rotates the file in place.
std::string read_token_file(const std::string& path);

}  // namespace tonnage::backend::s3
