#include "backend/s3/credentials/sts.hpp"

#include <fmt/core.h>
#include <pugixml.hpp>

#include "backend/s3/error_reply.hpp"
#include "backend/s3/signature.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"

namespace tonnage::backend::s3 {
namespace {

// An audience may be a list, as in Kubernetes.
std::string claim_text(const Json& payload, const std::string& name) {
  Json value = payload.value(name, Json());
  if (value.is_array() && !value.empty()) value = Json(value.front());
  return value.is_string() ? printable(value.get<std::string>()) : "";
}

// Returns the ARN of `provider` in the account of the role "arn:PARTITION:iam::ACCOUNT:role/NAME".
std::string provider_arn(std::string_view role_arn, std::string_view provider) {
  const std::size_t role = role_arn.find(":role/");
  const std::string_view account =
      role == std::string_view::npos ? "arn:aws:iam::ACCOUNT" : role_arn.substr(0, role);
  return fmt::format("{}:oidc-provider/{}", account, provider);
}

Query role_form(const std::string& action, const Role& role) {
  Query form{{"Action", action},
             {"Version", "2011-06-15"},
             {"RoleArn", role.arn},
             {"RoleSessionName", role.session_name.value_or("tonnage-" + random_hex(4))}};
  if (role.duration_seconds) form["DurationSeconds"] = *role.duration_seconds;
  return form;
}

// The request is unsigned when there is no `caller`.
net::HttpResponse post_to_sts(CredentialClient& client, const Query& form,
                              const Credentials* caller = nullptr, Timestamp time = {}) {
  net::Url url = client.settings().sts_url();
  url.path += "/";
  const std::string body = encode_query(form);
  net::Headers headers{{"host", url.authority()}, {"content-type", "application/x-www-form-urlencoded"}};
  if (caller != nullptr) {
    headers = sign({"POST", url.path, {}, headers, hex(bytes_of(sha256(bytes_of(body))))}, *caller,
                   {"sts", client.settings().region, time});
  }
  return client.send("STS", {.method = "POST", .url = url.text(), .headers = headers, .body = bytes_of(body)},
                     [](const std::string& reply) { return !parse_sts_reply(reply).anonymous(); });
}

Credentials granted_role(const net::HttpResponse& response, const Role& role, std::string_view means) {
  Credentials credentials = parse_sts_reply(response.body);
  credentials.source = fmt::format("the role {}, assumed with {}", quote(role.arn), means);
  return accept_credentials(std::move(credentials));
}

// `token` is an OpenID Connect token, and `token_source` says where it came from. If STS refuses it, the
// error shows the token's claims and a trust policy that would accept them.
Credentials assume_role_with_token(CredentialClient& client, const Role& role, const std::string& token,
                                   std::string_view token_source) {
  Query form = role_form("AssumeRoleWithWebIdentity", role);
  form["WebIdentityToken"] = token;
  const net::HttpResponse response = post_to_sts(client, form);
  if (response.ok()) return granted_role(response, role, token_source);

  const ErrorReply error_reply = ErrorReply::of(response);
  const std::string problem = fmt::format("cannot assume the role {} with {}: {}", quote(role.arn),
                                          token_source, error_reply.describe());
  const auto claims = Claims::of(token);
  if (!claims || error_reply.retryability() == net::Retryability::transient)
    throw Error(ErrorKind::unreachable, "{}", problem);
  throw Error(ErrorKind::unreachable, "{}\n{}", problem, claims->describe())
      .with_hint("{}", claims->advice(error_reply.code, role.arn));
}

}  // namespace

std::optional<Claims> Claims::of(std::string_view token) {
  const std::vector<std::string_view> parts = split(token, '.');
  if (parts.size() != 3) return std::nullopt;
  const Json payload = parse_json(decode_base64url(parts[1]));
  if (!payload.is_object()) return std::nullopt;
  return Claims{claim_text(payload, "iss"), claim_text(payload, "sub"), claim_text(payload, "aud")};
}

std::string Claims::describe() const {
  return fmt::format("  the token's sub: {}\n  the token's aud: {}", subject, audience);
}

std::string Claims::advice(std::string_view code, std::string_view role_arn) const {
  if (code.starts_with("ExpiredToken")) return "the token has expired; whatever writes it must renew it";
  if (code == "ValidationError") return "check the role's ARN, session name and duration";
  if (code == "InvalidIdentityToken") {
    return fmt::format("the role's account needs an IAM identity provider for {} with the audience {}",
                       issuer, audience);
  }
  constexpr std::string_view scheme = "https://";
  const std::string provider = issuer.starts_with(scheme) ? issuer.substr(scheme.size()) : issuer;
  const Json condition = {{"StringEquals", {{provider + ":aud", audience}, {provider + ":sub", subject}}}};
  return fmt::format(
      "check that the role exists, and that its trust policy has a statement like this:\n"
      "  \"Effect\": \"Allow\",\n"
      "  \"Action\": \"sts:AssumeRoleWithWebIdentity\",\n"
      "  \"Principal\": {{\"Federated\": {}}},\n"
      "  \"Condition\": {}",
      dump(provider_arn(role_arn, provider)), dump(condition));
}

Credentials parse_sts_reply(const std::string& body) {
  pugi::xml_document document;
  if (!document.load_buffer(body.data(), body.size())) return {};
  const pugi::xml_node keys = document.select_node("//Credentials").node();
  return {.access_key = keys.child_value("AccessKeyId"),
          .secret_key = keys.child_value("SecretAccessKey"),
          .session_token = keys.child_value("SessionToken"),
          .expiry = parse_timestamp(keys.child_value("Expiration"))};
}

Credentials assume_role(CredentialClient& client, const Role& role, const Credentials& caller) {
  Query form = role_form("AssumeRole", role);
  if (role.external_id) form["ExternalId"] = *role.external_id;
  net::HttpResponse response = post_to_sts(client, form, &caller, now());
  if (const auto offset = clock_correction(response, now()); offset && !response.ok()) {
    response = post_to_sts(client, form, &caller, now() + *offset);
  }
  if (response.ok()) return granted_role(response, role, caller.source);
  throw Error(ErrorKind::unreachable, "cannot assume the role {} with {}: {}", quote(role.arn), caller.source,
              ErrorReply::of(response).describe())
      .with_hint("the role's trust policy must allow sts:AssumeRole to the owner of those credentials");
}

Credentials from_token_file(CredentialClient& client, const Role& role, const std::string& path) {
  return assume_role_with_token(client, role, read_token_file(path), "the token in " + quote(path));
}

std::optional<Credentials> from_github(CredentialClient& client, const Role& role) {
  const auto url = os::env("ACTIONS_ID_TOKEN_REQUEST_URL");
  const auto bearer = os::env("ACTIONS_ID_TOKEN_REQUEST_TOKEN");
  if (!url || !bearer) return std::nullopt;

  constexpr std::string_view service = "GitHub's OIDC service";
  const Query audience{{"audience", "sts." + aws_domain(client.settings().region)}};
  const net::HttpResponse response = client.send(
      service,
      {.url = *url + (contains(*url, '?') ? "&" : "?") + encode_query(audience),
       .headers = {{"authorization", "Bearer " + accept_secret(*bearer, "ACTIONS_ID_TOKEN_REQUEST_TOKEN")}}},
      is_json_object);
  const std::string token = response.ok() ? accept_secret(json_text(response.body, "value"), service) : "";
  if (token.empty()) {
    throw Error(ErrorKind::unreachable, "{} gave no token (HTTP {})", service, response.status)
        .with_hint("the job needs `permissions: id-token: write`");
  }
  return assume_role_with_token(client, role, token, "GitHub's OIDC token");
}

}  // namespace tonnage::backend::s3
