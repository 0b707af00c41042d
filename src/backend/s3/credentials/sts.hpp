// Assumes IAM roles through the Security Token Service.
#pragma once

#include <optional>
#include <string>

#include "backend/s3/credentials/credentials.hpp"

namespace tonnage::backend::s3 {

// The parts of an OpenID Connect token that a trust policy tests. They are not secret, and they explain a
// refusal, of which STS itself says only "Not authorized".
struct Claims {
  std::string issuer;
  std::string subject;
  std::string audience;

  // Returns nothing when `token` is not a JSON web token. Does not verify it.
  static std::optional<Claims> of(std::string_view token);

  // Returns the subject and the audience as indented lines.
  [[nodiscard]] std::string describe() const;

  // Says what to change after STS has refused the token with the error `code`.
  [[nodiscard]] std::string advice(std::string_view code, std::string_view role_arn) const;
};

struct Role {
  std::string arn;
  std::optional<std::string> session_name;
  std::optional<std::string> duration_seconds;
  std::optional<std::string> external_id;
};

// The result is anonymous when the reply holds no keys.
Credentials parse_sts_reply(const std::string& body);

Credentials assume_role(CredentialClient& client, const Role& role, const Credentials& caller);

// Assumes the role with an OpenID Connect token from a file, as on EKS, GitLab and Buildkite.
Credentials from_token_file(CredentialClient& client, const Role& role, const std::string& path);

// Assumes the role with a new token from GitHub Actions. Returns nothing outside a job that may have one.
std::optional<Credentials> from_github(CredentialClient& client, const Role& role);

}  // namespace tonnage::backend::s3
