#include "backend/s3/credentials/web_identity.hpp"

#include "backend/s3/encoding.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"

namespace tonnage::backend::s3 {

Credentials from_token_file(IssuerClient& issuers, const Role& role, const std::string& path) {
  return assume_role_with_token(issuers, role, read_token_file(path), "the token in " + quote(path));
}

std::optional<Credentials> from_github(IssuerClient& issuers, const Role& role) {
  const auto url = os::env("ACTIONS_ID_TOKEN_REQUEST_URL");
  const auto bearer = os::env("ACTIONS_ID_TOKEN_REQUEST_TOKEN");
  if (!url || !bearer) return std::nullopt;

  constexpr std::string_view service = "GitHub's OIDC service";
  const Query audience{{"audience", "sts." + aws_domain(issuers.settings().region)}};
  const net::HttpResponse response = issuers.ask(
      service,
      {.url = *url + (contains(*url, '?') ? "&" : "?") + encode_query(audience),
       .headers = {{"authorization", "Bearer " + accept_secret(*bearer, "ACTIONS_ID_TOKEN_REQUEST_TOKEN")}}},
      is_json_object);
  const std::string token = response.ok() ? accept_secret(json_text(response.body, "value"), service) : "";
  if (token.empty()) {
    throw Error(ErrorKind::unreachable, "{} gave no token (HTTP {})", service, response.status)
        .with_hint("the job needs `permissions: id-token: write`");
  }
  return assume_role_with_token(issuers, role, token, "GitHub's OIDC token");
}

}  // namespace tonnage::backend::s3
